"""From a page's true text to a label and a weight for each of its blocks."""

import itertools
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from benchmarks.extraction_data import SHINGLE_WORDS, shingles, words


def label_blocks(texts: list[str], truth: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The share of each block's words that are in the true text, and its words as a share of that text's.

    A passage that the page has twice and the truth once goes to the copy that is part of the longer match.
    """
    tokens = [words(text) for text in texts]
    page = shingles(list(itertools.chain.from_iterable(tokens)))
    unclaimed = Counter(shingles(words(truth)))
    true_words = unclaimed.total()
    runs = [
        list(run) for is_true, run in itertools.groupby(range(len(page)), lambda at: page[at] in unclaimed) if is_true
    ]
    counts = np.array([len(block) for block in tokens])
    covered = np.zeros(counts.sum() + 1)
    runs.sort(key=len, reverse=True)
    for start in itertools.chain.from_iterable(runs):
        if unclaimed[page[start]]:
            unclaimed[page[start]] -= 1
            covered[start + 1 : start + 1 + SHINGLE_WORDS] = 1
    labels = np.diff(np.cumsum(covered)[np.cumsum(counts)], prepend=0) / np.maximum(counts, 1)
    # A page whose truth is not in its HTML, as when a script wrote it, teaches nothing.
    found = covered.sum() / max(1, true_words)
    return labels, counts / (true_words + 50) * (found > 0.3)
