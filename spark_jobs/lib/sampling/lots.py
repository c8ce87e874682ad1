"""Randomness as a hash of the seed and a row's values, so that no partitioning and no retry changes a draw."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def lot(seed: int, *values: Column | str) -> Column:
    """A number from 0 up to 1 that the seed and the values decide."""
    return F.shiftrightunsigned(F.xxhash64(F.lit(seed).cast("bigint"), *values), 11) / 2.0**53


def document_lot(seed: int, purpose: str) -> Column:
    """Each purpose draws its own lot for a document. It is moved off 0 by its last bit, so that it has a logarithm."""
    return (F.floor(lot(seed, F.lit(purpose), "id") * 2.0**52) + 0.5) / 2.0**52
