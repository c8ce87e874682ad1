"""Turning a function of one document into a Spark UDF."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import StructType


def _sparing(function: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    def attempt(*values: Any) -> dict[str, Any]:
        try:
            return function(*values)
        except ValueError as error:
            return {"drop_reason": "processing_failed", "error": f"{type(error).__name__}: {error}"}

    return attempt


def per_document(prepare: Callable[[], Callable[..., dict[str, Any]]], fields: str, *columns: str) -> Column:
    """A struct column of `fields`, such as "lang string, score double".

    `prepare` runs once in each task. The function it returns gets the values of `columns`, and returns the
    fields that are not null. Only those columns cross into Python, and only those fields come back.

    If `fields` has an `error`, a ValueError costs only its document. Any other exception is no fault of the text's,
    and must not be committed as one.
    """
    from pyspark.sql.pandas.types import to_arrow_type

    result = StructType.fromDDL(fields)
    arrow_type = to_arrow_type(result)

    def over_batches(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        function = _sparing(prepare()) if "error" in arrow_type.names else prepare()
        for batch in batches:
            yield pa.array(list(map(function, *(column.to_pylist() for column in batch.flatten()))), arrow_type)

    # Spark may copy a deterministic call into a filter, and so run it twice.
    udf = F.arrow_udf(over_batches, result).asNondeterministic()  # type: ignore[attr-defined]
    return udf(F.struct(*columns))  # type: ignore[no-any-return]
