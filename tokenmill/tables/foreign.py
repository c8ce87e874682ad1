"""Giving the rows of someone else's Delta table what ours need: ids, and column names that can be stored."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from tokenmill.tables.columns import COLUMNS
from tokenmill.tables.mapping import Parts, column_mapping, storable_names
from tokenmill.tables.snapshots import Snapshot


def _as_stored(kind: DataType, parts: Parts) -> DataType:
    """The type by which Spark finds each field in a data file."""
    if not parts:
        return kind
    if isinstance(kind, ArrayType):
        return ArrayType(_as_stored(kind.elementType, parts[0][2]))
    if isinstance(kind, MapType):
        return MapType(_as_stored(kind.keyType, parts[0][2]), _as_stored(kind.valueType, parts[1][2]))
    assert isinstance(kind, StructType)
    stored = StructType()
    for field, (_, key, inner) in zip(kind, parts, strict=True):
        stored.add(
            str(key), _as_stored(field.dataType, inner), True, {"parquet.field.id": key} if type(key) is int else {}
        )
    return stored


def _storable(kind: DataType) -> DataType:
    if isinstance(kind, ArrayType):
        return ArrayType(_storable(kind.elementType))
    if isinstance(kind, MapType):
        return MapType(_storable(kind.keyType), _storable(kind.valueType))
    if isinstance(kind, StructType):
        names = storable_names(kind.names)
        return StructType(
            [StructField(name, _storable(field.dataType)) for name, field in zip(names, kind, strict=True)]
        )
    return kind


def _placed(rows: DataFrame, names: list[str]) -> DataFrame:
    """The columns under these names, and in `place` what Spark knows of each row's file."""
    return rows.select("*", rows.metadataColumn("_metadata")).toDF(*names, "place")


def _from_files(table: DataFrame, snapshot: Snapshot, names: list[str], partitions: list[str]) -> DataFrame:
    """As `_placed`, but read as plain Parquet. Folders may have any names, so partition values come from the table."""
    stored = _as_stored(table.schema, column_mapping(snapshot.delta))
    assert isinstance(stored, StructType)
    data = {name: field for name, field in zip(names, stored, strict=True) if name not in partitions}
    reader = table.sparkSession.read.schema(StructType(list(data.values())))
    files = reader.options(recursiveFileLookup="true", __globPaths__="false").parquet(*table.inputFiles())
    rows, path = _placed(files, list(data)), F.col("place.file_path").alias("path")
    if not partitions:
        return rows
    values = _placed(table, names).select(path, *partitions).distinct()
    return rows.select("*", path).join(F.broadcast(values), "path", "left")


def in_our_terms(table: DataFrame, snapshot: Snapshot) -> DataFrame:
    """All columns under storable names. Without an `id`, a row is named by its place, which no renaming changes."""
    # Numbered for the while, so that no name needs quoting or clashes with one of ours.
    names = [f"column_{number}" for number in range(len(table.columns))]
    columns = [
        F.col(name).cast(_storable(field.dataType)).alias(storable)
        for name, field, storable in zip(names, table.schema, storable_names(table.columns, COLUMNS), strict=True)
    ]
    if "id" in map(str.lower, table.columns):
        return table.toDF(*names).select(*columns)
    partitions = [names[table.columns.index(name)] for name in snapshot.delta.metadata().partition_columns]
    rows = _placed(table, names)
    # Delta tells a row's number wherever rows can be deleted in place. Elsewhere the files hold just the table's rows.
    if "row_index" not in rows.select("place.*").columns:
        rows = _from_files(table, snapshot, names, partitions)
    place = F.concat_ws(":", "place.file_name", "place.row_index", *(F.col(name).cast("string") for name in partitions))
    return rows.select(*columns, F.md5(place).alias("id"))
