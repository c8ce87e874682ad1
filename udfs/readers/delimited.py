"""CSV and its relatives, with a header row."""

import csv
import itertools
import json
from collections.abc import Iterator

from udfs.readers.fields import has_text_field, no_text_field, record_of
from udfs.readers.records import InputFile, ReadOptions, Record, damaged
from udfs.readers.streams import open_text, undecodable

_DELIMITERS = ",\t;|"


def _header(line: str, options: ReadOptions) -> tuple[list[str], str] | None:
    """The column names, under the delimiter that makes one of them a text field."""
    for delimiter in _DELIMITERS:
        names = next(csv.reader([line], delimiter=delimiter), [])
        if has_text_field(dict.fromkeys(names), options):
            return names, delimiter
    return None


def read_csv(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    csv.field_size_limit(options.max_record_bytes)
    with open_text(file, options) as stream:
        lines = iter(lambda: stream.readline(options.max_record_bytes), "")
        if (first := next((line for line in lines if line.strip()), None)) is None:
            return
        if (header := _header(first, options)) is None:
            yield no_text_field(0, first.encode(errors="replace"), [first.strip()[:200]], options)
            return
        names, delimiter = header
        rows = csv.reader(lines, delimiter=delimiter, strict=True)
        for number in itertools.count(1):
            try:
                cells = next(row for row in rows if any(row))
            except StopIteration:
                return
            except csv.Error as error:
                yield damaged(number, b"", "invalid_csv", f"near line {rows.line_num + 1}: {error}")
                continue
            spelt = json.dumps(cells, ensure_ascii=False)
            if fault := undecodable(number, spelt):
                yield fault
            elif any(cells[len(names) :]):
                yield damaged(number, spelt.encode(), "invalid_csv", f"{len(cells)} cells under {len(names)} names")
            else:
                yield record_of(
                    number, spelt.encode(), dict(itertools.zip_longest(names, cells[: len(names)])), options
                )
