"""The job that writes files for a trainer. Each version has a folder of its own, and its manifest comes last."""

from __future__ import annotations

import importlib.metadata
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from tokenmill.errors import UserError
from tokenmill.exports.manifests import MANIFEST, Manifest
from tokenmill.runtime.stage import Job, S, Stage
from tokenmill.storage.location import Location
from tokenmill.tables.columns import COLUMNS
from tokenmill.tables.documents import kept_documents, read_table
from tokenmill.tables.receipts import EXPORT_RECEIPT, FORMAT_VERSION, Details, Receipt, read_receipt
from tokenmill.tables.snapshots import Snapshot


@dataclass(frozen=True)
class Dataset:
    """An export that has a name but no files yet."""

    version: str  # a hash of all that decides the bytes
    write: Callable[[Location], dict[str, Any]]  # fills a folder, and returns the job's part of the manifest


def _library_versions() -> dict[str, str]:
    required = [line for line in importlib.metadata.requires("tokenmill") or [] if ";" not in line]
    names = ["tokenmill", *(re.split(r"[<>=]", line)[0] for line in required)]
    # `make demo` installs only some of them.
    return {
        name: importlib.metadata.version(name) for name in names if any(importlib.metadata.distributions(name=name))
    }


def _summary(manifest: dict[str, Any]) -> Details:
    unit = "tokens" if "tokens" in manifest else "documents"
    totals = {"format": manifest["format"], "shards": len(manifest["shards"]), unit: manifest[unit]}
    if held_out := sum(shard[unit] for shard in manifest["validation"]):
        totals["for validation"] = held_out
    return {"Export": [totals | {"dataset_version": manifest["dataset_version"]}]}


@dataclass(frozen=True)
class ExportJob(Job[S]):
    """`prepare` gets the documents, and the plan if the stage reads one."""

    prepare: Callable[[DataFrame, DataFrame | None, Stage[S]], Dataset]

    folder = "exports"
    reads = ("documents", "plan")
    writes = "shards"

    def receipt(self, stage: Stage[S]) -> Receipt | None:
        receipt, manifest = read_receipt(stage.output / EXPORT_RECEIPT), Manifest.read(stage.output)
        is_current = receipt and manifest and manifest.content["dataset_version"] == receipt.state
        return receipt if is_current and manifest and manifest.is_whole() else None

    def run(self, stage: Stage[S]) -> Receipt:
        table = _documents_behind(stage.input)
        plan = None if table is stage.input else read_table(stage.spark, stage.input)
        stage.recipe.engine.fit_to(sum(table.sizes.values()))
        dataset = self.prepare(kept_documents(stage.spark, table), plan, stage)

        folder = stage.output / dataset.version
        provenance = {
            "recipe": stage.recipe.written.model_dump(mode="json", exclude_unset=True, exclude={"spark"}),
            "libraries": _library_versions(),
            "tables": [table.model_dump() for table in stage.input.lineage()],
        }
        if (stored := Manifest.read(folder)) and stored.is_whole():
            manifest = stored.content
        else:
            manifest = {"version": FORMAT_VERSION, "dataset_version": dataset.version, **dataset.write(folder)}
            (folder / MANIFEST).write_json(manifest | provenance)

        receipt = stage.receipt(dataset.version, details=_summary(manifest))
        (stage.output / EXPORT_RECEIPT).write_json(receipt.model_dump())
        (stage.output / MANIFEST).write_json(Manifest(folder, manifest | provenance).seen_from_above())
        return receipt


def _documents_behind(table: Snapshot) -> Snapshot:
    """The table that a plan was made from; any other table itself."""
    if "kept" in table.columns or table.is_foreign:
        return table
    assert table.receipt is not None and table.receipt.input is not None
    location = Location.of(table.receipt.input, table.location)
    encoded = Snapshot.of(location)
    if encoded is None or encoded.state != table.receipt.input_state:
        raise UserError(f"{location} has changed since it was mixed. Run stage '{table.receipt.stage}' again first.")
    return encoded


def document_columns(stage: Stage[Any]) -> set[str]:
    """The columns that the documents will have by this stage, looking through a plan to what it was made from."""
    if producer := stage.producer:
        return {*document_columns(producer), *producer.job.adds, *producer.settings.added_columns()}
    return set(COLUMNS) | (_documents_behind(stage.input).columns if stage.input_table else set())
