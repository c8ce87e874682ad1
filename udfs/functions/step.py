"""The step of `apply_function`, which holds what the function returns to the columns that the stage declares."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "str": pa.string()}
_ACCEPTED: dict[str, Any] = {"int": numbers.Integral, "float": numbers.Real, "bool": bool, "str": str}
_SHOWN_CHARS = 80


def arrow_type(kind: str | list[str]) -> pa.DataType:
    return _TYPES[kind if isinstance(kind, str) else "str"]


def _stored(value: Any, kind: str | list[str]) -> Any:
    """None if the value is not of this type. A ValueError says that it is, but cannot be stored."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(kind, list):
        return str(value) if isinstance(value, str | int) and str(value) in kind else None
    if not isinstance(value, _ACCEPTED[kind]):
        return None
    if kind == "int" and not -(2**63) <= value < 2**63:
        raise ValueError("a number does not fit into 64 bits")
    return value.encode() if kind == "str" else {"int": int, "float": float, "bool": bool}[kind](value)


def calling(
    function: Callable[[str], object],
    columns: Mapping[str, str | list[str]],
    rule: str,
    describe: Callable[[Exception], str],
    wrong: Callable[[str], Exception],
) -> Callable[[str], dict[str, Any]]:
    """An edit is counted under `rule`. `wrong` makes the error for a result that breaks the function's contract."""
    kinds = {"drop_reason": "str", "text": "str", **columns}

    def call(text: str) -> dict[str, Any]:
        try:
            result = function(text)
        except (OSError, MemoryError, ImportError):  # these are no fault of the text's
            raise
        except Exception as error:
            return {"drop_reason": "processing_failed", "error": describe(error).encode(errors="replace")}
        if not isinstance(result, Mapping | None):
            raise wrong(f"returned {repr(result)[:_SHOWN_CHARS]}. It must return a dict, or None.")
        row = {}
        for key, value in (result or {}).items():
            if key not in kinds:
                raise wrong(f"returned the key {key!r}. It may return {', '.join(kinds)}; declare others in `columns`.")
            # As from `is_short and "short"`.
            if value is None or (key == "drop_reason" and not value):
                continue
            if (stored := _stored(value, kinds[key])) is None:
                raise wrong(f"returned {repr(value)[:_SHOWN_CHARS]} for `{key}`, whose type is {kinds[key]}.")
            row[key] = stored
        if "text" in row and row["text"] != (before := text.encode()):
            row["changes"] = {rule: len(before) - len(row["text"])}
        return row

    return call
