"""What the tables before a takedown stage know of their documents: names, texts, and who came from whom."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.dedup import signatures
from spark_jobs.lib.dedup.earlier import DedupJob
from tokenmill import Stage
from tokenmill.runtime.shards import Wanted, missing_shards, shards_after, sync_shards
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.sources.ledger import read_records
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.commits import own_snapshot
from tokenmill.tables.documents import kept_documents, read_table
from tokenmill.tables.snapshots import Snapshot
from tokenmill.tables.workspace import INDEX, stage_entries

# The number of `dedup_minhash`, so that with the recipe's seed both jobs see the same similarity.
HASHES = 112
_DESCRIPTION = "repository string, key string, signature array<int>"
_NAMES = ("id", "source", "source_id", "origin", "url")


def united(frames: Iterable[DataFrame]) -> DataFrame:
    return functools.reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def _input_of(table: Snapshot) -> Location | None:
    return Location.of(table.receipt.input, table.location) if table.receipt and table.receipt.input else None


def tables_up_to(last: Snapshot) -> list[Snapshot]:
    """The tables that led to this one, as far back as they are still there, and this one last."""
    line = [last]
    while (place := _input_of(line[0])) and place not in (table.location for table in line):
        if not (table := Snapshot.of(place)) or not (table.receipt or table.is_foreign):
            break
        line.insert(0, table)
    return line


def writes_documents(table: Snapshot) -> bool:
    """Whether its stage made documents of its own. Their source is the stage's name."""
    return bool(table.receipt and "seed_id" in table.columns and table.receipt.stage in table.receipt.by_source("kept"))


def rows_of(stage: Stage[Any], table: Snapshot) -> DataFrame:
    """With the standard columns, of which `gc` may have emptied `text` and `meta`."""
    return kept_documents(stage.spark, table) if table.is_foreign else read_table(stage.spark, table)


def other_workspaces(stage: Stage[Any]) -> list[Location]:
    """All that the recipe deduplicates against: workspaces, and tables."""
    named = (other.settings.against or () for other in stage.all_stages if isinstance(other.job, DedupJob))
    return sorted({Location.of(entry, stage.recipe.base) for entries in named for entry in entries})


def _first_keys(keys_table: Location) -> Location:
    return Location(f"{keys_table}.first")


def lent_tables(stage: Stage[Any]) -> Iterator[tuple[Snapshot, list[Snapshot]]]:
    """For each takedown stage of a workspace in `against`: the first table before it, and its keys.

    A document that was taken down over there no longer holds back its copies here, so the list has to find it.
    """
    for workspace in (place for place in other_workspaces(stage) if (place / INDEX).exists()):
        for entry in (entry for entry in stage_entries(workspace) if entry.job == stage.job_name):
            own = workspace / "keys" / entry.name
            places = [own, *(place for place, _ in _first_keys(own).children())]
            keys, output = list(filter(None, map(Snapshot.of, places))), Snapshot.of(workspace / entry.path)
            if keys and output:
                yield tables_up_to(output)[0], keys


def _describing(multipliers: list[int], offsets: list[int]) -> Any:
    from udfs.licensing.texts import describing

    return describing(multipliers, offsets)


def _beyond_recall(stage: Stage[Any], table: Snapshot, shards: set[int]) -> set[int]:
    """Of these shards without text, those that the recipe cannot read again."""
    maker = next((other for other in stage.earlier if other.output == table.location), None)
    if not shards or maker is None or maker.job.reads:
        return set() if maker else shards
    present = {(file.source, file.name) for file in stage.recipe.files}
    stamps = {number: table.shards[number].stamp for number in shards}
    records = read_records(table.location, list(stamps.values()))
    files = {number: {(file.source, file.name) for file in records[stamp].files} for number, stamp in stamps.items()}
    return {number for number in shards if not files[number] <= present}


