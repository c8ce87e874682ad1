"""A table's columns by three names: the table's own, those in its data files, and those that our tables can hold.

https://github.com/delta-io/delta/blob/master/PROTOCOL.md#column-mapping
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deltalake import DeltaTable

# A type's parts, each as its name, the name or field id that data files know it by, and its own parts. Those of a
# struct are its fields. An array has one and a map has two, without names. Other types have none.
Parts = list[tuple[str | None, str | int | None, "Parts"]]

_KEYS = {"name": "delta.columnMapping.physicalName", "id": "delta.columnMapping.id"}
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")


def _parts(kind: str | dict[str, Any], key: str) -> Parts:
    if isinstance(kind, str):
        return []
    if kind["type"] == "struct":
        return [(field["name"], field["metadata"][key], _parts(field["type"], key)) for field in kind["fields"]]
    return [(None, None, _parts(kind[part], key)) for part in ("elementType", "keyType", "valueType") if part in kind]


def _is_under_own_name(parts: Parts) -> Iterator[bool]:
    """For each field, at any depth."""
    for name, stored, inner in parts:
        if name is not None:
            yield name == stored
        yield from _is_under_own_name(inner)


def column_mapping(delta: DeltaTable) -> Parts:
    """Nothing if the data files can be taken at their word, as they can until a column is renamed or dropped."""
    properties = delta.metadata().configuration
    if not (key := _KEYS.get(properties.get("delta.columnMapping.mode", "").lower())):
        return []
    parts = _parts(json.loads(delta.schema().to_json()), key)
    fields = list(_is_under_own_name(parts))
    # A field id is never given twice, so a dropped field leaves a gap.
    none_dropped = properties.get("delta.columnMapping.maxColumnId") == str(len(fields))
    return [] if all(fields) and none_dropped else parts


def storable_names(names: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """`web site` becomes `web_site`, or `web_site_2` if that is taken, since our tables have no column mapping."""
    taken, storable = {name.lower() for name in (*names, *reserved)}, []
    for name in names:
        if (plain := _NEEDS_MAPPING.sub("_", name)) != name:
            spellings = itertools.chain([plain], (f"{plain}_{number}" for number in itertools.count(2)))
            plain = next(spelling for spelling in spellings if spelling.lower() not in taken)
            taken.add(plain.lower())
        storable.append(plain)
    return storable
