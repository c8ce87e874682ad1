"""A SQL condition on one document: checked without Spark, and evaluated by it."""

import contextlib
from collections.abc import Iterator

from pyspark.errors import PySparkException

from tokenmill import UserError


def columns_in(condition: str) -> set[str]:
    """Raises ValueError for what is not SQL, looks beyond its own row, or gives another answer each time."""
    import sqlglot
    from sqlglot import exp

    try:
        trees = sqlglot.parse(condition, dialect="spark")
    except sqlglot.errors.SqlglotError as error:
        raise ValueError(f"it is not a SQL condition: {str(error).splitlines()[0]}") from None
    if len(trees) != 1 or not isinstance(tree := trees[0], exp.Condition | exp.Escape):
        raise ValueError("it must be one SQL condition, such as perplexity < 500")
    if found := tree.find(exp.Query, exp.Window, exp.Avg, exp.Count, exp.Max, exp.Median, exp.Min, exp.Sum):
        raise ValueError(f"{found.sql('spark')} looks at other documents; `top` and `bucket_scores` do that")
    if found := tree.find(exp.Rand, exp.Randn, exp.Uuid, exp.CurrentDate, exp.CurrentTimestamp):
        raise ValueError(f"{found.sql('spark')} would differ from run to run; for a sample, hash the `id`")
    return {column.parts[0].name for column in tree.find_all(exp.Column)}


@contextlib.contextmanager
def blaming_condition() -> Iterator[None]:
    """SQL's classes of error 22 and 42 are faults of the data and of the query. Any other is not the user's."""
    try:
        yield
    except PySparkException as error:
        if not (error.getSqlState() or "").startswith(("22", "42")):
            raise
        raise UserError(f"where: {str(error).splitlines()[0].partition(' SQLSTATE')[0]}") from error
