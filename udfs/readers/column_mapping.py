"""From a row as a Delta table's data file stores it to the row that the table shows, with columns renamed or gone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from udfs.records.records import TablePart

# As tokenmill/tables/mapping.py gives them: a name, the stored name or field id, and the parts within.
Parts = list[tuple[str | None, str | int | None, "Parts"]]
_FIELD_ID = b"PARQUET:field_id"


@dataclass(frozen=True)
class MappedPart(TablePart):
    columns: Parts


def _by_key(fields: Iterable[pa.Field]) -> dict[str | int | None, pa.Field]:
    by_id = {int(field.metadata[_FIELD_ID]): field for field in fields if _FIELD_ID in (field.metadata or {})}
    return {field.name: field for field in fields} | by_id


def lacks_field_ids(schema: pa.Schema, columns: Parts) -> bool:
    return isinstance(columns[0][1], int) and not any(isinstance(key, int) for key in _by_key(schema))


def _unless_null(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else change(value)


def shown(kind: pa.DataType, parts: Parts) -> Callable[[Any], Any]:
    """A function of a stored value of this type. A field that was added after the file was written is null."""
    if not parts:
        return lambda value: value
    if pa.types.is_struct(kind):
        stored = _by_key(kind)
        nulls = dict.fromkeys(name for name, _, _ in parts)
        fields = [
            (name, stored[key].name, shown(stored[key].type, inner)) for name, key, inner in parts if key in stored
        ]
        return _unless_null(lambda row: nulls | {name: show(row[key]) for name, key, show in fields})
    if not pa.types.is_map(kind):
        element = shown(kind.value_type, parts[0][2])
        return _unless_null(lambda values: list(map(element, values)))
    show_key, show_value = shown(kind.key_type, parts[0][2]), shown(kind.item_type, parts[1][2])

    def entries(pairs: dict[str, Any] | list[dict[str, Any]]) -> Any:
        """A map comes as a list if JSON cannot hold its keys."""
        if isinstance(pairs, dict):
            return {key: show_value(value) for key, value in pairs.items()}
        return [{"key": show_key(pair["key"]), "value": show_value(pair["value"])} for pair in pairs]

    return _unless_null(entries)
