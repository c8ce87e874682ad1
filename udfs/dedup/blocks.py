"""The hashes of some documents that follow each other in the order of preference, and what is asked about them."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.hashing import Hashes, window_hashes
from udfs.kernel import kernel

Places = NDArray[np.int64]
Marks = NDArray[np.bool_]


class Answers(NamedTuple):
    """For each key of a block."""

    first: Places  # the block's first key that equals it
    in_earlier_block: Marks
    is_frequent: Marks  # in the whole corpus

    @property
    def is_repeat(self) -> Marks:
        return self.in_earlier_block | (self.first < np.arange(len(self.first)))


# A search yields keys, is sent what the whole corpus says of them, and at last returns a mark for each unit to cut.
Search = Generator[Hashes, Answers, Marks]


class Windows(NamedTuple):
    """Every run of some number of units that lies within one document."""

    keys: Hashes
    starts: Places
    bounds: Places  # document d has the windows from bounds[d] up to bounds[d + 1]


@kernel
def _windows(
    hashes: NDArray[np.unsignedinteger[Any]], bounds: Places, salts: Hashes, width: int
) -> tuple[Hashes, Places, Places]:
    keys, starts = np.empty(len(hashes), np.uint64), np.empty(len(hashes), np.int64)
    counts = np.zeros(len(bounds), np.int64)
    count = 0
    for document in range(len(salts)):
        own = window_hashes(hashes[bounds[document] : bounds[document + 1]], width, salts[document])
        for index in range(len(own)):
            keys[count], starts[count] = own[index], bounds[document] + index
            count += 1
        counts[document + 1] = count
    return keys[:count], starts[:count], counts


@dataclass(frozen=True)
class Block:
    hashes: NDArray[np.unsignedinteger[Any]]  # of all its documents' units, end to end
    bounds: Places  # document d has the units from bounds[d] up to bounds[d + 1]
    salts: Hashes  # a hash of each document's scope

    def windows(self, width: int) -> Windows:
        hashes: NDArray[Any] = self.hashes >> 1 if self.hashes.dtype == np.uint32 else self.hashes
        return Windows(*_windows(hashes, self.bounds, self.salts, width))


@kernel
def first_places(keys: Hashes) -> Places:
    """For each key, the index of the first that equals it. Keys must be well mixed."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    table, first = np.full(size, -1, np.int32), np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        slot = np.int64(keys[index] & np.uint64(size - 1))
        while table[slot] >= 0 and keys[table[slot]] != keys[index]:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = index
        first[index] = table[slot]
    return first


@kernel
def marked_runs(marks: Marks, bounds: Places) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The start and end of each run of marks, counted within its document, and where each document's numbers begin."""
    edges, offsets = np.empty(len(marks) + len(bounds), np.int32), np.zeros(len(bounds), np.int32)
    count = 0
    for document in range(len(bounds) - 1):
        start, end = bounds[document], bounds[document + 1]
        for index in range(start, end + 1):
            if (index < end and marks[index]) != (index > start and marks[index - 1]):
                edges[count] = index - start
                count += 1
        offsets[document + 1] = count
    return edges[:count], offsets
