"""Taking runs of words or lines out of a text, so that what is left still reads as it did."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from udfs.text.characters import UNSPACED, character_classes

_LEADS_IN = re.compile(r"(?<=\s)\S+$")
_TRAILS = re.compile(r"^\S+")


def _seam(before: str, after: str) -> str:
    """What stays of the gaps on either side of a cut. Its own punctuation goes with it, and one gap's white space."""
    before = before[: before.rfind("\n") + 1] if "\n" in before else _LEADS_IN.sub("", before)
    after = after[after.find("\n") :] if "\n" in after else _TRAILS.sub("", after)
    closing, opening = before.rstrip(), after.lstrip()
    left, right = before[len(closing) :], after[: len(after) - len(opening)]
    space = max(left, right, key=lambda space: (space.count("\n"), bool(space)))
    if "\n" in right:
        space = space[: space.rfind("\n")] + right[right.rfind("\n") :]
    return closing + space + opening


def without(text: str, starts: NDArray[np.int64], ends: NDArray[np.int64], cuts: Iterable[Sequence[int]]) -> str:
    """`text` less the units from each cut's first number up to its second. Cuts are in order, and do not touch."""
    pieces, position = [], 0
    for first, stop in cuts:
        is_first, is_last = first == 0, stop == len(starts)
        left, right = 0 if is_first else ends[first - 1], len(text) if is_last else starts[stop]
        seam = _seam("\n" * is_first + text[left : starts[first]], text[ends[stop - 1] : right] + "\n" * is_last)
        if not seam and not any(character_classes()[ord(text[index])] & UNSPACED for index in (left - 1, right)):
            seam = " "
        seam = seam.lstrip("\r\n") if is_first else seam
        pieces += [text[position:left], seam.rstrip() if is_last else seam]
        position = max(left, right)
    return "".join([*pieces, text[position:]])
