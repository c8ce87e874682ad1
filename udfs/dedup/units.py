"""A text as a sequence of units, which are lines, paragraphs or words: a hash for each, and where it lies."""

import numpy as np
from numpy.typing import NDArray

from udfs.dedup.minhash import Offsets, located_words
from udfs.hashing import Hashes, extended
from udfs.kernel import kernel
from udfs.text.characters import (
    DIGIT,
    INVISIBLE,
    PUNCTUATION,
    SPACE,
    Classes,
    Points,
    as_text,
    character_classes,
    code_points,
)
from udfs.text.folding import folded_points, unfolded_offsets

# The lowest bit of a word's hash says that it is the first of its line.
OPENS_LINE = np.uint32(1)
_NEWLINE, _BLANK, _ZERO = map(ord, "\n 0")
_ASCII = 128


@kernel
def _blanked_marks(points: Points, classes: Classes) -> Points:
    """CCNet deletes the punctuation outside ASCII. NFKC would turn much of it into ASCII, so it becomes NUL first."""
    blanked = points.copy()
    for index in range(len(points)):
        if points[index] >= _ASCII and classes[points[index]] & PUNCTUATION:
            blanked[index] = 0
    return blanked


@kernel
def _located_lines(points: Points, classes: Classes, breaks: int) -> tuple[Hashes, Offsets, Offsets]:
    """A unit ends at `breaks` line feeds with only white space between them. One with an empty key is left out."""
    hashes = np.empty(len(points) // 2 + 1, np.uint64)
    starts, ends = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    count = index = 0
    while index < len(points):
        state, start, end, feeds = np.uint64(0), -1, 0, 0
        has_key = owes_space = False
        while index < len(points) and feeds < breaks:
            point = points[index]
            flags = classes[point]
            index += 1
            if flags & SPACE:
                feeds += point == _NEWLINE
                owes_space = has_key
                continue
            start, end, feeds = index - 1 if start < 0 else start, index, 0
            if not flags & INVISIBLE:
                if owes_space:
                    state = extended(state, np.uint64(_BLANK))
                state = extended(state, np.uint64(_ZERO) if flags & DIGIT else np.uint64(point))
                has_key, owes_space = True, False
        if has_key:
            hashes[count], starts[count], ends[count] = state, start, end
            count += 1
    return hashes[:count], starts[:count], ends[:count]


@kernel
def _short_hashes(points: Points, hashes: Hashes, starts: Offsets, ends: Offsets) -> NDArray[np.uint32]:
    """31 bits suffice, since two passages match by chance only if they differ in nothing but words that collide."""
    short = np.empty(len(hashes), np.uint32)
    for word in range(len(hashes)):
        short[word] = np.uint32(hashes[word] >> np.uint64(32)) & ~OPENS_LINE
        opens_line = word == 0
        for index in range(ends[word - 1] if word else 0, starts[word]):
            opens_line |= points[index] == _NEWLINE
        short[word] |= opens_line
    return short


def _located(text: str, unit: str) -> tuple[str, Points, Hashes, Offsets, Offsets]:
    classes = character_classes()
    if unit == "word":
        points = folded_points(text)
        return text, points, *located_words(points, classes)[:3]
    if not text.isascii():
        text = as_text(_blanked_marks(code_points(text), classes))
    points = folded_points(text)
    return text, points, *_located_lines(points, classes, 2 if unit == "paragraph" else 1)


def unit_hashes(text: str, unit: str) -> bytes:
    """The stored form: little-endian, four bytes for a `word` and eight for a `line` or `paragraph`."""
    _, points, hashes, starts, ends = _located(text, unit)
    return (_short_hashes(points, hashes, starts, ends) if unit == "word" else hashes).tobytes()


def unit_spans(text: str, unit: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each unit starts and ends in `text`. Two words may share a character, as the 1 and 2 of ½ do."""
    text, _, _, starts, ends = _located(text, unit)
    offsets = unfolded_offsets(text)
    return offsets[starts], offsets[np.searchsorted(offsets, offsets[ends - 1], side="right")]
