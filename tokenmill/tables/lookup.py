"""Joining a narrow table to documents without moving them.

A shuffle join would move the text, and a broadcast would pass every decision through the driver.
Here each task reads the rows of its own shard from storage, and only ids cross into Python.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from tokenmill.storage.location import Location


@dataclass(frozen=True)
class ShardLookup:
    """Rows with `id` and `shard`, at most one for each document, stored in a folder for each shard."""

    folder: Location
    schema: StructType

    @classmethod
    def store(cls, rows: DataFrame, folder: Location) -> ShardLookup:
        rows.write.partitionBy("shard").parquet(folder.for_spark)
        return cls(folder, rows.schema.toNullable())

    def rows(self, like: DataFrame) -> DataFrame:
        return like.sparkSession.read.schema(self.schema).parquet(self.folder.for_spark)

    def found(self) -> Column:
        """A struct of the other columns, for the document in this row. Its fields are null if it has none."""
        from pyspark.sql.pandas.types import to_arrow_schema

        values = StructType([field for field in self.schema if field.name not in ("id", "shard")])
        stored = to_arrow_schema(StructType([self.schema["id"], *values]))
        folder = self.folder

        def look_up(batches: Iterator[tuple[pa.Array, pa.Array]]) -> Iterator[pa.Array]:
            import pyarrow.compute as pc

            numbers: list[int] = []
            table = stored.empty_table()
            for shards, ids in batches:
                if (present := sorted(pc.unique(shards).to_pylist())) != numbers:
                    numbers, table = present, _read(folder, present, stored)
                yield table.drop_columns("id").take(pc.index_in(ids, table["id"])).to_struct_array().combine_chunks()

        return F.arrow_udf(look_up, values)("shard", "id")  # type: ignore[no-any-return, attr-defined]


def _read(folder: Location, shards: list[int], schema: pa.Schema) -> pa.Table:
    import pyarrow.parquet as pq

    files = [file for number in shards for file, _ in (folder / f"shard={number}").children()]
    parts = [
        pq.ParquetFile(file.open()).read(schema.names, use_threads=False).cast(schema)
        for file in files
        if file.name.endswith(".parquet") and not file.name.startswith(".")
    ]
    return pa.concat_tables([schema.empty_table(), *parts]).combine_chunks()
