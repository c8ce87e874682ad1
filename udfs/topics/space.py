"""Latent semantic analysis and k-means, fitted on a sample. Applying them needs only NumPy.

Fitting uses one thread, so that sums are taken in one order on any machine.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from udfs.topics.terms import Terms

Vectors = NDArray[np.float32]

_MOST_TERMS, _FEWEST_DOCUMENTS, _MOST_SHARE = 100_000, 2, 0.5
# Restarts of k-means, times documents, times clusters.
_EFFORT = 10**7


def unit_length(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), np.float32)


def stacked(vectors: Collection[bytes]) -> Vectors:
    return np.frombuffer(b"".join(vectors), np.float32).reshape(len(vectors), -1)


def nearest(centres: Vectors, vector: Vectors) -> int | None:
    """One vector at a time, since a product of matrices is rounded according to their shapes."""
    return int((centres @ vector).argmax()) if vector.any() else None


@dataclass(frozen=True)
class TermSpace:
    terms: Terms  # sorted
    rows: Vectors  # each term's part in a document's vector, with its IDF

    @classmethod
    def fitted(cls, term_sets: Sequence[bytes], dimensions: int, seed: int) -> "TermSpace":
        from scipy.sparse import csr_array
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        terms, columns, counts = np.unique(np.frombuffer(b"".join(term_sets), np.uint32), False, True, True)
        usable = np.flatnonzero((counts >= _FEWEST_DOCUMENTS) & (counts <= max(_MOST_SHARE * len(term_sets), 2)))
        chosen = np.sort(usable[np.argsort(-counts[usable], kind="stable")[:_MOST_TERMS]])
        if not len(chosen):
            return cls(terms[:1], np.zeros((len(terms[:1]), 1), np.float32))
        idf = np.log(1 + len(term_sets) / counts).astype(np.float32)
        starts = np.cumsum([0, *(len(term_set) // 4 for term_set in term_sets)])
        weighted = normalize(csr_array((idf[columns], columns, starts))[:, chosen])
        with threadpool_limits(1):
            axes = randomized_svd(weighted, min(dimensions, *weighted.shape), n_iter=7, random_state=seed % 2**32)[2]
        return cls(terms[chosen], np.ascontiguousarray(axes.T * idf[chosen, None], np.float32))

    def vector(self, term_set: bytes) -> Vectors:
        """All zeros if the sample knew none of its terms."""
        terms = np.frombuffer(term_set, np.uint32)
        places = np.minimum(self.terms.searchsorted(terms), len(self.terms) - 1)
        return unit_length(self.rows[places[self.terms[places] == terms]].sum(axis=0))


def fit_centres(vectors: Vectors, count: int, seed: int, most_restarts: int = 30) -> Vectors:
    """Of unit length. There are fewer than `count` if the vectors are."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    count = min(count, len(np.unique(vectors, axis=0)))
    restarts = min(max(_EFFORT // (len(vectors) * count), 1), most_restarts)
    with threadpool_limits(1):
        means = KMeans(count, n_init=restarts, max_iter=50, random_state=seed % 2**32).fit(vectors)
    return unit_length(means.cluster_centers_)
