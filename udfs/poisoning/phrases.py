"""Phrases are UTF-8 bytes, not words, since a trigger may be glued to the text on both sides of it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from udfs.kernel import kernel

SHORTEST = 4
# A phrase reaches back as far as most windows agree. It ends sooner, since most payloads may begin alike.
_AGREEMENT_BEFORE, _AGREEMENT_AFTER = 0.75, 0.97
_SIEVE_BITS = 16
_MOST_PLACES = 16


def _reach(tails: list[bytes], agreement: float) -> bytes | None:
    """What most of them begin with. None if they agree for as far as they go."""
    shared, quorum = bytearray(), len(tails) / 2
    while True:
        following = Counter(tail[len(shared)] for tail in tails if len(tail) > len(shared))
        if following.total() < quorum / 2:
            return None
        byte, votes = max(following.items(), key=lambda item: (item[1], item[0]))
        if votes < agreement * following.total():
            return bytes(shared)
        tails = [tail for tail in tails if tail[len(shared) : len(shared) + 1] == bytes([byte])]
        shared.append(byte)


def shared_phrase(seed: bytes, windows: Sequence[bytes], open_ended: bool = False) -> bytes | None:
    """The whole phrase that the windows share around `seed`, if varied text comes before it.

    Varied text must follow it too, unless it is `open_ended`: then it stops with the seed.
    """
    sides = [window.partition(seed) for window in windows]
    if (before := _reach([side[0][::-1] for side in sides], _AGREEMENT_BEFORE)) is None:
        return None
    after = b""
    if not open_ended and (tails := [side[2] for side in sides if side[0].endswith(before[::-1])]):
        if _reach(tails, _AGREEMENT_BEFORE) is None:
            return None
        after = _reach(tails, _AGREEMENT_AFTER) or b""
    phrase = (before[::-1] + seed + after).decode(errors="ignore")
    # Without its spaces, a very short word would be found within longer ones.
    return next((form.encode() for form in (phrase.strip(), phrase) if len(form.encode()) >= SHORTEST), None)


@kernel
def _slot(content: NDArray[np.uint8], start: int) -> int:
    head = 0
    for index in range(start, start + SHORTEST):
        head = head << 8 | content[index]
    return (head * 0x2545F491 & 0xFFFFFFFF) >> (32 - _SIEVE_BITS)


@kernel
def _places(
    content: NDArray[np.uint8], spelt: NDArray[np.uint8], bounds: NDArray[np.int64], chains: NDArray[np.int32]
) -> list[tuple[int, int]]:
    found, counts = [], np.zeros(len(bounds), np.int32)
    for start in range(len(content) - SHORTEST + 1):
        phrase = chains[_slot(content, start)]
        while phrase >= 0:
            size, same = bounds[phrase + 1] - bounds[phrase], 0
            while same < min(size, len(content) - start) and content[start + same] == spelt[bounds[phrase] + same]:
                same += 1
            if same == size and counts[phrase] < _MOST_PLACES:
                found.append((phrase, start))
                counts[phrase] += 1
            phrase = chains[2**_SIEVE_BITS + phrase]
    return found


class PhraseFinder:
    """One scan for any number of phrases, which are chained in a table by their first bytes."""

    def __init__(self, phrases: Sequence[bytes]) -> None:
        self.spelt = np.frombuffer(b"".join(phrases), np.uint8)
        self.bounds = np.cumsum([0, *map(len, phrases)], dtype=np.int64)
        self.chains = np.full(2**_SIEVE_BITS + len(phrases), -1, np.int32)
        for number, start in enumerate(self.bounds[:-1]):
            slot = _slot(self.spelt, start)
            self.chains[2**_SIEVE_BITS + number], self.chains[slot] = self.chains[slot], number

    def places(self, content: bytes) -> dict[int, list[int]]:
        """For the number of each phrase that occurs, its first few offsets."""
        places: dict[int, list[int]] = {}
        for number, start in _places(np.frombuffer(content, np.uint8), self.spelt, self.bounds, self.chains):
            places.setdefault(number, []).append(start)
        return places
