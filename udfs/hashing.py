"""64-bit hashes for words and their n-grams, for use inside kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from udfs.kernel import kernel

Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


@kernel
def extended(prefix: np.uint64, item: np.uint64) -> np.uint64:
    """The hash of a sequence with one more item. The empty sequence has the hash 0."""
    product = (prefix + item + np.uint64(1)) * _ODD
    return product ^ (product >> np.uint64(29))


@kernel
def mixed(value: np.uint64) -> np.uint64:
    """A one-to-one function in which every bit depends on every other."""
    return extended(extended(value ^ (value >> np.uint64(32)), np.uint64(0)), np.uint64(0))


@kernel
def window_hashes(items: NDArray[np.unsignedinteger[Any]], width: int, salt: np.uint64) -> Hashes:
    """A hash of each run of `width` items, in time that does not depend on `width`."""
    hashes = np.empty(max(len(items) - width + 1, 0), np.uint64)
    state, first_weight = np.uint64(0), np.uint64(1)
    for _ in range(width):
        first_weight *= _ODD
    for index in range(len(items)):
        state = state * _ODD + np.uint64(items[index])
        if index >= width:
            state -= first_weight * np.uint64(items[index - width])
        if index >= width - 1:
            hashes[index - width + 1] = mixed(state + salt)
    return hashes
