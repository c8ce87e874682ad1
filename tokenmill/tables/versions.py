"""Telling the versions of any Delta table apart by what they hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa

from tokenmill.storage.digests import digest
from tokenmill.tables.mapping import column_mapping

if TYPE_CHECKING:
    from deltalake import DeltaTable


def _vectors(files: pa.Table) -> dict[str, tuple[str, int]]:
    """Where each file's deletion vector is. None is ever written over, so its place stands for its content."""
    if "deletion_vector" not in files.column_names:
        return {}
    pairs = zip(files["path"].to_pylist(), files["deletion_vector"].to_pylist(), strict=True)
    return {path: (vector["pathOrInlineDv"], vector["offset"] or 0) for path, vector in pairs if vector}


def has_deleted_rows(delta: DeltaTable) -> bool:
    """Whether its data files hold rows that the table does not."""
    return bool(_vectors(pa.table(delta.get_add_actions())))


def rows_digest(delta: DeltaTable) -> str:
    """A hash that changes whenever the rows do, from the log alone. Switching a feature on does not change it."""
    files = pa.table(delta.get_add_actions())
    return digest(sorted(files["path"].to_pylist()), *filter(None, [_vectors(files), column_mapping(delta)]))
