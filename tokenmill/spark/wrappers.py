"""Turning a function of one document into a Spark UDF."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

# Gives each text a score, or None if it has nothing to judge.
Scorer = Callable[[list[str]], Sequence[float | None]]


def _sparing(function: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    def attempt(*values: Any) -> dict[str, Any]:
        try:
            return function(*values)
        except ValueError as error:
            return {"drop_reason": "processing_failed", "error": f"{type(error).__name__}: {error}"}

    return attempt


def per_document(prepare: Callable[[], Callable[..., dict[str, Any]]], fields: str, *columns: str | Column) -> Column:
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


def score_by_language(scorer_for: Callable[[str], Scorer | None]) -> Column:
    """A pandas UDF of `text` and `lang`, null where `scorer_for` has no scorer. That must cache what it loads.

    It is not an iterator UDF: Spark gives each of those a worker of its own and sends it the text again, whereas
    all the plain ones of a projection share both.
    """
    import pandas as pd

    def score(texts: pd.Series, languages: pd.Series) -> pd.Series:
        scores = pd.Series(float("nan"), texts.index)
        for language, same in texts.groupby(languages):
            if scorer := scorer_for(language):
                scores[same.index] = pd.array(scorer(same.tolist()), "float64")
        return scores

    udf = F.pandas_udf(score, "double").asNondeterministic()  # type: ignore[attr-defined]
    return udf("text", "lang")  # type: ignore[no-any-return]
