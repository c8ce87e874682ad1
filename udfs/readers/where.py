"""A source's `where`: an SQL condition on the fields of its records."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from udfs.readers.where_values import as_scalar
from udfs.records.fields import RowRecord, find
from udfs.records.records import ReadOptions, Record

_MISSING = object()


def _field(row: Mapping[str, Any], name: str) -> Any:
    for _, holder, key in find(row, (name,)):
        return holder[key]
    # What lies within a null is null, and not missing. CSV and Parquet often hold an object as a string of JSON.
    outer, _, inner = name.rpartition(".")
    if not outer or (holder := _field(row, outer)) is _MISSING:
        return _MISSING
    if isinstance(holder, str) and holder.startswith("{"):
        try:
            holder = json.loads(holder)
        except (ValueError, RecursionError):
            return _MISSING
    if isinstance(holder, dict):
        return _field(holder, inner)
    return None if holder is None else _MISSING


@dataclass(frozen=True)
class Condition:
    fields: tuple[str, ...]
    evaluate: Callable[[Mapping[str, Any]], Any]  # of each field's value, by name

    def drop_reason(self, row: Mapping[str, Any]) -> str | None:
        values = {name: _field(row, name) for name in self.fields}
        missing = [name for name, value in values.items() if value is _MISSING]
        if truth := self.evaluate(values | dict.fromkeys(missing)):
            return None
        if missing:
            return "where_missing_field"
        # Null from fields that are not null means that one did not convert, as "3,5" does not to a number.
        is_mistyped = truth is None and all(as_scalar(value) is not None for value in values.values())
        return "where_wrong_type" if is_mistyped else "where"

    def __call__(self, row: Mapping[str, Any]) -> bool:
        return self.drop_reason(row) is None


@functools.lru_cache(maxsize=64)
def compile_where(expression: str) -> Condition:
    """True of a row where SQL's would be, and false where that is false or null. Raises ValueError if it is wrong."""
    from udfs.readers.where_sql import translate  # sqlglot is slow to import

    return Condition(*translate(expression))


def apply_where(record: Record, options: ReadOptions) -> Record:
    """The record, now dropped if it fails the source's condition. One that is dropped already keeps its reason."""
    if options.where is not None and record.drop_reason is None:
        row = record.meta | (record.taken if isinstance(record, RowRecord) else {})
        for name, value in (("text", record.text), ("url", record.url), ("source_id", record.source_id)):
            if row.get(name) in (None, ""):
                row[name] = value
        record.drop_reason = compile_where(options.where).drop_reason(row)
    return record
