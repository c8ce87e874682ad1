"""Which blocks are a page's main text. One forest judges each block; a second judges again, knowing the first's view."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.web.blocks import HIDDEN
from udfs.web.features import second_features
from udfs.web.forest import Forest
from udfs.web.layout import Layout
from udfs.web.tags import PREFORMATTED

MODEL_FILE = Path(__file__).with_name("model.npz")
_THRESHOLD = 0.55
# On a page where no block is convincing, those that come this close to the best are taken.
_OF_BEST = 0.7


class Model(NamedTuple):
    first: Forest
    second: Forest

    def save(self, path: Path) -> None:
        np.savez_compressed(path, *self.first, *self.second)

    def chances(self, layout: Layout, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return self.second.chances(np.vstack((features, second_features(layout, self.first.chances(features)))))


@functools.cache
def bundled_model() -> Model:
    with np.load(MODEL_FILE) as file:
        arrays = list(file.values())
    return Model(Forest(*arrays[: len(Forest._fields)]), Forest(*arrays[len(Forest._fields) :]))


def select(layout: Layout, chances: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Listings and formulas are rare in the labelled pages and look nothing like prose, so they follow their context."""
    blocks = layout.blocks
    chosen = chances >= min(_THRESHOLD, _OF_BEST * chances.max())
    is_formula = (blocks.points[blocks.starts] == ord("$")) & (blocks.points[blocks.ends - 1] == ord("$"))
    is_special = (is_formula & (layout.lengths > 2)) | (blocks.flags[blocks.owners] & PREFORMATTED != 0)
    if is_special.any():
        is_shown = blocks.nodes.inherited(blocks.flags)[blocks.owners] & HIDDEN == 0
        among_chosen = layout.under(chosen)[layout.levels[0]] > 0
        between_chosen = (layout.nearby(chosen, 3, 0) > 0) & (layout.nearby(chosen, 0, 3) > 0)
        chosen |= is_special & is_shown & (among_chosen | between_chosen)
    return chosen  # type: ignore[no-any-return]
