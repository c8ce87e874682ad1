"""Interpolated modified Kneser-Ney, estimated as `lmplz` does (Heafield et al. 2013), in DataFrames.

An n-gram is its words joined by spaces. Only integers are summed across rows, so no result depends on their order.
"""

import functools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from tokenmill.storage.location import Location
from tokenmill.tables.documents import by_value

Store = Callable[[DataFrame], DataFrame]
Discounts = tuple[float, float, float]
FALLBACK: Discounts = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Order:
    """The n-grams of one length in one language."""

    seen: int
    kept: int
    discounts: Discounts


def discounts_from(with_count: list[int]) -> Discounts:
    """From how many n-grams have the counts 1 to 4 (Chen and Goodman 1998, equation 26)."""
    if not all(with_count[:3]):
        return FALLBACK
    ratio = with_count[0] / (with_count[0] + 2 * with_count[1])
    one, two, more = (count - (count + 1) * ratio * with_count[count] / with_count[count - 1] for count in (1, 2, 3))
    return (one, two, more) if min(one, two, more) > 0 else FALLBACK


def _part(words: int) -> Column:
    """The first so many words of `gram`, or the last if it is negative."""
    return F.substring_index("gram", " ", words)


def count_ngrams(sentences: DataFrame, order: int, store: Store) -> dict[int, DataFrame]:
    """By length: `lang`, `gram`, its `raw` count, and its adjusted `count`, which is of the words seen before it."""
    padded = sentences.select("lang", F.split(F.concat(F.lit("<s> "), "sentence", F.lit(" </s>")), " ").alias("words"))
    ends = padded.select("lang", "words", F.explode(F.sequence(F.lit(2), F.size("words"))).alias("end"))
    length = F.least("end", F.lit(order))
    gram = F.concat_ws(" ", F.slice("words", F.col("end") - length + 1, length))
    # The longest n-gram that ends at each word. Those cut short by the start of a sentence keep their raw count.
    longest = store(ends.groupBy("lang", length.alias("length"), gram.alias("gram")).agg(F.count("*").alias("raw")))

    levels: dict[int, DataFrame] = {}
    for n in range(order, 0, -1):
        level = longest.where(F.col("length") == n).select("lang", "gram", "raw", F.col("raw").alias("count"))
        if n < order:
            suffixes = levels[n + 1].groupBy("lang", _part(-n).alias("gram"))
            level = level.unionByName(store(suffixes.agg(F.sum("raw").alias("raw"), F.count("*").alias("count"))))
        levels[n] = level
    unseen = F.explode(F.lit(["<unk>", "<s>"])).alias("gram")
    reserved = levels[1].where(F.col("gram") == "</s>").select("lang", unseen, F.lit(0).alias("raw"))
    levels[1] = levels[1].unionByName(reserved.withColumn("count", F.lit(0)))
    return {n: level.withColumn("n", F.lit(n)) for n, level in sorted(levels.items())}


def with_pruning(levels: dict[int, DataFrame], thresholds: list[int]) -> dict[int, DataFrame]:
    """Add `is_kept`. The last threshold serves for all longer n-grams."""
    bounds = {n: thresholds[min(n, len(thresholds)) - 1] if n > 1 else -1 for n in levels}
    return {n: level.withColumn("is_kept", F.col("raw") > bounds[n]) for n, level in levels.items()}


def describe(levels: dict[int, DataFrame]) -> dict[str, dict[int, Order]]:
    """For each language and length."""
    groups = functools.reduce(DataFrame.unionByName, levels.values()).groupBy("lang", "n")
    rows = groups.agg(F.count("*"), F.count_if("is_kept"), *(F.count_if(F.col("count") == k) for k in (1, 2, 3, 4)))
    orders: dict[str, dict[int, Order]] = {}
    for language, n, seen, kept, *with_count in sorted(rows.collect()):
        orders.setdefault(language, dict.fromkeys(levels, Order(0, 0, FALLBACK)))
        orders[language][n] = Order(seen, kept, discounts_from(with_count))
    return orders


