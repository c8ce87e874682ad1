"""Find the items of evaluation benchmarks in documents, and drop those, cut the items out or only flag them."""

from __future__ import annotations

import collections
import functools
from typing import TYPE_CHECKING, Literal

import pyarrow as pa
import regex
from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.contamination.items import Benchmarks, Item, items_digest, read_items
from tokenmill import DocumentJob, Stage, StageSettings, UserError
from tokenmill.runtime.steps.step import Step
from tokenmill.storage.location import Location
from tokenmill.tables.columns import schema_of
from tokenmill.tables.commits import own_snapshot, replace_table
from tokenmill.tables.receipts import Details
from udfs.contamination.step import searching

if TYPE_CHECKING:
    from udfs.contamination.index import Index

_WORD = regex.compile(r"[\p{Latin}\p{Nd}]+|\p{L}")


class Settings(StageSettings):
    action: Literal["drop", "flag", "cut"] = Field(  # type: ignore[assignment]
        "drop", description="`cut` takes the items out of prose and mathematics, and drops other kinds."
    )
    benchmarks: Benchmarks = Field(
        description="Each has a `name`, a `path` and `fields`: see [Decontamination](decontamination.md)."
    )
    threshold: float = Field(0.8, gt=0, le=1, description="The share of an item's words that a document must hold.")
    min_words: int = Field(
        13, ge=5, description="An item of fewer words is ignored, as is a match of fewer. Each Han character is a word."
    )
    max_shared: int = Field(10, ge=1, description="A phrase that more items share is a template, and is ignored.")

    def driver_files(self) -> list[str]:
        return [path for benchmark in self.benchmarks for path in benchmark.path]


@functools.lru_cache(maxsize=4)
def items_of(stage: Stage[Settings]) -> list[Item]:
    return [item for benchmark in stage.settings.benchmarks for item in read_items(benchmark, stage.recipe)]


def _require_some(stage: Stage[Settings], sought: set[str]) -> None:
    for benchmark in stage.settings.benchmarks:
        if benchmark.name not in sought:
            raise UserError(
                f"Benchmark '{benchmark.name}' gives nothing to look for: no item has {stage.settings.min_words} words "
                "(`min_words`) that are not all template (`max_shared`). Check its `fields`."
            )


def check(stage: Stage[Settings]) -> None:
    """A count of words that errs on the high side, since the index takes too long for `plan`."""
    sought: set[str] = set()
    for item in items_of(stage):
        if item.benchmark not in sought and len(_WORD.findall(" ".join(item.parts))) >= stage.settings.min_words:
            sought.add(item.benchmark)
    _require_some(stage, sought)


@functools.lru_cache(maxsize=1)
def _indexed(stage: Stage[Settings]) -> tuple[Index, list[str]]:
    """The index, and what became of each item."""
    from udfs.contamination.index import SOUGHT, build_index

    items = items_of(stage)
    index, fates = build_index([item.parts for item in items], stage.settings.min_words, stage.settings.max_shared)
    _require_some(stage, {item.benchmark for item, fate in zip(items, fates, strict=True) if fate == SOUGHT})
    return index, fates


def steps(stage: Stage[Settings], schema: pa.Schema) -> list[Step]:
    settings, items = stage.settings, items_of(stage)
    # Arrays are quick to unpickle, which each task does. Spark broadcasts a function as large as this one.
    names = pa.record_batch({"benchmark": [item.benchmark for item in items], "item": [item.name for item in items]})
    prepare = functools.partial(
        searching, _indexed(stage)[0], names, settings.min_words, settings.threshold, settings.action == "cut"
    )
    matches = pa.list_(pa.struct([*names.schema, pa.field("overlap", pa.float64())]))
    writes = schema_of("drop_reason", "text", "changes", contamination=matches)
    return [Step.by_document(prepare, ("text", "kind"), writes)]


def list_matches(table: DataFrame, stage: Stage[Settings]) -> Details:
    """Write the table of matches beside the stage's own, and count them by benchmark."""
    from udfs.contamination.index import ONLY_TEMPLATE, SOUGHT, TOO_SHORT

    # Other rows may carry what an earlier stage of this job found.
    is_found = F.coalesce("drop_reason", "flag_reason").isNotNull() | F.col("changes").isNotNull()
    found = table.where(is_found).select(F.inline("contamination"), "id", "source", "origin", "url")
    listing = Location(f"{stage.output}.matches")
    own_snapshot(listing)
    replace_table(found, listing, stage.fingerprint(), [])
    counts = found.groupBy("benchmark").agg(F.count_distinct("item"), F.count_distinct("id")).collect()
    totals = {name: counted for name, *counted in counts}
    fates = collections.Counter(zip((item.benchmark for item in items_of(stage)), _indexed(stage)[1], strict=True))
    rows = [
        {"benchmark": name, "items sought": fates[name, SOUGHT]}
        | {fate: fates[name, fate] for fate in (TOO_SHORT, ONLY_TEMPLATE)}
        | dict(zip(("items found", "in documents"), totals.get(name, (0, 0)), strict=True))
        for name in (benchmark.name for benchmark in stage.settings.benchmarks)
    ]
    return {"Benchmarks": rows}


job = DocumentJob(
    Settings,
    steps=steps,
    adds=("contamination",),
    check=check,
    context=lambda stage: items_digest(items_of(stage)),
    context_name="the items of its benchmarks",
    details=list_matches,
)

if __name__ == "__main__":
    job.main()
