"""A data file of a Delta table: Parquet, with what the table's log adds and takes away."""

import json
from collections.abc import Iterator

import pyarrow.parquet as pq

from udfs.readers.fields import record_of
from udfs.readers.parquet import _rows
from udfs.readers.records import InputFile, ReadOptions, Record, damaged
from udfs.readers.streams import open_bytes


def read_table_part(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """A deleted row is no part of the table, so it gives no record."""
    assert file.table is not None
    deleted = bytes.fromhex(file.table.deleted)
    with open_bytes(file) as stream:
        batches = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False).iter_batches(128, use_threads=False)
        for index, row in enumerate(row for batch in batches for row in _rows(batch)):
            if index < 8 * len(deleted) and deleted[index // 8] >> index % 8 & 1:
                continue
            if row is None:
                yield damaged(index + 1, b"", "invalid_encoding", "a string in this row is not UTF-8")
            else:
                raw = json.dumps(row, ensure_ascii=False, default=str).encode()
                yield record_of(index + 1, raw, dict.fromkeys(file.table.columns) | row | file.table.partition, options)
