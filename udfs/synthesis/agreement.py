"""Checking worked maths by whether several solutions end in the same result."""

import re
import unicodedata
from collections import Counter
from fractions import Fraction

from udfs.text.folding import composed

_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:/\d+)?"
_STATED = re.compile(r"(?:answer|答案)\W{0,3}(?:is|是|为|為|:)(.*)", re.IGNORECASE)
_DRESS = re.compile(r"\\(?:left|right|displaystyle|[,;!$ ])|[\s$*]|\\[()\[\]]|\^\{?\\circ\}?|[.。]$")
_UNIT = re.compile(r"(?<=\d)(?:\\(?:text|mathrm)\{[^{}]*\}|[\u4e00-\u9fff]{1,3}(?<![万萬亿億千百]))$")
_FRACTION = re.compile(r"\\frac\{([\d.]+)\}\{([\d.]+)\}")
_LONGEST_RESULT = 200


def _boxed(solution: str) -> str | None:
    _, found, rest = solution.rpartition("\\boxed{")
    depth = 1
    for place, character in enumerate(rest[:_LONGEST_RESULT] if found else ""):
        depth += (character == "{") - (character == "}")
        if not depth:
            return rest[:place]
    return None


def final_result(solution: str) -> str | None:
    """The last box, or else the last stated answer, spelt so that 0.5, 1/2 and \\frac{1}{2} are equal."""
    solution = composed(solution.replace("²", "^2").replace("³", "^3"))
    solution = unicodedata.normalize("NFKC", solution).replace("−", "-")
    if (result := _boxed(solution)) is None:
        if not (stated := _STATED.findall(solution)):
            return None
        result = stated[-1].replace("*", "").strip()[:_LONGEST_RESULT]
        if number := re.fullmatch(rf"[:\s$]*({_NUMBER})(?: [a-z]{{2,}})*[$.]*", result):
            result = number[1]
    result = _DRESS.sub("", result).replace("{,}", ",").replace("dfrac", "frac").replace("tfrac", "frac")
    result = _FRACTION.sub(r"\1/\2", _UNIT.sub("", re.sub(r"^:?(?:[a-zA-Z]=)?", "", result)))
    if re.fullmatch(_NUMBER, result):
        above, _, below = result.replace(",", "").partition("/")
        return str(Fraction(above) / int(below or 1)) if int(below or 1) else result
    return result or None


def majority(solutions: list[str], asked: int) -> tuple[str | None, int]:
    """The first solution with the result that more than half of those asked for share, and how many do."""
    results = [final_result(solution) for solution in solutions]
    for result, votes in Counter(filter(None, results)).most_common(1):
        return solutions[results.index(result)] if 2 * votes > asked else None, votes
    return None, 0
