"""The job that writes files for a trainer. Each version has a folder of its own, and its manifest comes last."""

from __future__ import annotations

import importlib.metadata
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from tokenmill.documents import kept_documents, read_table
from tokenmill.errors import UserError
from tokenmill.jobs.base import Job
from tokenmill.receipts import FORMAT_VERSION, Receipt, read_receipt, require_known_format
from tokenmill.stage import S, Stage
from tokenmill.storage import Location
from tokenmill.tables import Snapshot

MANIFEST = "manifest.json"
RECEIPT = "_receipt.json"
# Keys of a manifest's entries that hold a path relative to the manifest.
_PATH_KEYS = ("path", "index_path")


@dataclass(frozen=True)
class Dataset:
    """An export that has a name but no files yet."""

    version: str  # a hash of all that decides the bytes
    write: Callable[[Location], dict[str, Any]]  # fills a folder, and returns the job's part of the manifest


def _library_versions() -> dict[str, str]:
    required = [line for line in importlib.metadata.requires("tokenmill") or [] if ";" not in line]
    names = ["tokenmill", *(re.split(r"[<>=]", line)[0] for line in required)]
    return {name: importlib.metadata.version(name) for name in names}


def _seen_from_above(manifest: dict[str, Any]) -> dict[str, Any]:
    """A version's manifest, with paths that start one folder higher."""

    def moved(entry: dict[str, Any]) -> dict[str, Any]:
        return entry | {key: f"{manifest['dataset_version']}/{entry[key]}" for key in _PATH_KEYS if key in entry}

    return manifest | {"shards": list(map(moved, manifest["shards"])), "tokenizer": moved(manifest["tokenizer"])}


def _read_manifest(folder: Location) -> dict[str, Any] | None:
    """The manifest in a folder, if every file that it names is there."""
    if not (folder / MANIFEST).exists():
        return None
    manifest: dict[str, Any] = (folder / MANIFEST).read_json()
    require_known_format(manifest["version"], folder / MANIFEST)
    paths = [entry[key] for entry in [*manifest["shards"], manifest["tokenizer"]] for key in _PATH_KEYS if key in entry]
    return manifest if all((folder / path).exists() for path in paths) else None


@dataclass(frozen=True)
class ExportJob(Job[S]):
    """`prepare` gets the encoded documents, and the plan if the stage reads one."""

    prepare: Callable[[DataFrame, DataFrame | None, Stage[S]], Dataset]

    folder = "exports"
    reads = ("documents", "plan")
    writes = "shards"

    def receipt(self, stage: Stage[S]) -> Receipt | None:
        receipt, manifest = read_receipt(stage.output / RECEIPT), _read_manifest(stage.output)
        return receipt if receipt and manifest and manifest["dataset_version"] == receipt.state else None

    def run(self, stage: Stage[S]) -> Receipt:
        is_plan = "kept" not in stage.input.columns and not stage.input.is_foreign
        plan = read_table(stage.spark, stage.input) if is_plan else None
        encoded = _planned_from(stage.input) if is_plan else stage.input
        stage.recipe.engine.size_shuffles(sum(encoded.sizes.values()))
        dataset = self.prepare(kept_documents(stage.spark, encoded), plan, stage)

        folder = stage.output / dataset.version
        provenance = {
            "recipe": stage.recipe.written.model_dump(mode="json", exclude_unset=True, exclude={"spark"}),
            "libraries": _library_versions(),
            "tables": [table.model_dump() for table in stage.input.lineage()],
        }
        if (manifest := _read_manifest(folder)) is None:
            manifest = {"version": FORMAT_VERSION, "dataset_version": dataset.version, **dataset.write(folder)}
            (folder / MANIFEST).write_json(manifest | provenance)

        totals = {"shards": len(manifest["shards"]), "tokens": manifest["tokens"], "dataset_version": dataset.version}
        receipt = stage.receipt(dataset.version, details={"Export": [totals]})
        (stage.output / RECEIPT).write_json(receipt.model_dump())
        (stage.output / MANIFEST).write_json(_seen_from_above(manifest | provenance))
        return receipt


def _planned_from(plan: Snapshot) -> Snapshot:
    assert plan.receipt is not None and plan.receipt.input is not None
    location = Location.of(plan.receipt.input, plan.location)
    encoded = Snapshot.of(location)
    if encoded is None or encoded.state != plan.receipt.input_state:
        raise UserError(f"{location} has changed since it was mixed. Run stage '{plan.receipt.stage}' again first.")
    return encoded
