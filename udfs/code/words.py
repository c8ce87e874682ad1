"""The words by which two source files are compared."""

import re

import numpy as np

from udfs.code.comments import leading_comments
from udfs.hashing import Hashes, extended
from udfs.kernel import kernel
from udfs.text.characters import DIGIT, LETTER, MARK, SPACE, UNSPACED, Classes, Points, character_classes, code_points

_LEGAL = re.compile(r"copyright|licen[cs]e|redistribut|warrant|permission is|all rights reserved", re.IGNORECASE)


def without_license_header(text: str) -> str:
    """Two short files under one long header have most of their words in common, and nothing else."""
    pieces, start = [], 0
    for comment in leading_comments(text):
        if _LEGAL.search(comment["comment"]):
            pieces.append(text[start : comment.start("comment")])
            start = comment.end()
    rest = "".join(pieces) + text[start:]
    return rest if rest.strip() else text


@kernel
def token_hashes(points: Points, classes: Classes) -> Hashes:
    """A word is a run of letters and digits, or one character of a script without spaces, with the signs after it.

    Signs tell `a < b` from `a > b`. As words of their own they would fill shingles with what all programs share.
    """
    hashes = np.zeros(len(points), np.uint64)
    count, in_word = 0, False
    for point in points:
        flags = classes[point]
        is_letter = flags & (LETTER | DIGIT | MARK) != 0
        if not flags & SPACE:
            if count == 0 or (is_letter and (not in_word or flags & UNSPACED != 0)):
                count += 1
            hashes[count - 1] = extended(hashes[count - 1], np.uint64(point))
        in_word = is_letter and flags & UNSPACED == 0
    return hashes[:count]


def code_words(text: str) -> Hashes:
    """Letter case, numbers and operators count. Layout and the licence header do not."""
    return token_hashes(code_points(without_license_header(text)), character_classes())
