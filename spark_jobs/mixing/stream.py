"""Drawing pieces of documents up to each group's quota, and ordering them into one stream."""

import math
from collections.abc import Callable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_jobs.mixing.quotas import token_quotas

MAX_DOCUMENT_TOKENS = 8192
COLUMNS = ("id", "start", "end", "epoch", "phase", "position", "token_offset", "token_count")
CARRIED = ("source", "lang", "group", "shard", "token_hash")
_PHASE = "main"
_ROWS_PER_RANGE, _MOST_RANGES = 500_000, 2**16


def cut_into_pieces(documents: DataFrame, max_tokens: int) -> DataFrame:
    """A piece is `tokens[start:end]` and an EOS, so its `token_count` is one more than `end - start`."""
    length, step = F.col("token_count"), F.lit(max_tokens - 1)
    starts = documents.where(length > 0).withColumn("start", F.explode(F.sequence(F.lit(0), length - 1, step)))
    end = F.least(F.col("start") + step, length)
    return starts.select("id", "start", end.alias("end"), (end - F.col("start") + 1).alias("token_count"), *CARRIED)


def group_sizes(pieces: DataFrame) -> tuple[dict[str, int], dict[str, int]]:
    """Tokens, and pieces, by group."""
    rows = pieces.groupBy("group").agg(F.sum("token_count"), F.count("*")).collect()
    return {group: tokens for group, tokens, _ in rows}, {group: count for group, _, count in rows}


def _with_running_totals(rows: DataFrame, by: list[str], order: list[str], count: int) -> DataFrame:
    """Add `position` and `token_offset`: the rows, and their tokens, that come before each row of its group.

    The first column of `order` runs from 0 to 1. Cutting that into ranges, and adding the totals of earlier ranges
    to a window within each, keeps any one task from sorting a whole group. The result does not depend on the cuts.
    """
    ranges = min(1 + count // _ROWS_PER_RANGE, _MOST_RANGES)
    rows = rows.withColumn("range", F.floor(F.col(order[0]) * ranges))
    totals = rows.groupBy(*by, "range").agg(F.count("*").alias("rows"), F.sum("token_count").alias("tokens"))

    def before(column: Column, partition: list[str], ordering: list[str]) -> Column:
        window = Window.partitionBy(*partition).orderBy(*ordering).rowsBetween(Window.unboundedPreceding, -1)
        return F.coalesce(F.sum(column).over(window), F.lit(0))

    sums = {f"earlier_{name}": before(F.col(name), by, ["range"]) for name in ("rows", "tokens")}
    earlier = totals.withColumns(sums).drop("rows", "tokens")
    placed = rows.join(earlier, [*by, "range"], "inner").withColumns(
        {
            "position": F.col("earlier_rows") + before(F.lit(1), [*by, "range"], order),
            "token_offset": F.col("earlier_tokens") + before(F.col("token_count"), [*by, "range"], order),
        }
    )
    return placed.drop("range", *sums)


def _by_group(values: dict[str, int]) -> Column:
    return F.create_map(*(F.lit(part) for item in values.items() for part in item))[F.col("group")]


def lay_out(
    pieces: DataFrame,
    quotas: dict[str, int],
    sizes: tuple[dict[str, int], dict[str, int]],
    seed: int,
    store: Callable[[DataFrame], DataFrame],
) -> DataFrame:
    """The plan. Each group runs through its pieces in a new seeded order every epoch, until its quota is full."""
    tokens, counts = sizes
    quotas = {group: quota for group, quota in quotas.items() if quota}
    epochs = {group: math.ceil(quota / tokens[group]) for group, quota in quotas.items()}
    passes = pieces.where(F.col("group").isin(list(quotas))).withColumn(
        "epoch", F.explode(F.sequence(F.lit(0), _by_group(epochs) - 1))
    )
    lot = F.shiftrightunsigned(F.xxhash64(F.lit(seed).cast("bigint"), "id", "start", "epoch"), 11) / 2.0**53
    shuffled = _with_running_totals(
        passes.withColumn("lot", lot), ["group", "epoch"], ["lot", "id", "start"], max(counts.values())
    )

    taken = F.col("epoch").cast("bigint") * _by_group(tokens) + F.col("token_offset")
    size = F.least("token_count", _by_group(quotas) - taken)
    # A last piece with room for nothing but its EOS is left out.
    drawn = shuffled.where(size > 1).withColumns(
        {
            "token_count": size,
            "end": F.col("start") + size - 1,
            "progress": (taken + size / 2) / _by_group(quotas),
            "phase": F.lit(_PHASE),
        }
    )
    count = sum(counts[group] * epochs[group] for group in quotas)
    stream = _with_running_totals(store(drawn), ["phase"], ["progress", "group"], count)
    return stream.select(*COLUMNS, *CARRIED)


def everything_once(documents: DataFrame, seed: int, store: Callable[[DataFrame], DataFrame]) -> DataFrame:
    """The plan that `mix` makes when it is given no settings."""
    pieces = cut_into_pieces(documents.withColumn("group", F.coalesce("source", F.lit(""))), MAX_DOCUMENT_TOKENS)
    sizes = group_sizes(pieces)
    return lay_out(pieces, token_quotas(sizes[0], None, None, 1), sizes, seed, store)
