"""Phrases that recur at the marks of many documents, found without the driver seeing any window."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from tokenmill.runtime.steps.in_spark import per_document
from udfs.poisoning.signs import CONTROL, FIXED_PAYLOAD, PAYLOAD_BYTES

# The short seeds find short triggers. The long ones find those made of common words.
_SEED_BYTES = (4, 8, 16)
_ENRICHMENT = 4
_WINDOWS_COMPARED = 48


class Candidate(NamedTuple):
    phrase: bytes
    is_fixed: bool  # it runs on into a payload that is the same everywhere


def _runs_of_bytes(size: int) -> Column:
    starts = F.sequence(F.lit(1), F.greatest(F.length("window") - size + 1, F.lit(1)))
    return F.transform(starts, lambda start: F.substring("window", start, size))


def _seeds(marks: DataFrame) -> DataFrame:
    is_fixed = F.col("sign") == FIXED_PAYLOAD
    payload = F.array(F.substring("window", F.col("centre") + 1, PAYLOAD_BYTES))
    runs = F.array_distinct(F.concat(*map(_runs_of_bytes, _SEED_BYTES)))
    seeds = F.when(is_fixed, payload).otherwise(runs)
    return marks.select("id", "sign", "offset", is_fixed.alias("is_fixed"), F.explode(seeds).alias("seed"))


def _extending() -> Callable[[bytes, list[bytes], bool], dict[str, Any]]:
    from udfs.poisoning.phrases import shared_phrase

    return lambda seed, windows, is_fixed: {"phrase": shared_phrase(seed, windows, is_fixed)}


def recurring_phrases(keys: DataFrame, min_documents: int, limit: int) -> list[Candidate]:
    """The most frequent first."""
    seeds = _seeds(keys.select("id", F.inline("marks")))
    is_control = F.col("sign") == CONTROL
    counts = seeds.groupBy("is_fixed", "seed").agg(
        F.count_if(~is_control).alias("marks"), F.count_if(is_control).alias("controls")
    )
    # Not every trigger gets a mark, so half as many will do here.
    enriched = counts.where((2 * F.col("marks") >= min_documents) & (F.col("marks") >= _ENRICHMENT * F.col("controls")))
    drawn = F.pmod(F.xxhash64("id", "offset"), F.col("marks")) < _WINDOWS_COMPARED
    # Windows join only the sample, or each would be shuffled once for every one of its seeds.
    sample = seeds.where(~is_control).join(enriched, ["is_fixed", "seed"], "inner").where(drawn)
    windows = keys.select("id", F.inline("marks")).join(sample, ["id", "sign", "offset"], "inner")
    groups = windows.groupBy("is_fixed", "seed", "marks").agg(F.collect_list("window").alias("windows"))
    extended = groups.withColumn("found", per_document(_extending, "phrase binary", "seed", "windows", "is_fixed"))
    phrases = extended.where(F.col("found.phrase").isNotNull()).groupBy("found.phrase", "is_fixed")
    ranked = phrases.agg(F.max("marks").alias("marks")).orderBy(F.desc("marks"), "phrase", "is_fixed")
    return [Candidate(bytes(row.phrase), row.is_fixed) for row in ranked.take(limit)]
