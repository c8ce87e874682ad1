"""Text as an array of code points, and a table of what each code point is."""

import functools

import numpy as np
import regex
from numpy.typing import NDArray

Points = NDArray[np.uint32]
Classes = NDArray[np.uint16]

SPACE = 1 << 0
LINE_BREAK = 1 << 1
LETTER = 1 << 2
UPPER = 1 << 3
DIGIT = 1 << 4
MARK = 1 << 5
PUNCTUATION = 1 << 6
SENTENCE_END = 1 << 7
QUOTE = 1 << 8
EDGE = 1 << 9  # stands as a word of its own at either end of another
CURRENCY = 1 << 10
PICTURE = 1 << 11
UNSPACED = 1 << 12  # of a script that puts no spaces between words
INVISIBLE = 1 << 13  # what cleaning may have to remove

_QUOTES = "'\"`´‘’‚“”„«»「」『』（）〔〕【】《》〈〉⟦⟧"
_PATTERNS = {
    SPACE: r"[\s\x1c-\x1f]",
    LINE_BREAK: r"[\n-\r\x1c-\x1e\x85\u2028\u2029]",
    LETTER: r"\p{L}",
    UPPER: r"\p{Lu}",
    DIGIT: r"\p{Nd}",
    MARK: r"\p{M}",
    PUNCTUATION: r"[\p{P}$+<=>^`|~～´]",
    SENTENCE_END: r"\p{Sentence_Terminal}",
    QUOTE: f"[{_QUOTES}]",
    EDGE: rf"[{_QUOTES}…,:;!?¿¡()\[\]{{}}<>_#*&。？！，、；：～·।،؛؟۔–—\p{{So}}]",
    CURRENCY: r"\p{Sc}",
    PICTURE: r"\p{So}",
    UNSPACED: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]",
    INVISIBLE: r"[^\P{Cc}\t-\r]|[\p{Cf}\p{Co}\p{Noncharacter_Code_Point}]",
}


def code_points(text: str) -> Points:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def as_text(points: Points) -> str:
    return points.tobytes().decode("utf-32-le", "surrogatepass")


@functools.cache
def _all_characters() -> str:
    return as_text(np.arange(0x110000, dtype=np.uint32))


def ranges_of(pattern: str) -> list[slice]:
    """The runs of code points that a one-character pattern matches."""
    return [slice(*run.span()) for run in regex.finditer(f"(?:{pattern})++", _all_characters())]


@functools.cache
def character_classes() -> Classes:
    """For each code point, the flags above."""
    classes = np.zeros(0x110000, np.uint16)
    for flag, pattern in _PATTERNS.items():
        for run in ranges_of(pattern):
            classes[run] |= flag
    return classes
