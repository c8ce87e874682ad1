"""The CSV file in which a person labels documents."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenmill.errors import UserError

GOOD = ("good", "keep", "yes", "y", "true", "1", "好")
BAD = ("bad", "drop", "junk", "spam", "no", "n", "false", "0", "坏")
# Well within a spreadsheet's cell, and all that `train_fasttext` reads.
_CHARS = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    return ("'" + value if value.startswith(_FORMULA_STARTS) else value)[:_CHARS]


def write_unlabelled(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    try:
        # Excel takes a file for UTF-8 only by its mark.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["label", *rows[0]])
            writer.writerows(["", *map(_cell, row.values())] for row in rows)
    except FileExistsError as error:
        raise UserError(f"{path} exists, and may hold labels. Name another file.") from error
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from error


def _rows(path: Path) -> list[dict[str, str]]:
    import chardet

    try:
        content = path.read_bytes()
        text = content.decode(chardet.detect(content)["encoding"] or "utf-8", "replace").removeprefix("\ufeff")
        lines = io.StringIO(text.lstrip("\r\n"), newline="")
        delimiter = max(",;\t", key=lines.readline().count)
        lines.seek(0)
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        header = [name.strip().lower() for name in next(reader, ())]
        rows = [dict(zip(header, map(str.strip, row), strict=False)) for row in reader]
    except (OSError, csv.Error) as error:
        raise UserError(f"Cannot read {path} as CSV: {error}") from error
    if header.count("label") != 1 or header.count("id") != 1:
        raise UserError(f"{path} is not a CSV file whose first line names `label` and `id`, once each.")
    return rows


def read_labels(paths: Sequence[Path]) -> dict[str, bool]:
    """By id, whether the document is good. A row with no label is passed over."""
    labels: dict[str, bool] = {}
    for path in paths:
        for number, row in enumerate(_rows(path), 2):
            if not (label := row.get("label", "").lower()):
                continue
            if label not in GOOD + BAD:
                raise UserError(f"{path}, row {number}: the label '{label[:40]}' is neither good nor bad.")
            id = row.get("id", "")
            id = id[1:] if id.startswith(tuple("'" + start for start in _FORMULA_STARTS)) else id
            if labels.setdefault(id, label in GOOD) != (label in GOOD):
                raise UserError(f"{path}, row {number}: {id} is labelled both good and bad.")
    if not labels:
        raise UserError("No row has a label. Write good or bad in the first column.")
    return labels
