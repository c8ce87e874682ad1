"""What HTML's tag names mean, as tables that kernels can read."""

import numpy as np

from udfs.kernel import kernel
from udfs.text.characters import Points, code_points

VOID = 1 << 0
BLOCK = 1 << 1
CELL = 1 << 2
HEADING = 1 << 3
STRUCTURE = 1 << 4  # a table row that holds one is the page's layout, not data
BOLD = 1 << 5
ITALIC = 1 << 6
LINK = 1 << 7
CONTROL = 1 << 8
PREFORMATTED = 1 << 9
SELF_ENDING = 1 << 10  # its end tag is optional, so it does not nest in itself
RAW_TEXT = 1 << 11

_HEADINGS = "h1 h2 h3 h4 h5 h6"
_NAMES = {
    VOID: "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
    BLOCK: (
        f"{_HEADINGS} address article aside blockquote body br button caption center dd details dialog dir div dl dt "
        "fieldset figcaption figure footer form header hgroup hr legend li listing main menu nav noscript ol p pre "
        "section summary table tbody td tfoot th thead tr ul"
    ),
    CELL: "td th",
    HEADING: _HEADINGS,
    STRUCTURE: "h1 h2 h3 blockquote form table",
    BOLD: "b strong",
    ITALIC: "cite em i small",
    LINK: "a",
    CONTROL: "button input label",
    PREFORMATTED: "listing pre",
    SELF_ENDING: "a body caption colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr",
    RAW_TEXT: "script style textarea title xmp",
    0: "code span time",
}
_SLASH, _GREATER, _BLANK = map(ord, "/> ")


@kernel
def name_at(points: Points, start: int) -> tuple[int, int]:
    """A number for the tag name that starts here, whatever its letter case, and where the name ends."""
    number, end = 0, start
    while end < len(points) and points[end] > _BLANK and points[end] != _SLASH and points[end] != _GREATER:
        number = (number * 131 + (int(points[end]) | 0x20)) & (2**52 - 1)
        end += 1
    return number, end


def _number(name: str) -> int:
    return int(name_at.py_func(code_points(name), 0)[0])  # type: ignore[attr-defined]


_KNOWN = sorted({name for names in _NAMES.values() for name in names.split()}, key=_number)
TAG = {name: tag for tag, name in enumerate([*_KNOWN, "#other", "#text"])}
OTHER, TEXT = TAG["#other"], TAG["#text"]
NUMBERS = np.array([_number(name) for name in _KNOWN])
FLAGS = np.array([sum(flag for flag, names in _NAMES.items() if name in names.split()) for name in TAG])


@kernel
def tag_of(number: int) -> int:
    tag = int(np.searchsorted(NUMBERS, number))
    return tag if tag < OTHER and NUMBERS[tag] == number else OTHER
