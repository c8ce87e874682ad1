"""Remove the paragraphs and documents most of whose n-grams a Bloom filter has seen in earlier documents."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

from pydantic import ByteSize, Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.dedup import passages, survivors
from spark_jobs.lib.dedup.earlier import DedupJob, check_against
from spark_jobs.lib.dedup.rounds import Inquiry
from tokenmill import Stage, UserError
from tokenmill.recipe.settings import Count

_GROUPS = 64
_USUAL_GROUP_BYTES, _MOST_GROUP_BYTES = 2**27, 10**9
# Keys fall into groups by chance, so each has room for this many standard deviations more than its share.
_MARGIN = 4


class Settings(passages.PassageSettings):
    ngram_words: int = Field(13, ge=1, le=1000, description="Words in an n-gram. Each Han character is a word.")
    threshold: float = Field(0.8, gt=0, le=1, description="The share of n-grams seen before that makes a copy.")
    remove: Literal["paragraphs", "documents", "both"] = Field(
        "both", description="What to remove. Each line counts as a paragraph."
    )
    false_positive_rate: float = Field(
        1e-6, ge=1e-15, le=0.1, description="The chance that a full filter takes a new n-gram for one it has seen."
    )
    capacity: Count | None = Field(
        None, le=10**18, description="Distinct n-grams to make room for. Unset, all of them, repeats included."
    )
    groups: Count | None = Field(
        None,
        le=10**6,
        description=f"Parts of the filter. A task holds one at a time. Unset, {_GROUPS}, or more if the data needs it.",
    )


@dataclass(frozen=True)
class Shape:
    groups: int
    size: int  # of one group, in bytes
    probes: int


def _readable(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


def filter_shape(capacity: int, settings: Settings) -> Shape:
    """It never depends on the cluster, since the false positives depend on it."""
    bytes_per_key = -math.log(settings.false_positive_rate) / math.log(2) ** 2 / 8
    enough = max(_GROUPS, math.ceil(capacity * bytes_per_key / _USUAL_GROUP_BYTES))
    groups = settings.groups or (_GROUPS if settings.capacity else enough)
    share = capacity / groups
    size = 8 * math.ceil((share + _MARGIN * (math.sqrt(share) + 1)) * bytes_per_key / 8)
    if size > _MOST_GROUP_BYTES:
        raise UserError(
            f"A filter for {capacity:,} n-grams takes {_readable(size * groups)}, which is {_readable(size)} for each "
            f"of {groups:,} groups, and a task holds at most {_readable(_MOST_GROUP_BYTES)}. "
            f"Leave out `capacity` and `groups`, or set `groups` to about {enough:,}."
        )
    return Shape(groups, size, round(-math.log2(settings.false_positive_rate)))


def check(stage: Stage[Settings]) -> None:
    filter_shape(stage.settings.capacity or 0, stage.settings)
    check_against(stage)


def find_repeats(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    from udfs.dedup.judges import SUMMARY, filtering
    from udfs.dedup.searches import seen_ngrams

    settings = stage.settings
    ngrams = keys.agg(F.sum(F.greatest(F.col("units") - settings.ngram_words + 1, F.lit(0)))).collect()[0][0] or 0
    shape = filter_shape(settings.capacity or ngrams, settings)
    search = functools.partial(
        seen_ngrams, width=settings.ngram_words, threshold=settings.threshold, remove=settings.remove
    )
    inquiry = Inquiry.over(keys, stage, search)
    verdicts = inquiry.verdicts(functools.partial(filtering, size=shape.size, probes=shape.probes), shape.groups)
    summaries = verdicts.where(F.col("block") == SUMMARY).collect()
    fills = [int.from_bytes(row.flags) / (8 * shape.size) for row in summaries]
    rate = math.fsum(fill**shape.probes for fill in fills) / shape.groups
    fill = round(math.fsum(fills) / shape.groups, 3)
    size = {"n-grams": ngrams, "size": _readable(shape.size * shape.groups), "groups": shape.groups}
    stage.details["Bloom filter"] = [size | {"fill": fill, "false-positive rate": float(f"{rate:.2g}")}]
    if rate <= 2 * settings.false_positive_rate:
        return inquiry.answered(verdicts, shape.groups).cuts()
    stage.warn(
        f"The filter is saturated: {fill:.0%} of its bits are set, for a false-positive rate of {rate:.2g}. "
        "The n-grams were counted exactly instead. Raise `capacity`, or leave it out."
    )
    return inquiry.counted().cuts()


job = DedupJob(
    Settings,
    keys=lambda documents, stage: passages.unit_keys(documents, stage, "word"),
    decide=find_repeats,
    apply=lambda documents, stage: passages.cut_units(documents, stage, "word", "duplicate_ngrams"),
    decide_only=("ngram_words", "threshold", "remove", "false_positive_rate", "capacity", "groups", "against"),
    hashing=lambda stage: passages.hashed_with(stage, "word"),
    context=survivors.source_order,
    check=check,
)

if __name__ == "__main__":
    job.main()
