"""A recipe's document stages on the first records of its sources, in this process."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tokenmill.errors import UserError
from tokenmill.runtime.in_process import StageSteps, obstacle
from tokenmill.runtime.jobs.source import SourceJob, grouped_files
from tokenmill.runtime.pipeline import blaming, check
from tokenmill.runtime.recipes import Recipe
from tokenmill.runtime.stage import Stage
from tokenmill.runtime.steps.rows import as_documents, in_batches

Row = dict[str, Any]
# A source of books would otherwise take minutes.
BYTES_PER_RECORD = 5000
LEAST_BYTES = 10**6
_SHOWN = ("source", "lang", "origin", "url", "text", "kept", "drop_reason", "flag_reason", "error", "changes")


@dataclass(frozen=True)
class Tried:
    """What one stage did, or why it was skipped."""

    stage: str
    skipped: str | None = None
    # Each document that reached it, as it left; `before` is its text as it came, and `added` the stage's own columns.
    rows: list[Row] = field(default_factory=list)
    # The sources of which fewer records were read than asked for, since they are long.
    cut_short: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Documents:
    now: pa.RecordBatch
    first: pa.RecordBatch

    def kept(self) -> _Documents:
        return _Documents(self.now.filter(self.now["kept"]), self.first.filter(self.now["kept"]))


def _rows(before: pa.RecordBatch, after: pa.RecordBatch, added: list[str]) -> Iterator[Row]:
    values = after.select(added).to_pylist() if added else [{}] * len(after)
    for text, row, own in zip(before["text"].to_pylist(), after.select(_SHOWN).to_pylist(), values, strict=True):
        yield row | {"before": text, "added": own}


def _read(stage: Stage[Any], count: int) -> tuple[Tried, list[_Documents]]:
    assert isinstance(stage.job, SourceJob)
    size, tried, documents = max(LEAST_BYTES, count * BYTES_PER_RECORD), Tried(stage.name), []
    for source in stage.recipe.sources:
        files = [file for file in grouped_files(stage) if file.source == source]
        table = stage.job.first_rows(files, count, size, stage)
        if len(table) < count and sum(len(text.as_buffer()) for text in table["text"]) >= size:
            tried.cut_short.append(source)
        for batch in in_batches(table.append_column("kept", table["drop_reason"].is_null())):
            rows = as_documents(batch)
            tried.rows.extend(_rows(rows, rows, []))
            documents.append(_Documents(rows, rows))
    return tried, documents


def _applied(stage: Stage[Any], documents: list[_Documents]) -> tuple[Tried, list[_Documents]]:
    steps = StageSteps.of(stage, documents[0].now.schema)
    function, tried, after = steps.started(), Tried(stage.name), []
    added = sorted({*stage.settings.added_columns(), *stage.job.adds} & set(steps.schema.names))
    added = [name for name in added if pa.types.is_primitive(steps.schema.field(name).type)]
    for batch in (batch.kept() for batch in documents):
        after.append(_Documents(function(batch.now, batch.first), batch.first))
        tried.rows.extend(_rows(batch.now, after[-1].now, added))
    return tried, after


def try_recipe(recipe: Recipe, count: int) -> Iterator[Tried]:
    """A stage that is skipped hands its documents on as they are."""
    if all(stage.job.reads for stage in recipe.stages):
        raise UserError(
            "`try` reads a recipe's sources, and this one has no `ingest`. `tokenmill.apply` takes a table."
        )
    causes: dict[Stage[Any], str | None] = {}
    from_sources: set[Stage[Any]] = set()
    for stage in recipe.stages:
        stage.given_columns = ()
        if not stage.job.reads or stage.producer in from_sources:
            from_sources.add(stage)
        causes[stage] = None if not stage.job.reads else obstacle(stage)
        if stage not in from_sources:
            causes[stage] = causes[stage] or "reads a table, not the sources"
        if not causes[stage]:
            check(stage)
    tables: dict[Stage[Any] | None, list[_Documents]] = {}
    for stage, cause in causes.items():
        tried, tables[stage] = Tried(stage.name, cause), tables.get(stage.producer, [])
        if not cause:
            with blaming(stage):
                tried, tables[stage] = _applied(stage, tables[stage]) if stage.job.reads else _read(stage, count)
        yield tried
