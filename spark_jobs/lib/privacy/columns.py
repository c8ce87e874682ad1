"""Handing every column that could hold a value to the masker as a string, and taking it back."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType, StructField

from tokenmill.tables.documents import COLUMNS
from udfs.chat.turns import TURNS_TYPE

_FROM_THE_USER = ("id", "source_id", "origin", "url", "meta")


def _maskable(documents: DataFrame) -> list[StructField]:
    def may_hold_values(field: StructField) -> bool:
        spelt = field.dataType.simpleString()
        if field.name in COLUMNS or field.name == "pii_counts" or spelt == TURNS_TYPE:
            return field.name in _FROM_THE_USER
        return "string" in spelt or "bigint" in spelt

    return list(filter(may_hold_values, documents.schema))


def _column(field: StructField) -> Column:
    return F.col(f"`{field.name.replace('`', '``')}`")


def other_columns(documents: DataFrame) -> Column:
    """A map from their names. What is not a string is JSON, in an array of one."""
    pairs = []
    for field in _maskable(documents):
        spelt = _column(field) if isinstance(field.dataType, StringType) else F.to_json(F.array(_column(field)))
        pairs += [F.lit(field.name), F.make_valid_utf8(spelt)]
    return F.create_map(*pairs)


def with_masked_columns(rows: DataFrame, documents: DataFrame, masked: Column) -> DataFrame:
    """A number has no room for a mask, so a masked one becomes null."""
    columns = {}
    for field in _maskable(documents):
        value = spelt = F.try_element_at(masked, F.lit(field.name))
        if not isinstance(field.dataType, StringType):
            value = F.get(F.from_json(spelt, ArrayType(field.dataType)), 0)
        columns[field.name] = F.when(spelt.isNull(), _column(field)).otherwise(value)
    return rows.withColumns(columns)
