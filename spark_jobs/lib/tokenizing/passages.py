"""Samples of a set size from each group of documents, drawn by the passage, so that a book counts for its length."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import lot
from tokenmill import Stage
from tokenmill.tables.documents import by_value

CHARACTERS = 4000
_HELD_OUT_ONE_IN = 20
# More is drawn than is wanted, so that chance seldom leaves a sample short.
_MARGIN, _SPARE_PASSAGES = 1.1, 100


def some_above_zero(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be above 0")
    return weights


Weights = Annotated[dict[str, Annotated[float, Field(ge=0)]], AfterValidator(some_above_zero)]


def group_sizes(documents: DataFrame, column: str) -> dict[str, int]:
    return {group: size for group, size in sorted(documents.groupBy("group").agg(F.sum(column)).collect()) if size}


def rate_for(quotas: dict[str, int], sizes: dict[str, float] | dict[str, int], passage: int) -> Column:
    """The lot below which a passage is drawn; null in a group that has no quota."""
    rates = {group: (quota * _MARGIN + passage * _SPARE_PASSAGES) / sizes[group] for group, quota in quotas.items()}
    return by_value(F.col("group"), rates)


def drawn_numbers(length: Column, passage: int, is_drawn: Callable[[Column], Column]) -> Column:
    return F.filter(F.sequence(F.lit(0), ((length - 1) / passage).cast("int")), lambda number: is_drawn(number))


def _within(texts: list[str], quota: int) -> Iterator[str]:
    for text in texts:
        if quota <= 0:
            return
        quota -= len(text.encode())
        yield text


def draw_texts(
    documents: DataFrame, stage: Stage[Any], quotas: dict[str, int], sizes: dict[str, int], held_out: bool
) -> dict[str, list[str]]:
    """Passages of each `group`, up to its quota of bytes, in a seeded order.

    One passage in twenty, whatever the seed, is held out: tokenizers are audited on those and trained on the rest.
    """
    share = 1 / _HELD_OUT_ONE_IN if held_out else 1 - 1 / _HELD_OUT_ONE_IN
    rate = rate_for(quotas, {group: size * share for group, size in sizes.items()}, CHARACTERS)

    def is_drawn(number: Column) -> Column:
        is_held_out = F.pmod(F.xxhash64(F.lit("held out"), "id", number), _HELD_OUT_ONE_IN) == 0
        return (lot(stage.seed, "id", number) < F.col("rate")) & (is_held_out == held_out)

    chosen = documents.withColumn("rate", rate).where(F.size(drawn_numbers(F.length("text"), CHARACTERS, is_drawn)) > 0)
    cut = F.regexp_extract_all("text", F.lit(f"(?s).{{1,{CHARACTERS}}}+"), 0)
    passages = chosen.select("id", "group", "rate", F.posexplode(cut).alias("number", "passage"))
    drawn = passages.where(is_drawn(F.col("number"))).select(
        "group", lot(stage.seed, "id", "number").alias("lot"), "passage"
    )
    texts: dict[str, list[str]] = {group: [] for group in quotas}
    # The driver asks for one partition at a time, so the whole cluster draws the sample first.
    for group, _, passage in sorted(stage.materialize(drawn).toLocalIterator()):
        texts[group].append(passage)
    return {group: list(_within(texts[group], quota)) for group, quota in quotas.items()}
