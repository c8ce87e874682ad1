"""Which documents a takedown list names, and which exported shards hold them."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from tokenmill import Stage, UserError
from tokenmill.exports.trace import shards_holding
from tokenmill.runtime.steps.in_spark import step_results
from tokenmill.runtime.steps.step import AS_READ, Step
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.tables.columns import schema_of
from tokenmill.tables.documents import in_scope, kept_documents
from tokenmill.tables.lookup import ShardLookup
from tokenmill.tables.receipts import Details
from tokenmill.tables.snapshots import Snapshot
from udfs.licensing.step import NAMES, Listed, matching, taking_down
from udfs.licensing.takedown import entries_in
from udfs.records.lists import lines_of

_IDS_AT_ONCE = 10**6
_LINES_NAMED = 10
_ID = re.compile("[0-9a-f]{32}")


def entries(stage: Stage[Any]) -> dict[int, str]:
    listed = stage.settings.takedown
    if not isinstance(listed, Asset):
        return entries_in(listed)
    found = entries_in(lines_of(stage.fetch(listed).path()))
    for number, entry in found.items():
        if not entry.isprintable() or re.search(r'^[^/]*[,;]|[,;] |"[,;]|[,;]"', entry):
            raise UserError(
                f"takedown: line {number} of {listed.reference} is not one entry. "
                "Save the list as plain text, with one address, domain or id on each line and no other column."
            )
    return found


def _step(stage: Stage[Any], prepare: Callable[[Listed], Any], reads: Sequence[str], writes: pa.Schema) -> Step:
    given = stage.settings.takedown
    listed = stage.fetch(given) if isinstance(given, Asset) else tuple(given)
    files = [listed] if isinstance(listed, Fetched) else []
    return Step.by_document(functools.partial(prepare, listed), reads, writes, files=files)


def step(stage: Stage[Any]) -> Step:
    return _step(stage, taking_down, [*NAMES, *(AS_READ + name for name in NAMES)], schema_of("drop_reason"))


def _first_table(stage: Stage[Any]) -> Snapshot | None:
    """It has the addresses as they were before masking, and the documents that only older exports hold."""
    first = stage
    while first.producer and first.producer.input_table:
        first = first.producer
    if first is stage or first.input_table is None:
        return None
    snapshot = Snapshot.of(first.input_table)
    if snapshot is None:
        stage.warn(f"{first.input_table} is gone, so the takedown list cannot match what was masked or dropped since.")
    return snapshot


@functools.lru_cache(maxsize=1)
def _matches(stage: Stage[Any]) -> DataFrame:
    """`id`, `shard` and the `lines` of the list that name the document."""
    lines = _step(stage, matching, NAMES, schema_of(lines=pa.list_(pa.int32())))
    # The first table has no languages yet.
    scope = stage.settings.model_copy(update={"languages": None})
    snapshots = filter(None, [stage.input, _first_table(stage)])
    documents = [in_scope(kept_documents(stage.spark, snapshot), scope) for snapshot in snapshots]
    tables = [rows.select("id", "shard", step_results(rows, lines)["lines"].alias("lines")) for rows in documents]
    return stage.materialize(functools.reduce(DataFrame.union, tables).where(F.col("lines").isNotNull()))


@functools.lru_cache(maxsize=1)
def is_listed(stage: Stage[Any]) -> Column:
    documents = _matches(stage).groupBy("id", "shard").agg(F.count("*").alias("matches"))
    return ShardLookup.store(documents, stage.scratch_folder()).found()["matches"].isNotNull()


def report(stage: Stage[Any]) -> Details:
    matches, listed = _matches(stage), entries(stage)
    used = {line for (line,) in matches.select(F.explode("lines")).distinct().collect()}
    unused = {line: entry for line, entry in listed.items() if line not in used}
    if not listed:
        stage.warn("The takedown list is empty.")
    if unused:
        lines = ", ".join(map(str, itertools.islice(unused, _LINES_NAMED))) + (", ..." * (len(unused) > _LINES_NAMED))
        stage.warn(
            f"{len(unused):,} of {len(listed):,} takedown entries match no document in the tables (lines {lines})."
        )
    # A document whose file has left the sources is in no table, but its id may still be in an export.
    gone = {entry.lower() for entry in unused.values() if _ID.fullmatch(entry.lower())}
    ids = itertools.chain(gone, (id for (id,) in matches.select("id").distinct().toLocalIterator()))
    documents = Counter[str]()
    while some := list(itertools.islice(ids, _IDS_AT_ONCE)):
        for holding in shards_holding(stage.recipe.workspace, some):
            documents[holding.path] += len(holding.ids)
    if documents:
        stage.warn(
            f"Exported shards that held documents on the takedown list when this stage ran: {len(documents):,}. "
            "An export never changes: export again, and delete the versions that hold them."
        )
    return {"Shards that hold takedowns": [{"shard": path, "documents": documents[path]} for path in sorted(documents)]}
