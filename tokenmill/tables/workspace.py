"""The file at the top of a workspace, which gives its format version and the order of its stages."""

from __future__ import annotations

import logging
from typing import Any

from pydantic import BaseModel

from tokenmill.errors import UserError, suggestion
from tokenmill.storage.location import Location
from tokenmill.tables.edits import require_unedited
from tokenmill.tables.receipts import (
    EXPORT_RECEIPT,
    FORMAT_VERSION,
    MODEL_RECEIPT,
    Receipt,
    read_receipt,
    require_known_format,
)
from tokenmill.tables.snapshots import Snapshot

log = logging.getLogger(__name__)

INDEX = "workspace.json"


class IndexEntry(BaseModel):
    name: str
    job: str
    path: str
    input: str | None = None  # the stage whose table it reads
    is_repeatable: bool = False  # whether it can make its text again
    sole_copy_of: list[str] = []  # the sources whose text it may be unable to make again


def _read_index(workspace: Location) -> dict[str, Any] | None:
    if not (workspace / INDEX).exists():
        return None
    index: dict[str, Any] = (workspace / INDEX).read_json()
    require_known_format(index["format_version"], workspace)
    return index


def write_index(workspace: Location, stages: list[IndexEntry]) -> None:
    index = {"format_version": FORMAT_VERSION, "stages": [stage.model_dump() for stage in stages]}
    # A job run on two tables of the user's has no workspace around its output.
    if stages and _read_index(workspace) != index:
        try:
            (workspace / INDEX).write_json(index)
        except OSError as error:
            raise UserError(f"Cannot write to {workspace}: {error}") from error


def stage_entries(workspace: Location) -> list[IndexEntry]:
    """The stages of the recipe last run here, in order."""
    if (index := _read_index(workspace)) is None:
        raise UserError(f"{workspace} is not a workspace: it has no {INDEX}.")
    return [IndexEntry.model_validate(stage) for stage in index["stages"]]


def stage_outputs(workspace: Location) -> dict[str, Location]:
    return {entry.name: workspace / entry.path for entry in stage_entries(workspace)}


def receipt_at(output: Location) -> Receipt | None:
    """That of a finished table, model or export."""
    table = Snapshot.of(output)
    return table.receipt if table else read_receipt(output / MODEL_RECEIPT) or read_receipt(output / EXPORT_RECEIPT)


def _finished_documents(output: Location | None) -> Snapshot | None:
    table = Snapshot.of(output) if output else None
    try:
        if table:
            require_unedited(table)
    except UserError as error:
        log.warning("%s", error)
    return table if table and table.receipt and table.receipt.tallies else None


def document_tables(workspace: Location) -> dict[str, Snapshot]:
    """The finished tables of documents, by stage."""
    return {stage: table for stage, path in stage_outputs(workspace).items() if (table := _finished_documents(path))}


def document_table(workspace: Location, stage: str) -> Snapshot:
    if table := _finished_documents(stage_outputs(workspace).get(stage)):
        return table
    others = suggestion(stage, document_tables(workspace))
    raise UserError(f"No stage '{stage}' has a finished table of documents in {workspace}. {others}")
