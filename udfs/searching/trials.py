"""One trial of a mixture: a proxy model trained on it, and that model's loss on validation text."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]


@dataclass(frozen=True)
class Trials:
    """Every trial takes its tokens from the start of the same pools, so that only the weights set two apart."""

    proxy: str
    pools: list[Tokens]  # one for each weight
    texts: list[Tokens]  # validation text, one for each group of the target
    target: list[float]
    tokens: int
    vocab_size: int
    seed: int

    def loss(self, weights: Sequence[float]) -> float:
        """A pool that is too small for its share is repeated."""
        parts = [np.resize(pool, round(weight * self.tokens)) for pool, weight in zip(self.pools, weights, strict=True)]
        losses = importlib.import_module(f"udfs.searching.{self.proxy}").losses(
            parts, self.texts, self.vocab_size, self.seed
        )
        # Rounded, so that the last bits of another processor's sums decide nothing.
        return round(float(np.average(losses, weights=self.target)), 6)
