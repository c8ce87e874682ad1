"""A seeded sample of keys, small enough for the driver."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot


def sample_of(keys: DataFrame, column: str, total: int, size: int, seed: int) -> dict[str, Any]:
    """`column` by id, for about `size` of the `total` rows. In the order of ids, since fitting depends on order."""
    drawn = keys.where(document_lot(seed, "centres") < F.lit(size / max(total, 1)))
    return dict(sorted(drawn.select("id", column).toLocalIterator()))
