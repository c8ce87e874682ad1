"""An interpolated Kneser-Ney trigram model over token ids, counted by sorting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]

DISCOUNT = 0.8
# Three ids make one 63-bit key.
_BITS = 21
MOST_ENTRIES = 1 << _BITS


def _trigrams(tokens: NDArray[np.int32]) -> Keys:
    ids = tokens.astype(np.int64)
    return ids[:-2] << 2 * _BITS | ids[1:-1] << _BITS | ids[2:]


def _interpolated(keys: Keys, counts: Keys, wanted: Keys, lower: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each wanted n-gram's probability. `keys` are sorted, so those with one context stand together."""
    context = wanted >> _BITS << _BITS
    first, last = np.searchsorted(keys, context), np.searchsorted(keys, context | (MOST_ENTRIES - 1), "right")
    sums = np.concatenate([[0], counts.cumsum()])
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    own = np.where(keys[place] == wanted, counts[place] - DISCOUNT, 0)
    total = sums[last] - sums[first]
    return np.where(total > 0, (own + DISCOUNT * (last - first) * lower) / np.maximum(total, 1), lower)


def losses(
    passages: Sequence[NDArray[np.int32]], texts: Sequence[NDArray[np.int32]], vocab_size: int, seed: int
) -> list[float]:
    """Train on the passages, and give each text's mean loss in nats a token. Counting needs no seed."""
    orders, grams = [], _trigrams(np.concatenate(passages))
    for order in (3, 2, 1):
        # A lower order counts the distinct words that precede an n-gram, not how often it occurs.
        mask = (1 << order * _BITS) - 1
        grams, counts = np.unique(grams & mask, return_counts=True)
        orders.append((mask, grams, counts))
    results = []
    for text in texts:
        wanted, repeats = np.unique(_trigrams(text), return_counts=True)
        probabilities = np.full(len(wanted), 1 / vocab_size)
        for mask, grams, counts in reversed(orders):
            probabilities = _interpolated(grams, counts, wanted & mask, probabilities)
        results.append(float(np.average(-np.log(probabilities), weights=repeats)))
    return results
