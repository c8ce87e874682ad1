"""From the listed documents to their copies, and to what a model wrote from either."""

from __future__ import annotations

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.dedup.bands import bucket_members, compared
from spark_jobs.lib.licensing.history import HASHES, History, united
from tokenmill import Stage
from udfs.licensing.step import TAKEDOWN

# How far a document is from the listed one. On a way of several steps, the farthest counts.
LISTED, COPY, NEAR_COPY, SYNTHETIC = range(4)
REASONS = [TAKEDOWN, f"{TAKEDOWN}_copy", f"{TAKEDOWN}_near_copy", f"{TAKEDOWN}_synthetic"]
# Strangers write "Not found" or "Thank you for your order" independently. In bytes, which `gc` leaves in the tables.
TRIVIAL, SHORT, MOST_SHORT_COPIES = 20, 200, 20
# These find 99.9% of pairs at a similarity of 0.7, and all that share one of `dedup_minhash`'s bands of eight.
_ROWS_PER_BAND = 4


def _tie(distance: Column | int, listed: Column) -> Column:
    """Of several ways to a document, the least one counts."""
    return F.struct(F.lit(distance).alias("distance"), listed.alias("listed"))


def as_listed(ids: DataFrame) -> DataFrame:
    """`id` and `tie`, as all the functions here take and give."""
    return ids.groupBy("id").agg(F.min(_tie(LISTED, F.col("id"))).alias("tie"))


def _copies(history: History) -> DataFrame:
    """A `group` has the documents of one text, or a survivor with those that were dropped for it.

    Only the groups of several documents are kept. Where the text is too slight, no member `is_led` by the others.
    """
    texts = history.texts.where(F.col("key").isNotNull())
    cluster = F.concat(F.lit("of "), "duplicate_of").alias("group")
    distance, same = F.when(F.col("is_exact"), COPY).otherwise(NEAR_COPY), F.lit(COPY).alias("distance")
    members = united(
        [
            texts.select("id", F.col("key").alias("group"), "size", same),
            history.duplicates.select("id", cluster, "size", distance.alias("distance")),
            history.duplicates.select(F.col("duplicate_of").alias("id"), cluster, "size", same),
        ]
    )
    members = members.groupBy("group", "id").agg(F.max("size").alias("size"), F.min("distance").alias("distance"))
    size, copies = F.max("size"), F.count("*") - 1
    is_telling = (size >= SHORT) | ((size >= TRIVIAL) & (copies <= MOST_SHORT_COPIES))
    groups = members.groupBy("group").agg(copies.alias("copies"), is_telling.alias("is_led")).where("copies > 0")
    return members.join(groups, "group", "inner").select(
        "id", "group", "distance", F.lit(True).alias("leads"), "is_led"
    )


def _families(seeds: list[DataFrame]) -> DataFrame:
    """As `_copies`, but a seed only `leads`, and what was made from it only `is_led`."""
    is_seed = F.explode(F.lit([True, False])).alias("leads")
    return (
        united(seeds)
        .select("*", is_seed)
        .select(
            F.when(F.col("leads"), F.col("seed_id")).otherwise(F.col("id")).alias("id"),
            F.concat(F.lit("from "), "seed_id").alias("group"),
            F.lit(SYNTHETIC).alias("distance"),
            "leads",
            (~F.col("leads")).alias("is_led"),
        )
    )


def _fellows(found: DataFrame, members: DataFrame) -> DataFrame:
    """The members of the groups that these documents lead."""
    onward = _tie(F.greatest("distance", "tie.distance"), F.col("tie.listed"))
    groups = members.where("leads").join(found, "id", "inner").groupBy("group").agg(F.min(onward).alias("tie"))
    return members.join(groups, "group", "inner").withColumn("tie", onward)


def _spread(found: DataFrame, members: DataFrame, stage: Stage[Any], reached: DataFrame | None = None) -> DataFrame:
    """`found` and those that were `reached`, with all that the latter, or else the former, lead to step by step."""
    new = found
    while True:
        reached = _fellows(new, members).where("is_led") if reached is None else reached
        nearest = reached.groupBy("id").agg(F.min("tie").alias("tie"))
        new = stage.materialize(nearest.join(found, "id", "left_anti"))
        if new.isEmpty():
            return found
        found, reached = found.unionByName(new), None


def _near_copies(found: DataFrame, history: History, threshold: float) -> DataFrame:
    """The documents that resemble the listed text itself, and not only through a chain.

    They are compared as they reach the stage: as first read, the pages of one site may be mostly its menus.
    """
    is_long = F.col("key").isNotNull() & (F.col("size") >= SHORT)
    candidates = history.present
    if history.seeds:
        seeds = united(history.seeds).select(F.col("seed_id").alias("id")).join(candidates, "id", "left_anti")
        candidates = candidates.unionByName(history.texts.join(seeds, "id", "left_semi"))
    candidates = candidates.where(is_long).select("id", "signature", F.lit("").alias("listed"))
    same = history.texts.where(is_long).join(found.where(F.col("tie.distance") <= COPY), "id", "inner")
    sought = same.groupBy(F.concat(F.lit("text "), "key").alias("id")).agg(
        F.min("signature").alias("signature"), F.min("tie")["listed"].alias("listed")
    )

    def buckets(keys: DataFrame) -> DataFrame:
        ranked = keys.withColumns({"rank": F.struct("listed", "id"), "scope": F.lit("")})
        return bucket_members(ranked, HASHES // _ROWS_PER_BAND, _ROWS_PER_BAND)

    links = buckets(candidates).join(buckets(sought).groupBy("bucket").agg(F.min("rank").alias("leader")), "bucket")
    alike = compared(links, candidates.unionByName(sought)).where(F.col("similarity") >= threshold)
    return alike.select("id", _tie(NEAR_COPY, F.col("leader.listed")).alias("tie"))


def followed(listed: DataFrame, history: History, stage: Stage[Any]) -> DataFrame:
    """The listed documents and all that go with them, whether or not they reach the stage."""
    members = stage.materialize(united([_copies(history), *([_families(history.seeds)] if history.seeds else [])]))
    found = _spread(listed, members, stage)
    if threshold := stage.settings.takedown_similarity:
        found = _spread(found, members, stage, _near_copies(found, history, threshold))
    slight = members.where((F.col("distance") != SYNTHETIC) & ~F.col("is_led"))
    spared = _fellows(found, slight).join(found, "id", "left_anti").join(history.present, "id", "left_semi")
    if count := 0 if slight.isEmpty() else spared.select("id").distinct().count():
        stage.warn(
            f"{count:,} documents stay that have the text of one that was taken down, since that text is under "
            f"{TRIVIAL} bytes, or is under {SHORT} and has over {MOST_SHORT_COPIES} copies. List those that must go."
        )
    return found


def with_descendants(found: DataFrame, seeds: list[DataFrame], stage: Stage[Any]) -> DataFrame:
    return _spread(found, _families(seeds), stage) if seeds else found
