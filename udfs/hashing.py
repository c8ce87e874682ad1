"""64-bit hashes for words and their n-grams, for use inside kernels."""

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
