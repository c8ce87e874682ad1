"""Drawing an exact number of documents from each group, by a hash of the seed and `id`."""

import bisect
import math
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from tokenmill import Stage, UserError

MOST_GROUPS = 100_000


def group_sizes(documents: DataFrame, column: str) -> dict[str, int]:
    """Documents for each value of `group`, which was made from the user's `column`."""
    sizes = documents.where(F.col("group").isNotNull()).groupBy("group").count().take(MOST_GROUPS + 1)
    if len(sizes) > MOST_GROUPS:
        raise UserError(f"The column `{column}` has more than {MOST_GROUPS:,} different values.")
    return dict(sorted(map(tuple, sizes)))


def levelled(sizes: dict[str, int], total: int) -> dict[str, int]:
    """Share out `total` so that the smallest groups rise to one level."""

    def needed(level: int) -> int:
        return sum(max(0, level - size) for size in sizes.values())

    level = bisect.bisect_right(range(min(sizes.values()) + total + 1), total, key=needed) - 1
    below = [name for name, size in sizes.items() if size <= level]
    left_over = total - needed(level)
    quotas = {name: level - sizes[name] + (place < left_over) for place, name in enumerate(below)}
    return {name: quota for name, quota in quotas.items() if quota}


def drawn(documents: DataFrame, sizes: dict[str, int], quotas: dict[str, int], stage: Stage[Any]) -> DataFrame:
    """The chosen documents, with how often each is drawn in `draws`. A quota above a group's size draws them again."""
    rows = []
    for group, quota in quotas.items():
        rounds, rest = divmod(quota, sizes[group])
        # Only tickets that can be among the lowest `rest` are sorted: this bound is eight standard deviations out.
        rows.append((group, rounds, rest, (rest + 8 * math.sqrt(rest) + 40) / sizes[group]))
    plans = stage.spark.createDataFrame(rows, "group string, rounds bigint, rest bigint, bound double")
    ticket = F.shiftrightunsigned(F.xxhash64(F.lit(stage.seed), F.lit("draw"), "id"), 1)

    tickets = documents.select("group", ticket.alias("last")).join(F.broadcast(plans), "group", "inner")
    place = F.row_number().over(Window.partitionBy("group").orderBy("last"))
    lowest = tickets.where(F.col("last") / 2.0**63 < F.col("bound")).withColumn("place", place)
    lasts = lowest.where(F.col("place") == F.col("rest")).select("group", "last")
    limits = plans.select("group", "rounds").join(lasts, "group", "left")

    draws = F.col("rounds") + F.when(ticket <= F.col("last"), 1).otherwise(0)
    chosen = documents.join(F.broadcast(limits), "group", "inner").withColumn("draws", draws)
    return chosen.where(F.col("draws") > 0).drop("rounds", "last")