def _discounts(orders: dict[str, dict[int, Order]], n: int) -> list[Column]:
    """For a count of 1, of 2, and of more."""
    return [by_value(F.col("lang"), {name: by[n].discounts[k] for name, by in orders.items()}) for k in range(3)]


def _contexts(level: DataFrame, n: int, discounts: list[Column]) -> DataFrame:
    """What follows each context: the `total` of counts, and the share `left` for shorter n-grams."""
    count, is_kept = F.col("count"), F.col("is_kept")
    sums = level.groupBy("lang", _part(n - 1).alias("context")).agg(
        F.sum(count).alias("total"),
        F.sum(F.when(is_kept, 0).otherwise(count)).alias("pruned"),
        *(F.count_if(is_kept & (F.least(count, F.lit(3)) == k)).alias(f"with_{k}") for k in (1, 2, 3)),
    )
    freed = sum((discount * F.col(f"with_{k}") for k, discount in enumerate(discounts, 1)), F.col("pruned"))
    continued = sums.where(F.col("pruned") < F.col("total"))
    return continued.select("lang", "context", "total", (freed / F.col("total")).alias("left"))


def estimate(levels: dict[int, DataFrame], orders: dict[str, dict[int, Order]], store: Store) -> DataFrame:
    """`lang`, `n`, `gram`, `probability` and `backoff` of each n-gram that is kept."""
    estimates: list[DataFrame] = []
    for n, level in levels.items():
        count, discounts = F.col("count"), _discounts(orders, n)
        grams = level.where("is_kept").withColumns({"context": _part(n - 1), "suffix": _part(1 - n)})
        grams = grams.join(_contexts(level, n, discounts), ["lang", "context"], "inner")
        if n == 1:
            # The uniform distribution, over every word but <s>.
            uniform = {language: 1 / (by[1].seen - 1) for language, by in orders.items()}
            grams = grams.withColumn("shorter", by_value(F.col("lang"), uniform))
        else:
            shorter = estimates[-1].select("lang", F.col("gram").alias("suffix"), F.col("probability").alias("shorter"))
            grams = grams.join(shorter, ["lang", "suffix"], "inner")
        discount = F.array(F.lit(0.0), *discounts)[F.least(count, F.lit(3)).cast("int")]
        probability = (count - discount) / F.col("total") + F.col("left") * F.col("shorter")
        estimates.append(store(grams.select("lang", "n", "gram", probability.alias("probability"), "context", "left")))
    grams = functools.reduce(DataFrame.unionByName, estimates)
    backoffs = grams.groupBy("lang", F.col("context").alias("gram")).agg(F.max("left").alias("backoff"))
    return grams.drop("context", "left").join(backoffs, ["lang", "gram"], "left")


def write_arpa(grams: DataFrame, orders: dict[str, dict[int, Order]], scratch: Location, folder: Path) -> None:
    """`{lang}.arpa` for each language. Spark sorts and spells the lines, and the driver only joins the parts."""
    probability, backoff = (F.log10(name).cast("decimal(12,7)") for name in ("probability", "backoff"))
    line = F.concat_ws("\t", F.when(F.col("gram") == "<s>", -99).otherwise(probability), "gram", backoff)
    lines = grams.orderBy("lang", "n", "gram").select("lang", "n", line)
    lines.write.partitionBy("lang", "n").text(scratch.for_spark, compression="none")
    for language, by_length in orders.items():
        with (folder / f"{language}.arpa").open("wb") as arpa:
            sizes = "".join(f"ngram {n}={order.kept}\n" for n, order in by_length.items())
            arpa.write(f"\\data\\\n{sizes}".encode())
            for n in by_length:
                arpa.write(f"\n\\{n}-grams:\n".encode())
                for part, _ in (scratch / f"lang={language}" / f"n={n}").children():
                    if part.name.startswith("part-"):
                        with part.open() as source:
                            shutil.copyfileobj(source, arpa)
            arpa.write(b"\n\\end\\\n")
