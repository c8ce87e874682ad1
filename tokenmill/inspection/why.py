"""One document's way through the stages, read without Spark."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tokenmill.errors import UserError
from tokenmill.inspection.bounds import breaches
from tokenmill.inspection.changes import TextUnavailable, input_of, texts_of, told
from tokenmill.inspection.edits import patch
from tokenmill.runtime.jobs.plan import VALIDATION
from tokenmill.storage.location import Location
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import Snapshot
from tokenmill.tables.workspace import stage_outputs

_NAMES = ("id", "url", "source_id", "origin")
_MOST_DOCUMENTS = 10
_MOST_PIECES = 5
_BULKY = {"text", "tokens", "token_hash", "loss_mask", "turns", "meta", "stamp"}
# Told in words of their own, or of no interest to a reader.
_TOLD = {
    *_NAMES,
    "source",
    "shard",
    "kept",
    "drop_reason",
    "flags",
    "flag_reason",
    "changes",
    "input_bytes",
    "text_bytes",
}


class Visit(NamedTuple):
    stage: str
    summary: str
    patch: list[str]  # its edits, or why they cannot be shown


def _rows(snapshot: Snapshot, condition: Any, limit: int | None = None) -> list[dict[str, Any]]:
    dataset = dataset_of(snapshot)
    scanner = dataset.scanner(columns=[name for name in dataset.schema.names if name not in _BULKY], filter=condition)
    rows: list[dict[str, Any]] = (scanner.to_table() if limit is None else scanner.head(limit)).to_pylist()
    return rows


def _step(row: dict[str, Any], before: dict[str, Any], receipt: Receipt | None) -> str:
    if not row["kept"]:
        fate = f"dropped: {row['drop_reason']}"
    else:
        fate = f"kept, {row['text_bytes']:,} bytes" + (f", flagged: {row['flag_reason']}" if row["flag_reason"] else "")
    broken = "; ".join(breaches(row, receipt))
    parts = [f"{fate} ({broken})" if broken else fate, *told(row["changes"])]
    news = {key: value for key, value in row.items() if key not in _TOLD and value not in (None, before.get(key))}
    values = (f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in news.items())
    return "; ".join(filter(None, [*parts, " ".join(values)]))


def _pieces(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return "not drawn into the mixture"
    rows = sorted(rows, key=lambda row: row["position"])
    places = [f"tokens {row['start']:,} to {row['end']:,} at {row['token_offset']:,}" for row in rows[:_MOST_PIECES]]
    more = f", and {len(rows) - _MOST_PIECES:,} more pieces" if len(rows) > _MOST_PIECES else ""
    if rows[0]["phase"] == VALIDATION:
        return "held out for validation"
    return f"in the stream: {'; '.join(places)}{more}"


def _patch(table: Snapshot, row: dict[str, Any]) -> list[str]:
    """A job of one's own may edit a text and count nothing in `changes`, so the texts are compared in any case."""
    # A document begins at `ingest`, or at the stage that wrote it, which is then its source.
    begins_here = table.receipt and (not table.receipt.input or row["source"] == table.receipt.stage)
    if not row["kept"] or (begins_here and not row["changes"]):
        return []
    try:
        return patch(texts_of(input_of(table), [row])[0], texts_of(table, [row])[0])
    except TextUnavailable as cause:
        return [str(cause)] if row["changes"] or row["input_bytes"] != row["text_bytes"] else []


def explain(workspace: Location, name: str, diff: bool = False) -> Iterator[tuple[str, list[Visit]]]:
    """For each document with this id, URL, source id or origin: a heading, and what each stage did with it."""
    import pyarrow.compute as pc

    snapshots = {stage: Snapshot.of(path) for stage, path in stage_outputs(workspace).items()}
    tables = {stage: table for stage, table in snapshots.items() if table and "shard" in table.columns}
    is_named = pc.scalar(False)
    for column in _NAMES:
        is_named |= pc.field(column) == name
    # A synthetic document begins at its own stage, not in the first table.
    matches = (_rows(table, is_named, _MOST_DOCUMENTS) for table in tables.values() if "kept" in table.columns)
    if not (found := next(filter(None, matches), None)):
        raise UserError(f"No document in {workspace} has '{name}' as its id, url, source_id or origin.")

    for first in sorted(found, key=lambda row: row["id"]):
        steps, before = [], {"cluster_size": 1}
        for stage, snapshot in tables.items():
            rows = _rows(snapshot, (pc.field("shard") == first["shard"]) & (pc.field("id") == first["id"]))
            remark = "" if snapshot.receipt else " (the stage is unfinished)"
            if "kept" not in snapshot.columns:
                if before.get("kept"):
                    steps.append(Visit(stage, _pieces(rows) + remark, []))
            elif rows:
                edited = _patch(snapshot, rows[0]) if diff else []
                steps.append(Visit(stage, _step(rows[0], before, snapshot.receipt) + remark, edited))
                before = rows[0]
        yield "  ".join(filter(None, [first["id"], first["source"], first["origin"], first["url"]])), steps
