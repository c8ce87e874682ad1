"""Chosen blocks as plain text: a line each, with listings fenced, rows between bars and list items after a dash."""

import re

import numpy as np
from numpy.typing import NDArray

from udfs.web.blocks import CELL_MARK, ROW, Blocks
from udfs.web.tags import PREFORMATTED, TAG

_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_FENCE = "```"


def _listing(text: str) -> str:
    code = _LEADING_BLANK_LINES.sub("", text).rstrip().replace("\xa0", " ")
    fence = _FENCE + "`" * (_FENCE in code)
    return f"{fence}\n{code}\n{fence}"


def _row(text: str) -> str:
    """Spans are not expanded, so a `colspan` of a billion costs nothing. A lone cell is a line like any other."""
    cells = [cell.strip() for cell in text.split(CELL_MARK)[1:]]
    filled = [cell for cell in cells if cell]
    return filled[0] if len(filled) == 1 else "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def render(blocks: Blocks, chosen: NDArray[np.bool_], prose_only: bool) -> str:
    nodes, owners = blocks.nodes, blocks.owners[chosen]
    items = np.where(nodes.tags[owners] == TAG["p"], nodes.parents[owners], owners)
    items[nodes.tags[items] != TAG["li"]] = 0
    lines, last_item = [], 0
    for text, flags, item in zip(blocks.texts(chosen), blocks.flags[owners].tolist(), items.tolist(), strict=True):
        if prose_only and (item or flags & (PREFORMATTED | ROW)):
            continue
        if flags & PREFORMATTED:
            lines.append(_listing(text))
        elif flags & ROW:
            lines.append(_row(text))
        else:
            lines.append(f"- {text}" if item and item != last_item else text)
        last_item = item
    return "\n".join(lines)
