"""The step of `decontaminate`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from udfs.contamination.index import Index

REASON = "contaminated"
# A conversation or a program with a hole in it is no longer one.
_MAY_BE_CUT = ("prose", "math")


def searching(
    index: Index, names: pa.RecordBatch, min_words: int, threshold: float, cuts: bool
) -> Callable[[str, str], dict[str, Any]]:
    """`names` has the benchmark and the name of each item in the index."""
    from udfs.contamination.matching import find_items, without_items

    def search(text: str, kind: str) -> dict[str, Any]:
        if not (matches := find_items(text, index, min_words, threshold)):
            return {}
        best = {match.item: match.overlap for match in sorted(matches)}
        found = {"contamination": [names.slice(item, 1).to_pylist()[0] | {"overlap": best[item]} for item in best]}
        if cuts and kind in _MAY_BE_CUT and (rest := without_items(text, matches)):
            return found | {"text": rest, "changes": {REASON: len(text.encode()) - len(rest.encode())}}
        return found | {"drop_reason": REASON}

    return search
