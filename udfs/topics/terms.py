"""A document as the set of its hashed terms: spaced words, and pairs of Han characters."""

import numpy as np
from numpy.typing import NDArray

from udfs.hashing import Hashes, extended, mixed
from udfs.kernel import kernel
from udfs.scoring.words import ALONE, LETTERS, Kinds, hashed_words
from udfs.text.excerpts import spread_excerpt

Terms = NDArray[np.uint32]

CHARS_READ = 3000
_BITS = 24


@kernel
def _terms(words: Hashes, kinds: Kinds) -> Terms:
    terms, count = np.empty(len(words), np.uint32), 0
    for index, word in enumerate(words):
        is_pair = kinds[index] == ALONE and index > 0 and kinds[index - 1] == ALONE
        terms[count] = mixed(extended(words[index - 1], word) if is_pair else word) >> np.uint64(64 - _BITS)
        count += is_pair or kinds[index] == LETTERS
    return terms[:count]


def term_set(text: str) -> bytes:
    """Sorted, four bytes each."""
    return np.unique(_terms(*hashed_words(spread_excerpt(text, CHARS_READ)))).tobytes()
