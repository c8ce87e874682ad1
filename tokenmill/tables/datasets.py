"""A table's rows in Arrow, without a JVM.

Arrow's threads let go of a scan's files after its last row is out. One that needs Python for that, while Python is
exiting, aborts the process. delta-rs's own file system is a Python object, so Arrow's is used wherever it has one.
"""

from __future__ import annotations

import atexit
import time
import weakref
from typing import TYPE_CHECKING

from pyarrow import fs

from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

_LONGEST_WAIT_SECONDS = 2
# By their `id`. A scan holds its file system until its last thread is done.
_in_python: weakref.WeakValueDictionary[int, fs.FileSystemHandler] = weakref.WeakValueDictionary()


@atexit.register
def _wait_for_scans() -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while _in_python and time.monotonic() < deadline:
        time.sleep(0.01)


def _files_under(folder: Location) -> fs.FileSystem:
    filesystem, path = folder.resolve()
    if isinstance(filesystem, fs.FileSystem):
        return fs.SubTreeFileSystem(path, filesystem)
    # Arrow cannot reach HDFS without a JVM.
    from deltalake.fs import DeltaStorageHandler

    handler = DeltaStorageHandler(folder.uri)
    _in_python[id(handler)] = handler
    return fs.PyFileSystem(handler)


def dataset_of(table: Snapshot) -> Dataset:
    """Others' tables may have deletion vectors, column mapping or files elsewhere, which need `delta.scan`."""
    return table.delta.to_pyarrow_dataset(filesystem=_files_under(table.location))
