"""A document's language (ISO 639) and script (ISO 15924)."""

import functools

import numpy as np
import pycld2
import regex
from numpy.typing import NDArray

from udfs.text.characters import code_points, ranges_of
from udfs.text.excerpts import spread_excerpt
from udfs.text.han import to_simplified, to_traditional

UNDETERMINED = "und"
NO_LANGUAGE = "zxx"

_SCRIPTS = (
    *("Zyyy", "Hani", "Hans", "Hant", "Hira", "Kana", "Hang", "Latn", "Cyrl", "Arab", "Grek", "Hebr", "Armn", "Geor"),
    *("Deva", "Beng", "Guru", "Gujr", "Orya", "Taml", "Telu", "Knda", "Mlym", "Sinh", "Thai", "Laoo", "Khmr", "Mymr"),
    *("Tibt", "Mong", "Ethi", "Thaa", "Syrc", "Cher", "Cans", "Tfng"),
)
_COMMON, _HAN, _SIMPLIFIED, _TRADITIONAL, _HIRAGANA, _KATAKANA, _HANGUL = range(7)
_CLD2_CODES = {"iw": "he", "jw": "jv", "un": UNDETERMINED, "xx": UNDETERMINED, "xxx": UNDETERMINED}
_REFUSED_BY_CLD2 = regex.compile(r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]")

_EXCERPT_CHARS = 2048
# Chinese borrows the odd kana; Japanese cannot do without them.
_MIN_KANA_IN_JAPANESE = 0.1
# A Han character says about as much as this many letters.
_HAN_WEIGHT = 3


@functools.cache
def _script_table() -> NDArray[np.uint8]:
    table = np.zeros(0x110000, np.uint8)
    for number, script in enumerate(_SCRIPTS):
        if number not in (_COMMON, _SIMPLIFIED, _TRADITIONAL):
            for run in ranges_of(rf"\p{{Script={script}}}"):
                table[run] = number
    table[list(to_traditional())] = _SIMPLIFIED
    table[list(to_simplified())] = _TRADITIONAL
    return table


def _cld2_language(sample: str) -> str:
    try:
        guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True)[2]
    except (pycld2.error, ValueError):
        guesses = pycld2.detect(_REFUSED_BY_CLD2.sub(" ", sample), isPlainText=True, bestEffort=True)[2]
    code: str = guesses[0][1].partition("-")[0]
    return _CLD2_CODES.get(code, code)


def identify(text: str, kind: str = "prose") -> tuple[str, str]:
    """The language and the script. Among Chinese and Japanese the characters decide, since short texts fool CLD2."""
    if kind == "code":
        return NO_LANGUAGE, "Zyyy"
    sample = spread_excerpt(text, _EXCERPT_CHARS)
    counts = np.bincount(_script_table()[code_points(sample)], minlength=len(_SCRIPTS)).tolist()
    han, kana = sum(counts[_HAN:_HIRAGANA]), sum(counts[_HIRAGANA:_HANGUL])
    most = max(counts[_HANGUL:])
    if not (han or kana or most):
        return UNDETERMINED, "Zyyy"
    is_east_asian = _HAN_WEIGHT * (han + kana) > max(most, _HAN_WEIGHT * counts[_HANGUL])
    language = "zh" if is_east_asian else _cld2_language(sample)
    if language in ("zh", "ja") and han + kana:
        if kana > _MIN_KANA_IN_JAPANESE * (han + kana):
            return "ja", "Jpan"
        return "zh", "Hant" if counts[_TRADITIONAL] > counts[_SIMPLIFIED] else "Hans"
    script = _SCRIPTS[counts.index(most, _HANGUL)]
    return language, "Kore" if script == "Hang" else script
