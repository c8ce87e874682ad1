"""Refusing, before it is parsed, a page on which a parser would do unbounded work."""

import numpy as np

from udfs.kernel import kernel
from udfs.text.characters import Points, code_points
from udfs.web.nodes import find, markup_end
from udfs.web.tags import BLOCK, FLAGS, OTHER, RAW_TEXT, SELF_ENDING, VOID, name_at, tag_of

# HTML's parsing algorithm takes time in the square of the depth. Chromium stops nesting at 512.
MAX_DEPTH = 4096
MAX_TAGS = 10**6

_LESS, _SLASH, _A, _Z = map(ord, "</az")


class TooComplex(Exception):
    pass


@kernel
def _raw_text_end(points: Points, position: int, number: int) -> int:
    position = find(points, _LESS, position)
    while position + 1 < len(points) and (points[position + 1] != _SLASH or name_at(points, position + 2)[0] != number):
        position = find(points, _LESS, position + 1)
    return position


@kernel
def nests_deeper(points: Points, limit: int) -> bool:
    """An estimate, which knows that a block's end closes what is open in it, and that some end tags are optional."""
    stack, open_counts = np.empty(limit + 1, np.int64), np.zeros(len(FLAGS), np.int64)
    depth, position = 0, find(points, _LESS, 0)
    while position + 2 < len(points) and depth <= limit:
        closes = points[position + 1] == _SLASH
        end = position
        if _A <= points[position + 1 + closes] | 0x20 <= _Z:
            number, end = name_at(points, position + 1 + closes)[0], markup_end(points, position)
            tag = tag_of(number)
            if FLAGS[tag] & SELF_ENDING:
                while FLAGS[tag] & BLOCK and depth and not FLAGS[stack[depth - 1]] & BLOCK:
                    depth -= 1
                    open_counts[stack[depth]] -= 1
            elif closes:
                is_open = open_counts[tag] > 0 and (FLAGS[tag] & BLOCK != 0 or stack[depth - 1] == tag)
                while is_open:
                    depth -= 1
                    open_counts[stack[depth]] -= 1
                    is_open = stack[depth] != tag
            elif FLAGS[tag] & RAW_TEXT:
                end = _raw_text_end(points, end, number)
            elif not FLAGS[tag] & VOID and not (tag == OTHER and points[end - 1] == _SLASH):
                stack[depth] = tag
                open_counts[tag] += 1
                depth += 1
        elif points[position + 1] == ord("!"):
            end = markup_end(points, position)
        position = find(points, _LESS, end + 1)
    return depth > limit


def check_complexity(html: str) -> None:
    if (tags := html.count("<")) > MAX_TAGS:
        raise TooComplex(f"the page has over {MAX_TAGS:,} tags")
    if tags > MAX_DEPTH and nests_deeper(code_points(html), MAX_DEPTH):
        raise TooComplex(f"the page nests over {MAX_DEPTH:,} elements deep")
