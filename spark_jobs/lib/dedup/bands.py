"""From signatures to survivors: bands find candidates, and the whole signature verifies them."""

import functools
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.dedup.earlier import is_earlier
from spark_jobs.lib.dedup.survivors import best_of_equals
from tokenmill import Stage

_AUTO_HASHES = 128
_AUTO_RECALL = 0.9


def candidate_rate(similarity: float, bands: int, rows: int) -> float:
    """The chance that two documents of this Jaccard similarity share a band."""
    return 1 - (1 - similarity**rows) ** bands


def choose_bands(threshold: float) -> tuple[int, int]:
    """The longest bands, and so the fewest false candidates, that find nine in ten pairs right at the threshold."""
    shapes = [(_AUTO_HASHES // rows, rows) for rows in range(1, _AUTO_HASHES + 1)]
    return [shapes[0], *(shape for shape in shapes if candidate_rate(threshold, *shape) >= _AUTO_RECALL)][-1]


def bucket_members(keys: DataFrame, bands: int, rows: int) -> DataFrame:
    """`rank` and `bucket`, for each band of each document. A chance collision costs a comparison, no more."""
    buckets = [F.xxhash64("scope", F.lit(band), F.slice("signature", band * rows + 1, rows)) for band in range(bands)]
    return keys.select("rank", F.explode(F.array(*buckets)).alias("bucket"))


def with_leaders(members: DataFrame) -> DataFrame:
    """The members of buckets that have several, each beside the bucket's best. That is one link each, not all pairs."""
    shared = members.groupBy("bucket").count().where(F.col("count") > 1)
    members = members.join(shared, "bucket", "left_semi")
    return members.join(members.groupBy("bucket").agg(F.min("rank").alias("leader")), "bucket", "inner")


def compared(links: DataFrame, keys: DataFrame) -> DataFrame:
    """Each member's keys, with its `leader` and their `similarity`. A document of an earlier run follows no leader."""
    follows = (F.col("rank") != F.col("leader")) & ~is_earlier(F.col("rank.id"))
    pairs = links.where(follows).select("rank.id", "leader").distinct()
    theirs = keys.select(F.col("id").alias("leader_id"), F.col("signature").alias("leader_signature"))
    both = pairs.join(keys, "id", "inner").join(theirs, F.col("leader.id") == F.col("leader_id"), "inner")
    agreeing = F.size(F.filter(F.zip_with("signature", "leader_signature", lambda a, b: a == b), lambda same: same))
    return both.withColumn("similarity", agreeing / F.size("signature"))


def _verified(links: DataFrame, keys: DataFrame, threshold: float | Column) -> DataFrame:
    return compared(links, keys).where(F.col("similarity") >= threshold).select("id", "leader")


def near_copies(
    members: DataFrame, keys: DataFrame, threshold: float | Column, max_rounds: int, stage: Stage[Any]
) -> DataFrame:
    """`id` and `survivor`, for each document that resembles a survivor itself, and not only through a chain.

    In each round, a leader that resembles none of its own leaders survives, and takes the members that resemble
    it. Both leave the buckets, so that the rest meet new leaders in the next round.
    """
    settled = []
    for number in range(max_rounds):
        links = stage.materialize(with_leaders(members))
        alike = stage.materialize(_verified(links, keys, threshold))
        led = alike.select(F.col("id").alias("led"))
        to_survivors = alike.join(led, F.col("leader.id") == F.col("led"), "left_anti")
        settled.append(to_survivors.groupBy("id").agg(F.min("leader")["id"].alias("survivor")))
        # A first round without a match may only mean that unlike leaders stood between the copies.
        if alike.isEmpty() and (number > 0 or links.isEmpty()):
            break
        leaders = links.select(F.col("leader.id").alias("id")).join(alike, "id", "left_anti")
        decided = leaders.unionByName(to_survivors.select("id"))
        members = links.join(decided, F.col("rank.id") == F.col("id"), "left_anti").select("rank", "bucket")
    else:
        if undecided := _verified(with_leaders(members), keys, threshold).select("id").distinct().count():
            stage.warn(f"Clustering stopped after {max_rounds} rounds, and kept {undecided:,} undecided documents.")
    return functools.reduce(lambda left, right: left.unionByName(right), settled)


def all_copies(
    members: DataFrame, keys: DataFrame, threshold: float | Column, max_rounds: int, stage: Stage[Any]
) -> DataFrame:
    """As `near_copies`, but exact copies go first, so that a page that occurs a million times fills no bucket."""
    exact = stage.materialize(best_of_equals(keys, "key"))
    members = members.join(exact, F.col("rank.id") == F.col("id"), "left_anti")
    near = stage.materialize(near_copies(members, keys, threshold, max_rounds, stage))
    onward = near.select(F.col("id").alias("survivor"), F.col("survivor").alias("last"))
    followed = exact.join(onward, "survivor", "left").select("id", F.coalesce("last", "survivor").alias("survivor"))
    return near.unionByName(followed)
