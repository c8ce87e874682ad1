"""Seeded samples of a stage's documents."""

import functools
import heapq
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mmh3
import pyarrow as pa

from tokenmill.errors import UserError, suggestion
from tokenmill.inspection.changes import changed_by
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.snapshots import Snapshot


@dataclass(frozen=True)
class Band:
    """Scores from `low` up to, but not including, `high`."""

    column: str
    low: float | None = None
    high: float | None = None

    @classmethod
    def parse(cls, written: str) -> "Band":
        try:
            column, low, high = written.split(":")
            return cls(column.strip(), *(float(bound) if bound.strip() else None for bound in (low, high)))
        except ValueError as error:
            raise UserError(
                f"'{written}' is not COLUMN:LOW:HIGH, such as perplexity:300:600 or junk_spun:0.4:"
            ) from error


def require_scores(table: Snapshot, columns: Sequence[str]) -> None:
    fields = dataset_of(table).schema
    numbers = [field.name for field in fields if pa.types.is_floating(field.type) or pa.types.is_integer(field.type)]
    for column in columns:
        if column not in numbers:
            raise UserError(f"{table.location.name} has no column of numbers '{column}'. {suggestion(column, numbers)}")


def _condition(table: Snapshot, kept: bool | None, wanted: dict[str, Sequence[str]], bands: Sequence[Band]) -> Any:
    import pyarrow.compute as pc

    assert table.receipt
    tallies = [tally for tally in table.receipt.tallies if tally.outcome != "changed"]
    condition = pc.scalar(True) if kept is None else pc.field("kept") == kept
    for key, values in wanted.items():
        known = {getattr(tally, key) for tally in tallies} - {None}
        for value in set(values) - known:
            raise UserError(f"No document of {table.location.name} has the {key} '{value}'. {suggestion(value, known)}")
        if values and key == "rule":
            condition &= pc.field("drop_reason").isin(values) | pc.field("flag_reason").isin(values)
        elif values:
            condition &= pc.field(key).isin(values)
    for band in bands:
        score = pc.field(band.column)
        condition &= score.is_valid() if band.low is None else score >= band.low
        condition &= score.is_valid() if band.high is None else score < band.high
    return condition


def _edited(table: Snapshot, rule: str) -> Any:
    assert table.receipt
    if not (rules := [name for name, _ in table.receipt.by_rule("changed")]):
        raise UserError(f"{table.receipt.stage} changed no text.")
    if rule and rule not in rules:
        raise UserError(f"No text of {table.receipt.stage} was changed by '{rule}'. {suggestion(rule, rules)}")
    return functools.reduce(operator.or_, map(changed_by, [rule] if rule else rules))


def draw(
    table: Snapshot,
    count: int,
    *,
    kept: bool | None = None,
    reasons: Sequence[str] = (),
    sources: Sequence[str] = (),
    languages: Sequence[str] = (),
    bands: Sequence[Band] = (),
    changed: str | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Every match is equally likely, and a larger sample begins with a smaller one. Only the chosen texts are held.

    `changed` asks for the documents that this rule edited or, if it is empty, that any did.
    """
    import pyarrow.compute as pc

    require_scores(table, [band.column for band in bands])
    condition = _condition(table, kept, {"rule": reasons, "source": sources, "lang": languages}, bands)
    if changed is not None:
        condition &= _edited(table, changed)
    dataset = dataset_of(table)
    batches = dataset.to_batches(columns=["id", "shard"], filter=condition)
    keys = (key for batch in batches for key in zip(*batch.to_pydict().values(), strict=True))
    chosen = dict(heapq.nsmallest(count, keys, key=lambda key: mmh3.hash128(key[0], seed % 2**32)))
    if not chosen:
        return []
    names = ["id", "source", "lang", "url", "origin", "drop_reason", "flag_reason", "text"]
    names += [] if changed is None else ["shard", "changes"]
    is_chosen = condition & pc.field("shard").isin(set(chosen.values())) & pc.field("id").isin(list(chosen))
    found = dataset.to_table(list(dict.fromkeys(names + [band.column for band in bands])), is_chosen, batch_size=256)
    if found["text"].null_count and any(file.is_emptied for file in table.files):
        advice = "Read those that it dropped, or those that a later stage kept."
        raise UserError(
            f"`tokenmill gc` removed the text of such documents from {table.location.name}. "
            + (advice if changed is None else "Their edits cannot be shown.")
        )
    rows = {row["id"]: row for row in found.to_pylist()}
    return [rows[id] for id in chosen]
