"""Long runs of each class of character, alone and within prose. The prose is model-written."""

import string
import unicodedata

_ENGLISH = (
    "The river rises in the hills to the north, and it has cut a deep valley on its way to the sea. "
    "Farmers have grown barley there for at least 900 years, with the help of the spring floods."
)
_CHINESE = "这条河发源于北方的山区，在流向大海的途中切出了一道深谷。九百多年来，当地的农民一直借助春汛种植大麦。"
PROSE = f"{_ENGLISH}\n\n{_CHINESE}\n\n"
SETTINGS = ("bare", "in prose")


def _one_of_each_category() -> list[str]:
    """The first outside ASCII. UTF-8 cannot hold a surrogate."""
    first = {unicodedata.category(chr(point)): chr(point) for point in range(0xFFFF, 0x7F, -1)}
    return [first[category] for category in sorted(first.keys() - {"Cs"})]


_CLASSES = {
    "punctuation": [*string.punctuation, *"。，、—…“（·•"],
    "categories": _one_of_each_category(),
    "spaces": [*" \t\n\r\f\0\u3000\u200b\ufeff", "\r\n", " \n", "\n\n ", "\t ", "a\n", "a\n\n"],
    "letters": [*"aA10中國あ가กب１\ufffd", "ab", "aA", "a1", "中a", "的 ", "Ã©", "Ã", "â€", "\u2f00"],
    "jamo": ["\u1100", "\u1161", "\u1100\u1161\u11a8"],
    "emoji": ["😀", "👩\u200d", "\u200d", "\ufe0f", "🇩", "\U000e0061", "\u202e"],
    "marks": ["\u0301\u0316", "\u0f73", "\u0344\u0323", "e\u0301", "\u0915\u094d", "\u0301\u200b\u0316"],
    "prose pairs": [
        "a ",
        "a.",
        "a-",
        "a_",
        "a@",
        "a/",
        "a:",
        "a=",
        "a,",
        "a'",
        "A. ",
        ". ",
        "中。",
        "a-\n",
        "(a",
        "()",
    ],
    "number pairs": ["1,", "1.", "1 ", "1-", "1:", "1+", "1\n", "1. ", "$1", "f:"],
    "layout pairs": ["- ", "* ", "# ", "> ", "| ", "|-", "|a", "-\n", "|\n", "- a\n", "```\n", "#\n", "/*", "= "],
    "markup pairs": [
        "<a",
        "<a>",
        "</",
        "<!--",
        "&a",
        "&#",
        "[a",
        "[a](",
        "{{a|",
        "{}",
        "$$ ",
        "$a",
        "\\a",
        "\\(",
        '"a',
    ],
    "open markup": ["<a ", "<p>", "<li>", "<br>", "[[a|", "{|\n", "[http://a ", "-{", "\\a{", "\\begin{a}"],
    "addresses": ["http://", "www.", "%2", "a@b.cc_", "13812345678_", "10.1.2.3 "],
}
CLASSES = {name: list(dict.fromkeys(units)) for name, units in _CLASSES.items()}


def text_of(unit: str, setting: str, size: int) -> str:
    """About `size` bytes. In prose, a third each stands within a sentence, at the start of a line, and as a line."""
    count = size // len(unit.encode())
    if setting == "bare":
        return unit * count
    run = unit * (count // 3)
    return f"{PROSE}It is said{run}that the valley floods.\n{run} So it does.\n\n{PROSE}{run}\n{PROSE}"
