"""Two runs' figures, side by side."""

import json
from collections.abc import Callable
from typing import Any

from tokenmill.inspection.run import Row

Figures = dict[str, Any]
Values = dict[tuple[str, ...], Any]


def _settings(figures: Figures) -> Values:
    return {
        (stage, key): json.dumps(value, ensure_ascii=False)
        for stage, settings in figures["settings"].items()
        for key, value in settings.items()
    }


def _mixture(figures: Figures) -> Values:
    mixtures = (table for table in figures["tables"] if table["title"] == "Mixture")
    return {(table["stage"], row["phase"], row["group"]): row["tokens"] for table in mixtures for row in table["rows"]}


def _column(section: str, keys: tuple[str, ...], value: Callable[[Row], Any]) -> Callable[[Figures], Values]:
    return lambda figures: {tuple(row[key] or "" for key in keys): value(row) for row in figures[section]}


def _datasets(figures: Figures) -> Values:
    return {(row["stage"], key): row[key] for row in figures["datasets"] for key in row if key != "stage"}


# A title, the columns that name a row, its values, and whether to leave out the rows that are equal.
_TABLES: list[tuple[str, tuple[str, ...], Callable[[Figures], Values], bool]] = [
    ("Datasets", ("stage", "figure"), _datasets, False),
    ("Settings that differ", ("stage", "key"), _settings, True),
    ("Documents kept", ("stage",), _column("stages", ("stage",), lambda row: row["documents_out"]), False),
    (
        "Documents at the end",
        ("source", "lang"),
        _column("survival", ("source", "lang"), lambda row: [*row["left"].values()][-1]),
        False,
    ),
    (
        "Rules whose counts differ",
        ("stage", "rule", "outcome"),
        _column("rules", ("stage", "rule", "outcome"), lambda row: row["documents"]),
        True,
    ),
    ("Tokens in the mixture", ("stage", "phase", "group"), _mixture, False),
    ("Seconds", ("stage",), _column("stages", ("stage",), lambda row: row["seconds"]), False),
]


def _change(this: object, other: object) -> float | None:
    this, other = this or 0, other or 0
    if isinstance(this, int | float) and isinstance(other, int | float):
        return round(this - other, 2) or None
    return None


def _against(figures: Figures, other: Figures) -> Figures:
    """A stage that the other run lacks gets one row, and not a row for each of its settings."""
    settings = {
        stage: own if stage in other["settings"] else {"is in the recipe": True}
        for stage, own in figures["settings"].items()
    }
    return figures | {"settings": settings}


def comparison(this: Figures, other: Figures) -> dict[str, Any]:
    this, other, tables = _against(this, other), _against(other, this), {}
    for title, names, values_of, only_changes in _TABLES:
        ours, theirs = values_of(this), values_of(other)
        pairs = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs}
        tables[title] = [
            dict(zip(names, key, strict=True)) | {"this run": one, "the other": two, "change": _change(one, two)}
            for key, (one, two) in pairs.items()
            if one != two or not (only_changes or one is None)
        ]
    return {"workspace": other["workspace"], "tables": tables}
