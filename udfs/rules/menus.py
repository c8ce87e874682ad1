"""Trimming menus and boilerplate from a page, so that its rules judge what a reader came for."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from udfs.kernel import kernel
from udfs.text.characters import (
    LETTER,
    QUOTE,
    SENTENCE_END,
    SPACE,
    UNSPACED,
    UPPER,
    Classes,
    Points,
    character_classes,
    code_points,
)

# A line is prose; or short, but a sentence, an item or a formula; or a label, such as a menu is made of.
PROSE, SHORT, LABEL, BLANK = range(4)
_PROSE_WORDS, _PROSE_HAN, _HAN_PER_CLAUSE = 7, 16, 40
_BOILERPLATE_BYTES = 300
# The fewest labels that make a menu, at either end of a page and within it. A list after a colon may be longer.
_AT_AN_END, _WITHIN, _AFTER_A_COLON = 3, 8, 40
_NEWLINE, _BACKTICK, _DASH, _BAR, _HASH = map(ord, "\n`-|#")
_PAUSES, _OPERATORS = tuple(map(ord, ",，;；…")), tuple(map(ord, "$=\\{}"))


@kernel
def _is_pause(point: int, classes: Classes) -> bool:
    return bool(classes[point] & SENTENCE_END) or point in _PAUSES


@kernel
def _kind_of(line: Points, classes: Classes) -> int:
    lower = upper = han = pauses = gaps = operators = 0
    before, last = SPACE, -1
    for index, point in enumerate(line):
        flags = classes[point]
        if flags & UNSPACED:
            han += 1
            gaps += before & SPACE != 0
        elif flags & LETTER:
            upper += before & SPACE != 0 and flags & UPPER != 0
            lower += before & SPACE != 0 and flags & UPPER == 0
        elif not flags & SPACE:
            operators += point in _OPERATORS
            pauses += before & (UNSPACED | QUOTE) != 0 and _is_pause(point, classes)
        if not flags & (SPACE | QUOTE):
            last = index
        before = flags
    if last < 0:
        return BLANK
    has_end = _is_pause(line[last], classes)
    if han >= _PROSE_HAN and pauses * _HAN_PER_CLAUSE >= han and pauses + 2 * has_end > max(gaps, 1):
        return PROSE
    if lower + upper >= _PROSE_WORDS and (lower > upper or has_end) and han < lower + upper:
        return PROSE
    is_item = line[0] == _BAR or (len(line) > 1 and line[0] in (_DASH, _HASH) and classes[line[1]] & SPACE != 0)
    return SHORT if has_end or is_item or operators else LABEL


@kernel
def line_kinds(points: Points, classes: Classes) -> NDArray[np.int8]:
    ends = np.append(np.flatnonzero(points == _NEWLINE), len(points))
    kinds, start, is_fenced = np.empty(len(ends), np.int8), 0, False
    for number, end in enumerate(ends):
        first = start
        while first < end and classes[points[first]] & SPACE:
            first += 1
        is_fence = end - first >= 3 and points[first] == points[first + 1] == points[first + 2] == _BACKTICK
        kinds[number] = PROSE if is_fenced or is_fence else _kind_of(points[first:end], classes)
        start, is_fenced = end + 1, is_fenced != is_fence
    return kinds


def prose_signals(text: str) -> dict[str, float]:
    lines, kinds = text.split("\n"), line_kinds(code_points(text), character_classes()).tolist()
    # Verse and dialogue have short lines only, but are no labels.
    weights = {PROSE: 1.0, SHORT: 0.5}
    chars = sum(len(line) * weights.get(kind, 0.0) for line, kind in zip(lines, kinds, strict=True))
    return {"tokenmill_prose_chars": chars, "tokenmill_prose": chars / max(len(text), 1)}


def _menu_lines(kinds: list[int], lines: list[str]) -> set[int]:
    """Within each stretch between lines of prose, from its first label to its last, if it is mostly labels."""
    bounds = [-1, *(number for number, kind in enumerate(kinds) if kind == PROSE), len(kinds)]
    menus: set[int] = set()
    for before, after in itertools.pairwise(bounds):
        if after - before <= _AT_AN_END:
            continue
        labels = [number for number in range(before + 1, after) if kinds[number] == LABEL]
        fewest = _AT_AN_END if before < 0 or after == len(kinds) else _WITHIN
        if before >= 0 and lines[before].rstrip().endswith((":", "：")):
            fewest = _AFTER_A_COLON
        if len(labels) >= fewest and len(labels) >= 2 * kinds[before + 1 : after].count(SHORT):
            menus.update(range(labels[0], labels[-1] + 1))
    # The first line is the title.
    return menus - {0}


@dataclass(frozen=True)
class Trimmer:
    """Each field is a key of a profile, and the name under which its removals are counted."""

    trim_menus: bool | None = None
    trim_boilerplate: tuple[str, ...] | None = None

    def trim(self, text: str) -> tuple[str, dict[str, int]]:
        """The text that is left, and the bytes that each rule removed."""
        lines, lower = text.split("\n"), text.lower()
        kinds = line_kinds(code_points(text), character_classes()).tolist()
        boilerplate: set[int] = set()
        if phrases := [phrase for phrase in self.trim_boilerplate or () if phrase in lower]:
            for number, line in enumerate(lower.split("\n")):
                if any(phrase in line for phrase in phrases) and len(line.encode()) <= _BOILERPLATE_BYTES:
                    boilerplate.add(number)
                    kinds[number] = LABEL
        gone = boilerplate | (_menu_lines(kinds, lines) if self.trim_menus else set())
        if not gone:
            return text, {}
        left = "\n".join(line for number, line in enumerate(lines) if number not in gone).strip("\n")
        total = len(text.encode()) - len(left.encode())
        own = total if gone == boilerplate else sum(len(lines[number].encode()) for number in boilerplate)
        return left, {rule: size for rule, size in (("trim_boilerplate", own), ("trim_menus", total - own)) if size}
