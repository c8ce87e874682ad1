"""A text as its letters and digits alone, so that no line break, hyphen or lost apostrophe can hide a match."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.dedup.minhash import Offsets, located_words
from udfs.hashing import Hashes, window_hashes
from udfs.kernel import kernel
from udfs.text.characters import Points, character_classes
from udfs.text.folding import folded_points

# A match starts from this many equal bytes: eight Han characters, or about five English words.
SEED_BYTES = 24
_FIRST_IDEOGRAPHIC = 0x2E80
_FIRST_LABEL, _LAST_LABEL = map(ord, "ah")

Bytes = NDArray[np.uint8]


class Letters(NamedTuple):
    content: Bytes
    bounds: NDArray[np.int64]  # word w is content[bounds[w]:bounds[w + 1]]
    places: NDArray[np.int64]  # each word's number among all the text's words
    words: int  # with the labels


@kernel
def _spelt(points: Points, starts: Offsets, ends: Offsets) -> tuple[Bytes, NDArray[np.int64], NDArray[np.int64]]:
    """A byte for a letter of an alphabet and three for a Han character, which tells about three times as much.

    A lone letter from a to h is left out, since pages put such labels between an item's choices.
    """
    content = np.empty(3 * len(points), np.uint8)
    bounds, places = np.zeros(len(starts) + 1, np.int64), np.empty(len(starts), np.int64)
    size = count = 0
    for word in range(len(starts)):
        if ends[word] - starts[word] == 1 and _FIRST_LABEL <= points[starts[word]] <= _LAST_LABEL:
            continue
        for index in range(starts[word], ends[word]):
            point = points[index]
            content[size] = point & 255
            size += 1
            if point >= _FIRST_IDEOGRAPHIC:
                content[size], content[size + 1] = point >> 8 & 255, 128 | point >> 16
                size += 2
        places[count], bounds[count + 1] = word, size
        count += 1
    return content[:size], bounds[: count + 1], places[:count]


def letters_of(text: str) -> Letters:
    points = folded_points(text)
    _, starts, ends, _ = located_words(points, character_classes())
    return Letters(*_spelt(points, starts, ends), len(starts))


def seed_keys(content: Bytes) -> Hashes:
    """The key of the seed that would start at each byte."""
    return window_hashes(content, SEED_BYTES, np.uint64(0))
