"""Where the text of a takedown still is: in exports, models, tables, keys and stored answers."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.licensing.following import SYNTHETIC, with_descendants
from spark_jobs.lib.licensing.history import other_workspaces, rows_of, seed_links, united, writes_documents
from tokenmill import Stage
from tokenmill.exports.trace import shards_holding, unsearchable
from tokenmill.recipe.settings import ScopedSettings
from tokenmill.runtime.reasons import some_of
from tokenmill.runtime.sample_run import FOLDER as SAMPLE
from tokenmill.storage.location import Location
from tokenmill.tables.documents import in_scope, read_table
from tokenmill.tables.receipts import MODEL_RECEIPT, Details, Receipt, read_receipt
from tokenmill.tables.snapshots import Snapshot, side_file

Row = dict[str, Any]
_IDS_AT_ONCE = 10**6
MOST_NAMED = 10


def stages_after(stage: Stage[Any]) -> list[Stage[Any]]:
    """Those whose documents have been through this stage."""
    after = [stage]
    for other in stage.all_stages:
        if other.producer in after:
            after.append(other)
    return after[1:]


def _tables_in(folder: Location) -> Iterator[Snapshot]:
    """Whether or not the recipe still has their stages."""
    for place, _ in folder.children():
        if table := Snapshot.of(place):
            # Its own stage is about to make a damaged one again.
            yield from [] if table.damaged else [table]
        elif place.name.endswith((".against", ".first")):
            yield from _tables_in(place)


def _with_former_descendants(found: DataFrame, tables: list[Snapshot], stage: Stage[Any]) -> DataFrame:
    """Later stages are about to lose their synthetic documents. Exports keep them, so their ids are noted here."""
    notes = side_file(stage.output, "descendants", "").for_spark
    has_notes = side_file(stage.output, "descendants", "").exists()
    noted = [stage.spark.read.schema("id string, seed_id string").parquet(notes)] if has_notes else []
    seeds = seed_links(stage, (table for table in tables if not table.receipt or writes_documents(table)))
    found = with_descendants(found, [*seeds, *noted], stage)
    if seeds:
        new = united(seeds).join(found.where(F.col("tie.distance") == SYNTHETIC), "id", "left_semi")
        (new.join(noted[0], "id", "left_anti") if noted else new).coalesce(1).write.mode("append").parquet(notes)
    return found


def _exports(ids: DataFrame, stage: Stage[Any]) -> Details:
    workspace, remaining = stage.recipe.workspace, (id for (id,) in ids.toLocalIterator())
    shards, versions = Counter[str](), Counter[str]()
    while some := list(itertools.islice(remaining, _IDS_AT_ONCE)):
        for holding in shards_holding(workspace, some):
            shards[holding.path] += len(holding.ids)
            versions[f"exports/{holding.stage}/{holding.dataset_version}"] += len(holding.ids)
    unknown = set(unsearchable(workspace))
    if names := sorted({*versions, *unknown}):
        stage.warn(
            "Exports that held the text of takedowns when this stage ran, or may have: "
            f"{some_of(names, MOST_NAMED)}. An export never changes: export again after this stage, and delete those "
            "folders and any copies of them."
        )
    beside = {other.name for other in stage.all_stages if other not in stages_after(stage)}

    def remedy(name: str) -> str:
        doubt = "It is unfinished or damaged, and could not be searched in full. " * (name in unknown)
        return f"{doubt}Delete it" + ", and put its stage after this one" * (name.split("/")[1] in beside)

    return {
        "Exports that hold takedowns": [
            {"export": name, "documents": versions.get(name), "what to do": remedy(name)} for name in names
        ],
        "Shards that hold takedowns": [{"shard": path, "documents": shards[path]} for path in sorted(shards)],
    }


def _counts(places: dict[str, DataFrame], ids: DataFrame) -> dict[str, int]:
    """How many of the documents each has, if any."""
    if not places:
        return {}
    held = united(
        rows.select(F.lit(name).alias("place"), F.col("id").cast("string")) for name, rows in places.items()
    ).join(ids, "id", "left_semi")
    return dict(map(tuple, held.groupBy("place").agg(F.count_distinct("id")).collect()))


def _scope(receipt: Receipt) -> ScopedSettings:
    return ScopedSettings(sources=receipt.settings.get("sources"), languages=receipt.settings.get("languages"))


def _models(ids: DataFrame, names: DataFrame, stage: Stage[Any]) -> Details:
    """A model is searched through the table that it read. If that has changed since, only its `sources` clear it."""

    @functools.cache
    def sources() -> set[str | None]:
        """None for a document that has left the tables."""
        return {source for (source,) in ids.join(names, "id", "left").select("source").distinct().collect()}

    inputs, doubtful = {}, set()
    for folder, _ in (stage.recipe.workspace / "models").children():
        receipt = read_receipt(folder / MODEL_RECEIPT) if folder.children() else None
        table = Snapshot.of(Location.of(receipt.input, folder)) if receipt and receipt.input else None
        if receipt and table and table.state == receipt.input_state and not table.damaged:
            inputs[folder.name] = in_scope(rows_of(stage, table).where("kept"), _scope(receipt))
        elif not (receipt and (own := _scope(receipt).sources)) or sources().intersection([*own, None]):
            doubtful.add(folder.name)
    counts, trainers = _counts(inputs, ids), {other.name: other for other in stage.all_stages}

    def remedy(name: str) -> str:
        if name not in trainers or trainers[name].job.folder != "models":
            return "No stage makes it any more. Delete it"
        if trainers[name] not in stages_after(stage):
            return "Put its stage after this one, delete it, and run again"
        if getattr(trainers[name].settings, "frozen", False):
            return "It is frozen. Delete it, and run again"
        return "Running the rest of the recipe trains it again. Delete any copies"

    rows: list[Row] = [
        {"model": f"models/{name}", "documents": counts.get(name), "what to do": remedy(name)}
        for name in sorted({*counts, *doubtful})
    ]
    if rows:
        trained = [row["model"] for row in rows]
        stage.warn(
            "Models that had been trained on the text of takedowns when this stage ran, or may have: "
            f"{some_of(trained, MOST_NAMED)}. The table 'Models trained on takedowns' says what to do."
        )
    return {"Models trained on takedowns": rows}


def _table_remedy(table: Snapshot, stage: Stage[Any]) -> str:
    place, workspace = table.location, stage.recipe.workspace
    if place == stage.keys_table or Location(f"{stage.keys_table}.first").contains(place):
        return "Hashes by which this stage finds copies. They go when the record leaves the raw files"
    if place.parent.name.endswith(".against"):
        return "Hashes of another table. Take the document out of that, or delete this folder"
    if not any(place in (one.output, one.keys_table, Location(f"{one.output}.matches")) for one in stage.all_stages):
        return "No stage writes it any more. Delete it"
    if place.parent == workspace / "tables" and "kept" in table.columns and not writes_documents(table):
        return "`tokenmill gc --dropped` removes the text, unless it is the last copy. Ids and addresses stay"
    return "Put its stage after this one, and run again"


def _other_places(ids: DataFrame, tables: list[Snapshot], stage: Stage[Any]) -> Details:
    workspace, after = stage.recipe.workspace, stages_after(stage)
    renewed = {place for one in after for place in (one.output, one.keys_table, Location(f"{one.output}.matches"))}
    places, remedies = {}, {}
    for table in (table for table in tables if table.location not in renewed):
        rows, name = read_table(stage.spark, table), table.location.relative_to(workspace)
        # The rows of a probe are passages.
        if key := next((column for column in ("document_id", "id") if column in rows.columns), None):
            places[name], remedies[name] = rows.select(F.col(key).alias("id")), _table_remedy(table, stage)
    counts = _counts(places, ids)
    found: list[tuple[str, int | None, str]] = [(name, counts[name], remedies[name]) for name in sorted(counts)]

    answers = (
        side_file(folder, "answers", "") for folder, _ in (workspace / "tables").children() if folder not in renewed
    )
    unsearched = [
        *((place, "A model's answers. Delete it, and a rerun asks for all of them again") for place in answers),
        *((place, "Named in `against`. Apply the list there too") for place in other_workspaces(stage)),
        (workspace / SAMPLE, "The workspace of `run --sample`. Delete it"),
        *((workspace / f"report.{kind}", "It quotes documents. Write it again") for kind in ("html", "json")),
    ]
    found += [(place.relative_to(workspace), None, remedy) for place, remedy in unsearched if place.exists()]
    found.append(("old versions of tables and keys", None, "Run the rest of the recipe, and then `tokenmill gc`"))
    stage.warn(
        "The text of takedowns, or hashes of it, also stays in earlier tables and in old versions. "
        "The table 'Other places that hold takedowns' says where, and how to remove it."
    )
    columns = ("place", "documents", "what to do")
    return {"Other places that hold takedowns": [dict(zip(columns, row, strict=True)) for row in found]}


def holders(found: DataFrame, names: DataFrame, stage: Stage[Any]) -> Details:
    """`documents` is null for a place that could not be searched."""
    workspace = stage.recipe.workspace
    tables = list(_tables_in(workspace / "tables"))
    found = _with_former_descendants(found, tables, stage)
    ids = found.select("id")
    everything = [*tables, *_tables_in(workspace / "keys")]
    return _exports(ids, stage) | _models(ids, names, stage) | _other_places(ids, everything, stage)
