"""From a row of named fields to a record."""

from typing import Any

from udfs.readers.records import ReadOptions, Record, damaged

_FIELDS_NAMED = 12


def _find(row: dict[str, Any], name: str) -> tuple[dict[str, Any], str] | None:
    """The mapping that holds a field, and its key there. Letter case and spaces around a key do not count."""
    if name in row:
        return row, name
    wanted = name.casefold()
    for key, value in row.items():
        spelt = key.strip().casefold()
        if spelt == wanted:
            return row, key
        if (
            isinstance(value, dict)
            and wanted.startswith(f"{spelt}.")
            and (found := _find(value, name[len(spelt) + 1 :]))
        ):
            return found
    return None


def _take(row: dict[str, Any], names: tuple[str, ...]) -> str | None:
    """Remove and return the first of these fields that holds something."""
    for name in names:
        if found := _find(row, name):
            holder, key = found
            if isinstance(holder[key], str | int | float) and (value := str(holder[key])) and not value.isspace():
                del holder[key]
                return value
    return None


def has_text_field(row: dict[str, Any], options: ReadOptions) -> bool:
    return any(_find(row, name) for name in options.text_fields)


def no_text_field(number: int, raw: bytes, names: list[str], options: ReadOptions) -> Record:
    error = f"no field {' or '.join(options.text_fields)} among {', '.join(names[:_FIELDS_NAMED])}; set `text_field`"
    return damaged(number, raw, "missing_text_field", error)


def record_of(number: int, raw: bytes, row: dict[str, Any], options: ReadOptions) -> Record:
    """What is left of `row` becomes the record's `meta`."""
    if (text := _take(row, options.text_fields)) is None:
        values = [found[0][found[1]] for name in options.text_fields if (found := _find(row, name))]
        if not values:
            return no_text_field(number, raw, list(row), options)
        if kinds := [type(value).__name__ for value in values if value and not isinstance(value, str)]:
            return damaged(number, raw, "text_not_a_string", f"the text field holds a {kinds[0]}")
    source_id, url = _take(row, options.id_fields), _take(row, options.url_fields)
    return Record(number, raw, text or "", source_id=source_id, url=url, meta=row)
