"""A workspace for notebooks: its counts, tables and manifests as pandas frames, read without Spark."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tokenmill.errors import UserError, suggestion
from tokenmill.exports.manifests import Manifest
from tokenmill.inspection.run import Run
from tokenmill.inspection.samples import draw
from tokenmill.storage.location import Location
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import Snapshot
from tokenmill.tables.workspace import document_table, receipt_at, stage_outputs

if TYPE_CHECKING:
    import pandas as pd


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows)


class Workspace:
    """Every call reads what is there now, so one object serves across runs."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._location = Location.of(path)
        stage_outputs(self._location)

    def __repr__(self) -> str:
        return f"Workspace({self._location.uri!r})"

    def _output(self, stage: str) -> Location:
        if stage not in (outputs := stage_outputs(self._location)):
            raise UserError(f"{self._location} has no stage '{stage}'. {suggestion(stage, outputs)}")
        return outputs[stage]

    def _receipt(self, stage: str) -> Receipt:
        if not (receipt := receipt_at(self._output(stage))):
            raise UserError(f"Stage '{stage}' is unfinished.")
        return receipt

    def _table(self, stage: str, version: int | None = None) -> Snapshot:
        from deltalake.exceptions import DeltaError

        try:
            table = Snapshot.of(self._output(stage), version)
        except DeltaError as error:
            raise UserError(f"Cannot open version {version} of '{stage}': {error}") from error
        if table is None:
            raise UserError(f"Stage '{stage}' has no table.")
        return table

    def stages(self) -> pd.DataFrame:
        """A row for each stage, with its job, state, seconds, and documents and bytes in and out."""
        return _frame(Run.of(self._location).stages()).convert_dtypes()

    def funnel(self) -> pd.DataFrame:
        """Documents and bytes in and out, by stage, source and language."""
        return _frame(Run.of(self._location).funnel())

    def rules(self) -> pd.DataFrame:
        """The documents that each rule dropped, flagged or changed."""
        return _frame(Run.of(self._location).rules())

    def settings(self, stage: str) -> dict[str, Any]:
        return self._receipt(stage).settings

    def details(self, stage: str) -> dict[str, pd.DataFrame]:
        """The small tables that the stage printed, by title."""
        return {title: _frame(rows) for title, rows in self._receipt(stage).details.items()}

    def sample(self, stage: str, count: int = 5, *, reason: str | None = None, seed: int = 0) -> pd.DataFrame:
        """Documents with their text: those that one rule dropped or flagged, or else those that were kept."""
        table = document_table(self._location, stage)
        return _frame(draw(table, count, kept=None if reason else True, reasons=[reason] if reason else [], seed=seed))

    def table(
        self, stage: str, columns: Sequence[str], *, share: float = 1, version: int | None = None
    ) -> pd.DataFrame:
        """Some columns of all rows, kept and dropped. `share` takes the same documents from every table."""
        import pyarrow.compute as pc

        if not 0 < share <= 1:
            raise UserError("`share` is above 0 and at most 1.")
        table, columns = self._table(stage, version), [columns] if isinstance(columns, str) else list(columns)
        for column in set(columns) - table.columns:
            raise UserError(f"'{stage}' has no column `{column}`. {suggestion(column, table.columns)}")
        # Ids are hashes in hexadecimal, so the lowest are a fair sample.
        chosen = pc.field("id") < f"{int(share * 2**64):016x}" if share < 1 else None
        try:
            return dataset_of(table).to_table(columns, chosen).to_pandas()
        except FileNotFoundError:
            raise UserError(f"The files of version {table.version} of '{stage}' are gone, as after `gc`.") from None

    def versions(self, stage: str) -> pd.DataFrame:
        """The finished versions of a stage's table that time travel can reach, oldest first."""
        rows = []
        for commit in sorted(self._table(stage).delta.history(), key=lambda commit: commit["version"]):
            table = self._table(stage, commit["version"])
            if table.receipt and all(file.location.exists() for file in table.files):
                counts = {name: table.receipt.total("documents", name) for name in ("kept", "dropped")}
                rows.append({"version": table.version, "time": commit["timestamp"], **counts})
                rows[-1]["settings"] = table.receipt.settings
        return _frame(rows).astype({"time": "datetime64[ms]"} if rows else {})

    def manifest(self, stage: str = "export") -> dict[str, Any]:
        if not (manifest := Manifest.read(self._output(stage))):
            raise UserError(f"Stage '{stage}' has no finished export.")
        return manifest.content
