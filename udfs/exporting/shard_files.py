"""The files of one shard. Their bytes do not depend on how the rows were batched on their way in."""

import contextlib
import hashlib
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import pyarrow as pa

TRACE_VERSION = 1
_TRACE_ROWS = 2**16


class _Checksummed(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self.file, self.checksum, self.size = file, hashlib.sha256(), 0

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self.file.write(content)
        self.checksum.update(content)
        self.size += memoryview(content).nbytes
        return len(content)


class ShardFiles(contextlib.ExitStack):
    """`create` makes a file by its path in the export. Every file is whole once the `with` block has ended."""

    def __init__(self, create: Callable[[str], AbstractContextManager[Any]], stem: str) -> None:
        super().__init__()
        self.create, self.stem = create, stem
        self.files: dict[str, tuple[str, _Checksummed]] = {}

    def open(self, suffix: str, role: str = "", aside: bool = False) -> io.RawIOBase:
        """A file set `aside` lies in a folder of its own, where a pattern such as `*.bin` does not find it."""
        path = f"loss_mask/{self.stem.rpartition('/')[2]}{suffix}" if aside else f"{self.stem}{suffix}"
        file = _Checksummed(self.enter_context(self.create(path)))
        self.files[f"{role}_" if role else ""] = path, file
        return file

    def parquet(self, suffix: str, role: str, schema: pa.Schema, rows: int) -> Callable[..., None]:
        """Open a Parquet file, and return what appends to it, in groups of so many rows or up to `ends_group`."""
        import pyarrow.parquet as pq

        writer = self.enter_context(pq.ParquetWriter(self.open(suffix, role), schema, compression="zstd"))
        waiting = schema.empty_table()

        def append(table: pa.Table, ends_group: bool = False) -> None:
            nonlocal waiting
            waiting = pa.concat_tables([waiting, table.select(schema.names).cast(schema)])
            while len(waiting) >= (1 if ends_group else rows):
                writer.write_table(waiting[:rows].combine_chunks())
                waiting = waiting[rows:]

        self.callback(append, schema.empty_table(), True)
        return append

    def trace(self, schema: pa.Schema) -> Callable[[pa.Table], None]:
        """The list of what the shard holds. It is Parquet under another name, so that no reader takes it for data."""
        return self.parquet(".trace", "trace", schema.with_metadata({"version": str(TRACE_VERSION)}), _TRACE_ROWS)

    def entry(self) -> dict[str, Any]:
        """The files' part of the shard's entry in the manifest."""
        return {
            f"{prefix}{key}": value
            for prefix, (path, file) in sorted(self.files.items())
            for key, value in (("path", path), ("sha256", file.checksum.hexdigest()), ("bytes", file.size))
        }
