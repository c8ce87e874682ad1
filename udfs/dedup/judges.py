"""Answering for one group of keys. Its parts come in the order of their blocks, and no key stands twice in a part."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.dedup.blocks import first_places
from udfs.hashing import Hashes, extended
from udfs.kernel import kernel

IN_EARLIER_BLOCK, FREQUENT = 1, 2
# In place of a block's number, on what a judge has to say about the group as a whole.
SUMMARY = -1

Verdicts = Iterator[tuple[int, bytes]]


class Part(NamedTuple):
    block: int
    keys: Hashes
    counts: NDArray[np.uint32]


def counting(parts: Iterable[Part], min_count: int) -> Verdicts:
    """Exact, with the whole group in memory."""
    blocks, keys, counts = zip(*parts, strict=True)
    first = first_places(np.concatenate(keys))
    is_frequent = np.bincount(first, np.concatenate(counts))[first] >= min_count
    flags = ((first < np.arange(len(first))) * IN_EARLIER_BLOCK | is_frequent * FREQUENT).astype(np.uint8)
    for block, own in zip(blocks, np.split(flags, np.cumsum(list(map(len, keys)))[:-1]), strict=True):
        yield block, own.tobytes()


@kernel
def add_to_filter(cells: Hashes, keys: Hashes, probes: int) -> NDArray[np.uint8]:
    """Add each key to a Bloom filter, and say whether it seemed to be there already."""
    present = np.empty(len(keys), np.uint8)
    for index in range(len(keys)):
        state, missing = keys[index], np.uint64(0)
        for _ in range(probes):
            state = extended(state, np.uint64(0))
            cell = ((state >> np.uint64(32)) * np.uint64(len(cells))) >> np.uint64(32)
            bit = np.uint64(1) << (state & np.uint64(63))
            missing |= bit & ~cells[cell]
            cells[cell] |= bit
        present[index] = missing == 0
    return present


def filtering(parts: Iterable[Part], size: int, probes: int) -> Verdicts:
    """With a Bloom filter of `size` bytes, and one part in memory. The summary is the number of bits set."""
    cells = np.zeros(size // 8, np.uint64)
    for part in parts:
        yield part.block, add_to_filter(cells, part.keys, probes).tobytes()
    yield SUMMARY, int(np.bitwise_count(cells).sum()).to_bytes(8)
