"""Boosted decision trees, as `benchmarks.extraction_fit` writes them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.kernel import kernel


@kernel
def _sum_of_leaves(
    features: NDArray[np.float32], roots: NDArray[np.uint32], asked: NDArray[np.uint16],
    thresholds: NDArray[np.float32], lefts: NDArray[np.uint32], values: NDArray[np.float32], depth: int,
) -> NDArray[np.float64]:  # fmt: skip
    """All blocks go down a tree in step, with no branch for the processor to guess wrong."""
    sums = np.zeros(features.shape[1])
    nodes = np.empty(features.shape[1], np.uint32)
    for root in roots:
        nodes[:] = root
        for _ in range(depth):
            for block in range(len(nodes)):
                node = nodes[block]
                nodes[block] = lefts[node] + (features[asked[node], block] > thresholds[node])
        for block in range(len(nodes)):
            sums[block] += values[nodes[block]]
    return sums


class Forest(NamedTuple):
    """A node's right child follows its left one. A leaf is its own left child, with a threshold that nothing passes."""

    roots: NDArray[np.uint32]
    asked: NDArray[np.uint16]
    thresholds: NDArray[np.float32]
    lefts: NDArray[np.uint32]
    values: NDArray[np.float32]
    shape: NDArray[np.int64]  # the number of features, and the depth of the deepest tree

    def chances(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        if len(features) != self.shape[0]:
            raise ImportError("The extractor's model is for other features: run `python -m benchmarks.extraction_fit`.")
        odds = _sum_of_leaves(features, self.roots, self.asked, self.thresholds, self.lefts, self.values, self.shape[1])
        # Close to the logistic curve, but a square root is the same on every machine and `exp` is not.
        return 0.5 + odds / np.sqrt(16 + 4 * odds * odds)
