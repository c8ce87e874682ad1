"""Each group's tokens for the search: some to train proxies on, some to steer by, and some to check the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import lot
from spark_jobs.lib.tokenizing.passages import drawn_numbers, rate_for
from tokenmill import Stage, UserError
from udfs.searching.trials import Tokens

_PASSAGE = 256
_VALIDATION_TOKENS, _VALIDATION_SHARE = 100_000, 0.1
_LEAST_TOKENS = 100


@dataclass(frozen=True)
class Pool:
    training: Tokens
    steering: Tokens
    checking: Tokens


def divided(passages: list[tuple[float, str, int, float, Tokens]], most: int) -> Pool:
    """Passages stand by document, and both cuts are straight, so that at most two documents lie on two sides."""
    passages.sort(key=lambda passage: passage[:3])
    tokens = np.concatenate([passage[-1] for passage in passages])
    size = min(_VALIDATION_TOKENS, int(len(tokens) * _VALIDATION_SHARE))
    lots = np.repeat([passage[3] for passage in passages], [len(passage[-1]) for passage in passages])
    shuffled = tokens[2 * size :][np.argsort(lots[2 * size :], kind="stable")]
    return Pool(shuffled[:most], tokens[size : 2 * size], tokens[:size])


def draw_pools(documents: DataFrame, stage: Stage[Any], sizes: dict[str, int], most: int) -> dict[str, Pool]:
    """`most` is the most that one trial could take from one group."""
    if small := [group for group, size in sizes.items() if size < _LEAST_TOKENS]:
        raise UserError(
            f"'{small[0]}' has {sizes[small[0]]:,} tokens, and a group needs {_LEAST_TOKENS}. Leave it out of `groups`."
        )
    rate = rate_for(dict.fromkeys(sizes, most + 2 * _VALIDATION_TOKENS), sizes, _PASSAGE)

    def lot_of(number: Column) -> Column:
        return lot(stage.seed, "id", number)

    def passage(number: Column) -> Column:
        ids = F.slice("tokens", number * _PASSAGE + 1, _PASSAGE)
        return F.struct(number.alias("number"), lot_of(number).alias("lot"), ids.alias("ids"))

    numbers = drawn_numbers(F.col("token_count"), _PASSAGE, lambda number: lot_of(number) < F.col("rate"))
    rated = documents.where(F.col("token_count") > 0).withColumn("rate", rate)
    drawn = rated.select("group", lot_of(F.lit(-1)).alias("turn"), "id", F.inline(F.transform(numbers, passage)))
    passages: dict[str, list[tuple[float, str, int, float, Tokens]]] = {group: [] for group in sizes}
    for group, turn, id, number, own, ids in stage.materialize(drawn).toLocalIterator():
        passages[group].append((turn, id, number, own, np.array(ids, np.int32)))
    return {group: divided(rows, most) for group, rows in passages.items()}
