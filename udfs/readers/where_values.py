"""SQL's operations on the loosely typed values of JSON and CSV. None is null, and so is whatever has no answer."""

import operator
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

_NUMBER = re.compile(r"\s*[+-]?(?:(\d{1,40})|(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)\s*", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|\Z)")
_YEAR_OR_MONTH = re.compile(r"\d{4}(?:-\d\d)?")
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)


def as_scalar(value: Any) -> Any:
    """pandas writes NaN for null, and old Parquet writers write bytes for text."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value != value else value


def as_number(value: Any) -> float | None:
    if isinstance(value, str) and (number := _NUMBER.fullmatch(value)):
        return int(value) if number[1] else float(value)
    return value if isinstance(value, int | float) else None


def rounded(digits: int, number: float) -> float:
    """As a cast to DECIMAL does it: a half goes away from zero."""
    if isinstance(number, int):
        return int(number)
    whole = int(Decimal(str(number)).scaleb(digits).to_integral_value(ROUND_HALF_UP))
    return float(whole / 10**digits) if digits else whole


def as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None or isinstance(value, dict | list) else str(value)


def as_truth(value: Any) -> bool | None:
    if isinstance(value, str):
        return _TRUTHS.get(value.strip().lower())
    return bool(value) if isinstance(value, int | float) else None


def as_time(value: Any) -> datetime | None:
    """From ISO 8601, in UTC unless it says otherwise."""
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip().removesuffix(" UTC"))
    except (AttributeError, ValueError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _ordered_as(left: str, right: str) -> Callable[[Any], Any]:
    """As text, "10" would come before "9", and 31/01/1999 after 2024-01-01."""
    if as_number(left) is not None and as_number(right) is not None:
        return as_number
    is_partial = _YEAR_OR_MONTH.fullmatch(left) or _YEAR_OR_MONTH.fullmatch(right)
    return as_time if (_DAY.match(left) or _DAY.match(right)) and not is_partial else as_text


def compare(relation: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
    """Text meets another type as that type."""
    kinds = {type(left), type(right)}
    convert: Callable[[Any], Any] = as_text
    if datetime in kinds:
        convert = as_time
    elif kinds == {bool, str}:
        convert = as_truth
    elif kinds & {int, float, bool}:
        convert = as_number
    elif kinds == {str} and relation not in (operator.eq, operator.ne):
        convert = _ordered_as(left, right)
    left, right = convert(left), convert(right)
    return None if left is None or right is None else relation(left, right)


def any_of(values: Iterable[Any]) -> bool | None:
    truths = set(map(as_truth, values))
    return True if True in truths else None if None in truths else False


def negation(value: Any) -> bool | None:
    return None if (truth := as_truth(value)) is None else not truth


def all_of(values: Iterable[Any]) -> bool | None:
    return negation(any_of(map(negation, values)))


def is_same(left: Any, right: Any) -> bool:
    return left is right if left is None or right is None else bool(compare(operator.eq, left, right))


def membership(items: list[Any]) -> Callable[[Any], bool | None]:
    """`IN`, which looks text up at once in a long list of texts."""
    texts = {item for item in items if isinstance(item, str)}
    others = [item for item in items if not isinstance(item, str)]

    def is_member(value: Any) -> bool | None:
        is_text = isinstance(value, str)
        if is_text and value in texts:
            return True
        return any_of(compare(operator.eq, value, item) for item in (others if is_text else items))

    return is_member


def like(pattern: str, escape: str) -> re.Pattern[str]:
    """The first place that fits each part between two `%` is as good as any, so none is tried again."""
    parts = [""]
    for escaped, character in re.findall(f"({re.escape(escape)})?(.)", pattern, re.DOTALL):
        if character == "%" and not escaped:
            parts.append("")
        else:
            parts[-1] += "." if character == "_" and not escaped else re.escape(character)
    middle = "".join(f"(?>.*?{part})" for part in parts[1:-1])
    end = f".*{parts[-1]}" if len(parts) > 1 else ""
    return re.compile(rf"\A{parts[0]}{middle}{end}\Z", re.DOTALL)


def strict(function: Callable[..., Any], convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """Null if any argument is, or does not convert."""

    def apply(*values: Any) -> Any:
        arguments = [convert(value) for value in values]
        try:
            return None if None in arguments else as_scalar(function(*arguments))
        except (ArithmeticError, ValueError):
            return None

    return apply
