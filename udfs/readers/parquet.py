"""Parquet, a few rows at a time."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from udfs.records.decompression import DecompressionBombError, unpacked_limit
from udfs.records.fields import distinct_names, record_of
from udfs.records.records import InputFile, ReadOptions, Record, damaged, too_large
from udfs.records.streams import open_for_seeking

_FIRST_ROWS, _BATCH_ROWS, _BATCH_BYTES = 8, 256, 2**22
_BUFFER_BYTES = 2**20
# A corrupt size can make Arrow ask for any amount of memory, and its error for that is among these.
_DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError)


def _with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The same nesting, with keys that JSON can hold."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind if kind.extension_name == "arrow.uuid" else _with_leaves(kind.storage_type, change)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_leaves(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        key, item = _with_leaves(kind.key_type, change), _with_leaves(kind.item_type, change)
        if key.num_fields or pa.types.is_binary(key) or pa.types.is_large_binary(key):
            return pa.list_(pa.struct([("key", key), ("value", item)]))
        return pa.map_(pa.string(), item)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        item = _with_leaves(kind.value_type, change)
        return kind if item == kind.value_type else pa.large_list(item)
    if pa.types.is_dictionary(kind):
        return _with_leaves(kind.value_type, change)
    return change(kind)


def _in_utc(kind: pa.DataType) -> pa.DataType:
    """Other zones need a database, which differs between machines."""
    return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) and kind.tz else kind


def _as_text(kind: pa.DataType) -> pa.DataType:
    """Python's times hold neither nanoseconds nor the year 10000, and JSON has no times or decimals."""
    return pa.string() if pa.types.is_temporal(kind) or pa.types.is_decimal(kind) else kind


def _converter(kind: pa.DataType) -> Callable[[pa.Array], list[Any]]:
    utc = _with_leaves(kind, _in_utc)
    plain = _with_leaves(utc, _as_text)
    casts = [] if plain == kind else [utc, plain]
    maps = "lossy" if "map<" in str(plain) else None

    def convert(column: pa.Array) -> list[Any]:
        for target in casts:
            column = column.cast(target)
        return list(column.to_pylist(maps_as_pydicts=maps))

    return convert


def _raw(values: tuple[Any, ...]) -> bytes:
    """A row has no bytes of its own in the file. `ascii`, unlike `repr`, is the same in every Python."""
    return b"\t".join(
        [
            value if type(value) is bytes else (value if type(value) is str else ascii(value)).encode()
            for value in values
        ]
    )


class _Table:
    def __init__(self, file: pq.ParquetFile, stored_bytes: int, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.names = distinct_names(file.schema_arrow.names)
        self.converters = [_converter(field.type) for field in file.schema_arrow]
        self.limit, self.unpacked = unpacked_limit(stored_bytes), 0

    def _batch_records(self, batch: pa.RecordBatch, first: int) -> Iterator[Record]:
        """A batch that does not convert is halved, down to the rows at fault."""
        fault = None
        if batch.nbytes > self.options.max_record_bytes:
            fault = too_large(first, b"", self.options)
        else:
            try:
                columns = [convert(column) for convert, column in zip(self.converters, batch.columns, strict=True)]
            except UnicodeDecodeError:
                fault = damaged(first, b"", "invalid_encoding", "a string in this row is not UTF-8")
        if fault is None:
            for number, values in enumerate(zip(*columns, strict=True), first):
                yield record_of(number, _raw(values), dict(zip(self.names, values, strict=True)), self.options)
        elif (half := len(batch) // 2) == 0:
            yield fault
        else:
            yield from self._batch_records(batch.slice(0, half), first)
            yield from self._batch_records(batch.slice(half), first + half)

    def _batches(self, index: int) -> Iterator[pa.RecordBatch]:
        """Their size follows that of the rows read. The footer's sizes are before dictionaries are expanded, and to ask
        for a corrupt column's ends the process."""
        group = self.file.metadata.row_group(index)
        if group.total_byte_size > self.limit:
            raise DecompressionBombError(self.limit)
        most = max(1, min(_BATCH_ROWS, _BATCH_BYTES * group.num_rows // (group.total_byte_size or 1)))
        for batch in self.file.iter_batches(min(most, _FIRST_ROWS), [index], use_threads=False):
            batch.validate()
            self.unpacked += (size := batch.get_total_buffer_size())
            if self.unpacked > self.limit:
                raise DecompressionBombError(self.limit)
            self.file.reader.set_batch_size(max(1, min(most, 4 * len(batch), _BATCH_BYTES * len(batch) // (size or 1))))
            yield batch

    def group_records(self, index: int, first: int) -> Iterator[Record]:
        number, end = first, first + self.file.metadata.row_group(index).num_rows
        try:
            for batch in self._batches(index):
                yield from self._batch_records(batch, number)
                number += len(batch)
        except DecompressionBombError:
            raise
        except _DAMAGE:
            pass  # Arrow's words differ between its versions
        if number < end:
            error = f"row group {index + 1} is corrupt, which costs rows {number:,} to {end - 1:,}"
            yield damaged(number, b"", "invalid_parquet", error)


def read_parquet(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    with open_for_seeking(file) as stream:
        if not (start := stream.read(4)):
            return
        size = stream.seek(0, io.SEEK_END)
        stream.seek(max(0, size - 4))
        if start == b"PAR1" and stream.read(4) != start:
            raise EOFError("the footer is missing, without which Parquet cannot be read")
        try:
            opened = pq.ParquetFile(
                stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            table = _Table(opened, size, options)
        except _DAMAGE:
            fault = "the footer is corrupt" if start == b"PAR1" else "the file is not Parquet, or it is encrypted"
            yield damaged(0, b"", "invalid_parquet", fault)
            return
        first = 1
        for index in range(opened.num_row_groups):
            yield from table.group_records(index, first)
            first += max(0, opened.metadata.row_group(index).num_rows)
