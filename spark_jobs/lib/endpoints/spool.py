"""Passing rows between Spark and the driver through temporary files, so that the driver holds few at a time."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from tokenmill.runtime.stage import Stage

Row = dict[str, Any]
# A row may be a book.
_ROWS_READ, _CHARACTERS_WRITTEN = 16, 2**24


def streamed(rows: DataFrame, stage: Stage[Any]) -> Iterator[Row]:
    import pyarrow.parquet as pq

    folder = stage.scratch_folder()
    rows.write.parquet(folder.for_spark)
    for file, _ in folder.children():
        if file.name.endswith(".parquet") and not file.name.startswith("."):
            with file.open() as stream:
                for batch in pq.ParquetFile(stream, pre_buffer=False).iter_batches(_ROWS_READ):
                    yield from batch.to_pylist()


def spooled(rows: Iterable[Row], fields: str, stage: Stage[Any], rows_per_file: int = 50_000) -> DataFrame:
    """`fields` is a schema such as "id string, text string". One that a row lacks is null."""
    import pyarrow.parquet as pq
    from pyspark.sql.pandas.types import to_arrow_schema

    schema = to_arrow_schema(StructType.fromDDL(fields))  # type: ignore[arg-type]
    folder, remaining = stage.scratch_folder(), iter(rows)
    for number in itertools.count():
        batch, size = [], 0
        for row in itertools.islice(remaining, rows_per_file):
            batch.append(row)
            if (size := size + len(row.get("text") or "")) > _CHARACTERS_WRITTEN:
                break
        if number and not batch:
            break
        with (folder / f"{number:08}.parquet").create() as file:
            pq.write_table(pa.Table.from_pylist(batch, schema), file, compression="zstd")
    return stage.spark.read.schema(fields).parquet(folder.for_spark)
