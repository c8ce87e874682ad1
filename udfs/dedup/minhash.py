"""Shingles, exact keys, and the hash functions of Spark's MinHashLSH."""

import functools

import mmh3
import numpy as np
from numpy.typing import NDArray

from udfs.code.words import code_words
from udfs.dedup.numbers import CUES, calculations, figures, stamps
from udfs.hashing import Hashes, extended, window_hashes
from udfs.kernel import kernel
from udfs.text.characters import (
    DIGIT,
    LETTER,
    MARK,
    SPACE,
    UNSPACED,
    Classes,
    Points,
    as_text,
    character_classes,
    code_points,
)
from udfs.text.folding import folded_points

# MinHashLSH hashes index i to ((1 + i) * a + b) mod this prime, and takes no larger dimension.
PRIME = 2038074743

Indices = NDArray[np.uint32]
Offsets = NDArray[np.int32]

_BLANK = ord(" ")
_ANY_NUMBER = np.uint64(0)
# Beyond this share of its words, a document's numbers are its content: two tables are not one with other dates.
_MAX_FOLDED_NUMBERS = 0.2
_CALCULATION_SHINGLES = 100


@kernel
def single_spaced(points: Points, classes: Classes) -> Points:
    """`" ".join(text.split())`, without a string for each word."""
    spaced, size = np.empty(len(points), np.uint32), 0
    for point in points:
        is_space = classes[point] & SPACE != 0
        spaced[size] = _BLANK if is_space else point
        size += not is_space or (size > 0 and spaced[size - 1] != _BLANK)
    return spaced[: size - (size > 0 and spaced[size - 1] == _BLANK)]


def exact_key(text: str, normalize: bool) -> str:
    """Equal for texts that differ only in white space, case, width, or Traditional against Simplified script."""
    if normalize:
        text = as_text(single_spaced(folded_points(text), character_classes()))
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


@functools.cache
def _cues() -> Hashes:
    cues = (located_words(folded_points(cue), character_classes())[0] for cue in CUES.split())
    return np.array([words[0] if len(words) == 1 else extended(words[0], words[1]) for words in cues], np.uint64)


@kernel
def _words_and_calculations(points: Points, classes: Classes, cues: Hashes, is_prose: bool) -> tuple[Hashes, Hashes]:
    """In prose, the numbers that do not carry the text all become one word."""
    words, starts, ends, is_number = located_words(points, classes)
    spans = figures(points, starts, ends, is_number)
    is_stamp = stamps(points, words, starts, ends, spans, cues)
    worked = calculations(points, words, starts, ends, spans[~is_stamp])
    if is_prose and is_number.sum() <= _MAX_FOLDED_NUMBERS * len(words):
        # A text's only other number is taken for a counter whose label is not among the cues.
        for span in spans if len(spans) - is_stamp.sum() == 1 else spans[is_stamp]:
            words[span[0] : span[1]] = _ANY_NUMBER
    return words, worked


@kernel
def _shingle_indices(words: Hashes, width: int, worked: Hashes) -> Indices:
    """Each calculation counts as many shingles, so that two sums are no copies for being told in the same words."""
    width = min(width, len(words))
    runs = len(words) - width + 1
    weight = min(_CALCULATION_SHINGLES, runs // max(2 * len(worked), 1))
    indices = np.empty(runs + weight * len(worked), np.uint32)
    for extra in range(weight * len(worked)):
        indices[runs + extra] = extended(worked[extra // weight], np.uint64(extra % weight)) % np.uint64(PRIME)
    for start in range(runs):
        state = np.uint64(0)
        for offset in range(width):
            state = extended(state, words[start + offset])
        indices[start] = state % np.uint64(PRIME)
    return indices


def shingles(text: str, kind: str, width: int) -> Indices:
    """Well-mixed indices below PRIME, at least one. A text of fewer than `width` words is a single shingle."""
    if kind == "code":
        words, worked = code_words(text), np.empty(0, np.uint64)
    else:
        words, worked = _words_and_calculations(folded_points(text), character_classes(), _cues(), kind == "prose")
    if not len(words):
        words = np.array([mmh3.hash64(text.encode(), signed=False)[0]], np.uint64)
    return _shingle_indices(words, width, worked)


def character_shingles(text: str, kind: str, width: int) -> Indices:
    """As `shingles`, from runs of characters. White space counts as one space, and punctuation counts."""
    points = single_spaced(code_points(text) if kind == "code" else folded_points(text), character_classes())
    points = points if len(points) else code_points(" ")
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
