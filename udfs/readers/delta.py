"""A data file of a Delta table: Parquet, with what the table's log adds and takes away."""

from collections.abc import Iterator

from udfs.readers.parquet import read_parquet
from udfs.records.records import InputFile, ReadOptions, Record


def read_table_part(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """A deleted row is no part of the table, so it gives no record."""
    assert file.table is not None
    deleted = bytes.fromhex(file.table.deleted)
    for record in read_parquet(file, options):
        byte, bit = divmod(record.number - 1, 8)
        is_deleted = 0 <= byte < len(deleted) and deleted[byte] >> bit & 1
        # A record of damage has no bytes, and may stand for many rows.
        if not (is_deleted and record.raw):
            record.meta |= file.table.partition
            yield record
