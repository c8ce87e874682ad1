"""Damaged records: each is a dropped row with an `error`, and too many of them stop the stage."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.errors import UserError
from tokenmill.recipe.settings import ALWAYS_TOLERATED, DEFAULT_ERROR_RATE
from tokenmill.tables.receipts import Receipt

_FILES_IN_MESSAGE, _FILES_IN_RECEIPT = 20, 100_000
_ERROR_CHARS = 500


def _damaged_files(damaged: DataFrame, limit: int) -> list[dict[str, Any]]:
    """The worst first."""
    file = F.regexp_replace(F.coalesce("origin", "id"), r"#\d+$", "").alias("file")
    error = F.min(F.substring("error", 1, _ERROR_CHARS)).alias("error")
    files = damaged.groupBy("source", file).agg(F.count("*").alias("records"), error)
    return [row.asDict() for row in files.orderBy(F.desc("records"), "source", "file").take(limit)]


def review_damage(table: DataFrame, receipt: Receipt, max_error_rate: float | None) -> None:
    """The budget is each source's own, so that a large, sound source cannot hide a small, broken one."""
    records, errors = receipt.by_source("kept", "dropped"), receipt.by_source("damaged")
    damaged = table.where(F.col("error").isNotNull())
    for source, count in errors.items():
        usual = max(DEFAULT_ERROR_RATE * records[source], ALWAYS_TOLERATED)
        if count > (usual if max_error_rate is None else max_error_rate * records[source]):
            files = _damaged_files(damaged.where(F.col("source").eqNullSafe(F.lit(source))), _FILES_IN_MESSAGE)
            raise UserError(
                f"{count:,} of the {records[source]:,} records of source '{source}' are damaged, which is above "
                "`max_error_rate`. Mend them, or raise it to go on without them."
                + "".join("\n  {file}: {records:,} damaged; {error}".format(**file) for file in files)
            )
    if errors:
        receipt.details["Damaged files"] = _damaged_files(damaged, _FILES_IN_RECEIPT)
        receipt.warnings.append(f"Damaged records: {errors.total():,}. Their rows say why, in `error`.")
