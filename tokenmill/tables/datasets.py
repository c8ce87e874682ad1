"""A table's rows in Arrow, without a JVM."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyarrow import fs

from tokenmill.tables.snapshots import Snapshot

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset


def dataset_of(table: Snapshot) -> Dataset:
    """Through delta-rs, Arrow's threads hold Python objects, and can abort a process as it exits."""
    is_plain = table.location.is_local and not table.is_foreign
    disk = fs.SubTreeFileSystem(table.location.uri, fs.LocalFileSystem()) if is_plain else None
    return table.delta.to_pyarrow_dataset(filesystem=disk)
