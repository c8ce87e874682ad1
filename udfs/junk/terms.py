"""Finding any number of words and phrases in one pass over a text's words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from udfs.hashing import Hashes, extended
from udfs.kernel import kernel
from udfs.scoring.words import hashed_words

Numbers = NDArray[np.int32]

_EMPTY, _PREFIX = -2, -1


@kernel
def _slot_of(key: np.uint64, keys: Hashes, terms: Numbers) -> int:
    slot = np.int64(key >> np.uint64(8)) & (len(keys) - 1)
    while terms[slot] != _EMPTY and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return int(slot)


@kernel
def _add(words: Hashes, term: int, keys: Hashes, terms: Numbers) -> None:
    key = np.uint64(0)
    for index, word in enumerate(words):
        key = extended(key, word)
        slot = _slot_of(key, keys, terms)
        keys[slot], terms[slot] = key, term if index == len(words) - 1 else max(terms[slot], _PREFIX)


@kernel
def _find(words: Hashes, keys: Hashes, terms: Numbers) -> tuple[Numbers, Numbers]:
    found, places = np.empty(len(words), np.int32), np.empty(len(words), np.int32)
    count = start = 0
    while start < len(words):
        key, longest, end = np.uint64(0), _PREFIX, start + 1
        for index in range(start, len(words)):
            key = extended(key, words[index])
            term = terms[_slot_of(key, keys, terms)]
            if term == _EMPTY:
                break
            if term != _PREFIX:
                longest, end = term, index + 1
        found[count], places[count] = longest, start
        count += longest != _PREFIX
        start = end
    return found[:count], places[:count]


class TermFinder:
    """Terms match whole words, in any case, width or Chinese script. A longer term hides those within it."""

    def __init__(self, terms: Sequence[str]) -> None:
        spelt = [hashed_words(term)[0] for term in terms]
        size = 1 << (8 * sum(map(len, spelt))).bit_length()
        self.keys, self.terms = np.zeros(size, np.uint64), np.full(size, _EMPTY, np.int32)
        for number, words in enumerate(spelt):
            _add(words, number, self.keys, self.terms)

    def find(self, words: Hashes) -> tuple[Numbers, Numbers]:
        """The number of each term that is found, and of the word at which it starts."""
        return _find(words, self.keys, self.terms)