def _stored_keys(stage: Stage[Any], table: Snapshot, place: Location, source: str | None = None) -> DataFrame | None:
    """Of the table's kept documents, or of those of one source. They do not depend on the list."""
    fingerprint = digest(stage.job_name, stage.job.version, stage.seed, table.fingerprint)
    wanted = {number: Wanted(shard.stamp, shard.size) for number, shard in shards_after(table, fingerprint).items()}
    lacking = table.emptied.intersection(missing_shards(own_snapshot(place), fingerprint, wanted))
    if table is not stage.input and (lost := _beyond_recall(stage, table, lacking)):
        stage.warn(
            f"`gc` removed the text of {len(lost):,} of the {len(wanted):,} shards of {table.location}, and this "
            "recipe cannot read it again. A copy stays if only that text shows it to be one. To find such copies, "
            "bring back the raw files."
        )
        wanted = {number: shard for number, shard in wanted.items() if number not in lost}
    if not wanted:
        return None

    def build(shards: list[int]) -> DataFrame:
        functions = signatures.coefficients(stage.spark, signatures.fit(stage.spark, HASHES, stage.seed))
        documents = kept_documents(stage.spark, table, shards)
        # Every document gets a row, since a shard without rows would count as missing.
        text = F.when(F.col("source") == source, F.col("text")).otherwise("") if source else F.col("text")
        found = per_document(
            functools.partial(_describing, *functions), _DESCRIPTION, text.alias("text"), "kind", "meta"
        )
        narrow = documents.select("id", "shard", "source", F.col("text_bytes").alias("size"), found.alias("found"))
        return narrow.select("*", "found.*").drop("found")

    return read_table(stage.spark, sync_shards(stage, place, fingerprint, wanted, build, table)).drop("stamp")


def seed_links(stage: Stage[Any], tables: Iterable[Snapshot]) -> list[DataFrame]:
    """`id` and `seed_id` of the synthetic documents."""
    rows = (rows_of(stage, table) for table in tables if "seed_id" in table.columns)
    return [one.select("id", F.col("seed_id").cast("string")).where(F.col("seed_id").isNotNull()) for one in rows]


def _duplicates(stage: Stage[Any], table: Snapshot) -> DataFrame:
    rows = rows_of(stage, table).where(F.col("duplicate_of").isNotNull())
    reasons = F.array_append("flags", F.col("drop_reason"))
    # A fork's file points to the original repository, even where that has no file like it.
    is_fork = F.array_contains(F.array_compact(reasons), "fork")
    is_exact = F.coalesce(F.coalesce("drop_reason", "flag_reason") == "exact_duplicate", F.lit(False))
    size = F.coalesce("input_bytes", "text_bytes")
    return rows.where(~is_fork).select("id", "source", "duplicate_of", is_exact.alias("is_exact"), size.alias("size"))


@dataclass(frozen=True)
class History:
    # `id`, `shard`, `source`, `size`, `repository`, `key` and `signature` of the documents that reach the stage.
    present: DataFrame
    # The same of every document, as it was first read or written, and as it reaches the stage.
    texts: DataFrame
    # What a list may name a document by. A document has several rows.
    names: DataFrame
    # `id`, `source`, `duplicate_of`, `is_exact` and `size` of what any stage found to be a copy.
    duplicates: DataFrame
    seeds: list[DataFrame]

    @classmethod
    def of(cls, stage: Stage[Any]) -> History:
        line = tables_up_to(stage.input)
        if gone := _input_of(line[0]):
            stage.warn(
                f"{gone} is gone or unfinished, so the takedown list cannot match or follow what was masked or dropped "
                "since. Run the whole recipe."
            )
        beginnings = [table for table in line[:-1] if table is line[0] or writes_documents(table)]
        places = {_first_keys(stage.keys_table) / table.location.name: table for table in beginnings}
        for place, _ in _first_keys(stage.keys_table).children():
            if place not in places and not gone:
                place.delete()
        first = [
            _stored_keys(stage, table, place, None if table is line[0] else table.lineage()[-1].stage)
            for place, table in places.items()
        ]
        present = _stored_keys(stage, stage.input, stage.keys_table)
        assert present is not None
        lent = list(lent_tables(stage))
        theirs = [read_table(stage.spark, table).drop("stamp") for _, keys in lent for table in keys]
        texts = united([present, *(keys for keys in first if keys is not None), *theirs])

        judged = [table for table in line[1:] if table.receipt and table.receipt.by_rule("dropped", "flagged")]
        duplicates = stage.materialize(united(_duplicates(stage, table) for table in [line[0], *judged]))
        named = [*beginnings, stage.input, *(table for table, _ in lent)]
        in_repository = texts.where(F.col("repository").isNotNull())
        names = [
            *(rows_of(stage, table).where("kept").select(*_NAMES) for table in named),
            in_repository.select("id", "source", F.to_json(F.struct("repository")).alias("meta")),
            # The survivor may be another workspace's.
            duplicates.select(F.col("duplicate_of").alias("id"), "source"),
        ]
        return cls(present, texts, united(names), duplicates, seed_links(stage, [*beginnings, stage.input]))
