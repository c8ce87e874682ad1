"""The stretches of a text that surprise a language model."""

import numpy as np
from numpy.typing import NDArray

from udfs.hashing import extended
from udfs.kernel import kernel
from udfs.text.characters import LETTER, Classes, Points

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Pieces that a repeat may lie apart. Random tokens seldom come twice within so few; a formula's always do.
MEMORY = 256
_SLOTS = 4096


@kernel
def calmed(surprisal: Floats, offsets: Integers, points: Points, classes: Classes, calm: float) -> Floats:
    """A piece that has just been seen, or that holds no letter, counts for no more than `calm`."""
    values = surprisal.copy()
    seen, places = np.zeros(_SLOTS, np.uint64), np.full(_SLOTS, -MEMORY - 1)
    for piece in range(len(values)):
        spelling, flags = np.uint64(0), 0
        for index in range(offsets[piece], offsets[piece + 1] if piece + 1 < len(values) else len(points)):
            spelling = extended(spelling, np.uint64(points[index]))
            flags |= classes[points[index]]
        slot = spelling % np.uint64(_SLOTS)
        if not flags & LETTER or (seen[slot] == spelling and piece - places[slot] <= MEMORY):
            values[piece] = min(values[piece], calm)
        seen[slot], places[slot] = spelling, piece
    return values


@kernel
def rises(excess: Floats, ceiling: float) -> tuple[Integers, Floats]:
    """Page's CUSUM: where the running sum leaves zero, and how high it then gets. A ceiling brings it back soon."""
    starts, heights = np.empty(len(excess), np.int64), np.zeros(len(excess))
    count, total = 0, 0.0
    for index in range(len(excess)):
        if total == 0 and excess[index] > 0:
            starts[count] = index
            count += 1
        total = min(max(total + excess[index], 0.0), ceiling)
        if count:
            heights[count - 1] = max(heights[count - 1], total)
    return starts[:count], heights[:count]
