"""Parquet, a few rows at a time."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from udfs.readers.fields import record_of
from udfs.readers.records import InputFile, ReadOptions, Record, damaged
from udfs.readers.streams import open_bytes

_BATCH_ROWS = 128
_BUFFER_BYTES = 2**20


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any] | None]:
    """None stands for a row with a string that is not UTF-8."""
    try:
        rows: list[dict[str, Any] | None] = batch.to_pylist(maps_as_pydicts="lossy")
    except UnicodeDecodeError:
        return (
            [row for index in range(len(batch)) for row in _rows(batch.slice(index, 1))] if len(batch) > 1 else [None]
        )
    return rows


def read_parquet(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    with open_bytes(file) as stream:
        table = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        rows = (row for batch in table.iter_batches(_BATCH_ROWS, use_threads=False) for row in _rows(batch))
        for number, row in enumerate(rows, 1):
            if row is None:
                yield damaged(number, b"", "invalid_encoding", "a string in this row is not UTF-8")
            else:
                yield record_of(number, json.dumps(row, ensure_ascii=False, default=str).encode(), row, options)
