"""A block's keys on their way to the judges, and the verdicts on their way back."""

from collections.abc import Iterator, Mapping

import numpy as np

from udfs.dedup.blocks import Answers, first_places
from udfs.dedup.judges import FREQUENT, IN_EARLIER_BLOCK
from udfs.hashing import Hashes


class Question:
    """Each distinct key is sent once, so that none, however common, weighs more on its group than one for each block.

    A verdict is a byte for each key, in the order sent. The same keys give that order again, so no place travels.
    """

    def __init__(self, keys: Hashes, groups: int) -> None:
        self.keys, self.first = keys, first_places(keys)
        distinct = np.flatnonzero(self.first == np.arange(len(keys)))
        # The high bits, since hash tables use the low ones. NumPy sorts narrow integers in linear time.
        group = ((keys[distinct] >> 32) * groups >> 32).astype(np.min_scalar_type(groups))
        self.sent = distinct[np.argsort(group, kind="stable")]
        self.sizes = np.bincount(group)

    def parts(self) -> Iterator[tuple[int, bytes, bytes]]:
        """For each group that gets any: its number, the keys, and how often each occurs."""
        keys, counts = self.keys[self.sent], np.bincount(self.first)[self.sent].astype(np.uint32)
        ends = np.cumsum(self.sizes)
        for group in np.flatnonzero(self.sizes).tolist():
            own = slice(ends[group] - self.sizes[group], ends[group])
            yield group, keys[own].tobytes(), counts[own].tobytes()

    def answers(self, verdicts: Mapping[int, bytes]) -> Answers:
        flags = np.zeros(len(self.keys), np.uint8)
        flags[self.sent] = np.frombuffer(b"".join(verdicts[group] for group in sorted(verdicts)), np.uint8)
        flags = flags[self.first]
        return Answers(self.first, flags & IN_EARLIER_BLOCK != 0, flags & FREQUENT != 0)
