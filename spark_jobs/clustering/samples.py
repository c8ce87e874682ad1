"""A seeded sample of keys, small enough for the driver."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.scoring.samples import lot
from tokenmill import Stage


def sample_of(keys: DataFrame, total: int, size: int, stage: Stage[Any]) -> DataFrame:
    """About `size` of the `total` rows. A threshold on each row's lot needs no sort."""
    return keys.where(lot(stage.seed, "centres") < F.lit(size / max(total, 1)))


def in_id_order(sample: DataFrame, column: str) -> dict[str, Any]:
    """Fitting depends on the order of its examples, and Spark's order depends on the files."""
    return dict(sorted((id, value) for id, value in sample.select("id", column).toLocalIterator()))
