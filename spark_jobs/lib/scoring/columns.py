"""Columns that a setting names: one of the table's, or `meta.FIELD` for a field of the record as it was read."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from tokenmill import UserError
from tokenmill.tables.documents import column_named

_META = "meta."


def table_columns(names: Iterable[str]) -> set[str]:
    return {"meta" if name.startswith(_META) else name for name in names}


def named(name: str) -> Column:
    if not name.startswith(_META):
        return column_named(name)
    return F.get_json_object("meta", "$" + "".join(f"['{key}']" for key in name.split(".")[1:]))


def number(name: str, documents: DataFrame) -> Column:
    """As a double. NaN is null, since Spark would rank it above every number."""
    if not name.startswith(_META) and not isinstance(documents.schema[name].dataType, NumericType):
        raise UserError(f"`{name}` is not a column of numbers.")
    return F.nanvl(named(name).try_cast("double"), F.lit(None).cast("double"))
