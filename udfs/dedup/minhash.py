"""Shingles, exact keys, and the hash functions of Spark's MinHashLSH."""

import mmh3
import numpy as np
from numpy.typing import NDArray

from udfs.code.words import code_words
from udfs.hashing import Hashes, extended, window_hashes
from udfs.kernel import kernel
from udfs.text.characters import DIGIT, LETTER, MARK, UNSPACED, Classes, Points, as_text, character_classes, code_points
from udfs.text.folding import folded_points

# MinHashLSH hashes index i to ((1 + i) * a + b) mod this prime, and takes no larger dimension.
PRIME = 2038074743

Indices = NDArray[np.uint32]
Offsets = NDArray[np.int32]

_ANY_NUMBER = np.uint64(0)
# Beyond this share of its words, a document's numbers are its content: two tables are not one with other dates.
_MAX_FOLDED_NUMBERS = 0.2


def exact_key(text: str, normalize: bool) -> str:
    """Equal for texts that differ only in white space, case, width, or Traditional against Simplified script."""
    if normalize:
        text = " ".join(as_text(folded_points(text)).split())
    return mmh3.mmh3_x64_128_digest(text.encode()).hex()


@kernel
def located_words(points: Points, classes: Classes) -> tuple[Hashes, Offsets, Offsets, NDArray[np.bool_]]:
    """Each word's hash, start and end, and whether it is a number.

    A word is a run of letters and digits, or one character of a script without spaces. The rest is ignored.
    """
    hashes, is_number = np.empty(len(points), np.uint64), np.empty(len(points), np.bool_)
    starts, ends = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    count = index = 0
    while index < len(points):
        shared = classes[points[index]]
        index += 1
        if shared & (LETTER | DIGIT):
            starts[count] = index - 1
            state = extended(np.uint64(0), np.uint64(points[index - 1]))
            while index < len(points) and not shared & UNSPACED:
                flags = classes[points[index]]
                if flags & UNSPACED or not flags & (LETTER | DIGIT | MARK):
                    break
                state = extended(state, np.uint64(points[index]))
                shared &= flags
                index += 1
            hashes[count], ends[count], is_number[count] = state, index, shared & DIGIT != 0
            count += 1
    return hashes[:count], starts[:count], ends[:count], is_number[:count]


@kernel
def word_hashes(points: Points, classes: Classes, fold_numbers: bool) -> Hashes:
    hashes, _, _, is_number = located_words(points, classes)
    if fold_numbers and is_number.sum() <= _MAX_FOLDED_NUMBERS * len(hashes):
        for word in range(len(hashes)):
            if is_number[word]:
                hashes[word] = _ANY_NUMBER
    return hashes


@kernel
def _shingle_indices(words: Hashes, width: int) -> Indices:
    width = min(width, len(words))
    indices = np.empty(len(words) - width + 1, np.uint32)
    for start in range(len(indices)):
        state = np.uint64(0)
        for offset in range(width):
            state = extended(state, words[start + offset])
        indices[start] = state % np.uint64(PRIME)
    return indices


def shingles(text: str, kind: str, width: int) -> Indices:
    """Well-mixed indices below PRIME, at least one. A text of fewer than `width` words is a single shingle."""
    words = (
        code_words(text) if kind == "code" else word_hashes(folded_points(text), character_classes(), kind == "prose")
    )
    if not len(words):
        words = np.array([mmh3.hash64(text.encode(), signed=False)[0]], np.uint64)
    return _shingle_indices(words, width)


def character_shingles(text: str, kind: str, width: int) -> Indices:
    """As `shingles`, from runs of characters. White space counts as one space, and punctuation counts."""
    points = code_points(" ".join((text if kind == "code" else as_text(folded_points(text))).split()) or " ")
    return (window_hashes(points, min(width, len(points)), np.uint64(0)) % PRIME).astype(np.uint32)


@kernel
def signature(indices: Indices, multipliers: Indices, offsets: Indices) -> NDArray[np.int32]:
    """For each function, the least hash of any index, equal to MinHashLSH's bit for bit.

    Shoup's method estimates the quotient of a modular product from a precomputed ratio. Since PRIME is below 2**31,
    the remainder then fits 32-bit lanes, where a 64-bit division would not vectorise at all.
    """
    prime = np.uint32(PRIME)
    least = np.empty(len(multipliers), np.int32)
    for function in range(len(multipliers)):
        multiplier = multipliers[function]
        ratio = np.uint32((np.uint64(multiplier) << np.uint64(32)) // np.uint64(PRIME))
        offset = np.uint32((np.uint64(multiplier) + np.uint64(offsets[function])) % np.uint64(PRIME))
        smallest = prime
        for position in range(len(indices)):
            index = indices[position]
            quotient = np.uint32((np.uint64(index) * np.uint64(ratio)) >> np.uint64(32))
            value = np.uint32(np.uint32(index * multiplier) - np.uint32(quotient * prime))
            # Below the prime, the difference wraps round and loses.
            value = np.uint32(min(value, np.uint32(value - prime)) + offset)
            smallest = min(smallest, min(value, np.uint32(value - prime)))
        least[function] = smallest
    return least
