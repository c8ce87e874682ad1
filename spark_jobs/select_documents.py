"""Keep the documents that meet a condition, that score best, or that importance resampling draws."""

import math
import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot
from spark_jobs.lib.scoring.columns import number, table_columns
from spark_jobs.lib.scoring.conditions import blaming_condition, columns_in
from spark_jobs.lib.scoring.importance import StoredDsir, attachment_for, kl_reduction
from spark_jobs.lib.scoring.ranking import Best, Grouping, group_of, is_within, penalty, ranked, usual_best
from tokenmill import CorpusJob, Stage, StageSettings
from tokenmill.recipe.settings import Count, Size
from tokenmill.recipe.settings import Settings as Keys
from tokenmill.tables.documents import in_scope
from tokenmill.tables.receipts import ANY_LANGUAGE, Cutoffs, Details

NULL_REASON = "select_null"


class Quota(Keys):
    column: str
    fraction: float | None = Field(None, gt=0, le=1)
    count: Count | None = None
    size: Size | None = None
    per: Grouping | None = None

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if sum(amount is not None for amount in (self.fraction, self.count, self.size)) != 1:
            raise ValueError("give one of `fraction`, `count` and `size`")
        return self

    @property
    def groups(self) -> list[str]:
        """Each language has its own model and so its own scale. A count or a size, though, is meant as a total."""
        return self.per if self.per is not None else ["lang"] if self.fraction else []


class Top(Quota):
    best: Best | None = None


class Resample(Quota):
    column: str = "dsir_log_weight"


class Settings(StageSettings):
    where: str | None = Field(None, description="Keep the documents that meet this SQL condition on their columns.")
    top: Top | None = Field(
        None,
        description="Of those, keep the best by `column`: a `fraction`, `count` or `size`, for each value of `per`. "
        "`best` is `highest`, or `lowest` for a perplexity.",
    )
    resample: Resample | None = Field(
        None, description="In place of `top`, with its keys: draw documents at random, with `column` as log weight."
    )
    nulls: Literal["drop", "keep"] = Field(
        "drop", description="What to do where the condition or score is null, as in a language with no model."
    )

    @field_validator("where")
    @classmethod
    def _is_a_condition(cls, where: str | None) -> str | None:
        if where is not None:
            columns_in(where)
        return where

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if self.top and self.resample:
            raise ValueError("give `top` or `resample`; for both, use two stages")
        if not (self.where or self.quota):
            raise ValueError("give `where`, `top` or `resample`")
        return self

    @property
    def quota(self) -> Quota | None:
        return self.top or self.resample

    def for_trial(self, share: float) -> dict[str, Any]:
        if not (quota := self.quota) or quota.fraction:
            return {}
        amount = {key: math.ceil(value * share) for key in ("count", "size") if (value := getattr(quota, key))}
        return {"top" if self.top else "resample": quota.model_dump(exclude_unset=True) | amount}

    def needed_columns(self) -> set[str]:
        in_quota = table_columns([self.quota.column, *self.quota.groups] if self.quota else [])
        return in_quota | (columns_in(self.where) if self.where else set())


def _penalty(documents: DataFrame, stage: Stage[Settings]) -> Column:
    if top := stage.settings.top:
        return penalty(number(top.column, documents), top.best or usual_best(top.column))
    if resample := stage.settings.resample:
        # The top k by log weight plus Gumbel noise are a weighted sample without replacement (Kool et al. 2019).
        return F.log(-F.log(document_lot(stage.seed, "resample"))) - number(resample.column, documents)
    return F.lit(0.0)


def selection_keys(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    group = group_of(settings.quota.groups if settings.quota else [])
    columns: list[Column | str] = ["id", "shard", "text_bytes", group.alias("group")]
    columns.append(_penalty(documents, stage).alias("penalty"))
    if not settings.where:
        return documents.select(*columns, F.lit(True).alias("passes"))
    with blaming_condition():
        # Computed here, so that a value that cannot be cast is blamed on the condition. `&` insists on a truth value.
        return stage.materialize(documents.select(*columns, (F.expr(settings.where) & F.lit(True)).alias("passes")))


def _beyond_quota(candidates: DataFrame, quota: Quota, stage: Stage[Settings]) -> DataFrame:
    rows = ranked(candidates, F.col("text_bytes") if quota.size else F.lit(1), stage.materialize)
    if quota.fraction:
        return rows.where(~is_within(quota.fraction))
    return rows.where(F.col("before") + F.col("weight") > int(quota.size or quota.count or 0))


def decide(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings, passes, has_score = stage.settings, F.col("passes"), F.col("penalty").isNotNull()
    reason = F.when(~passes, "select_where")
    if settings.nulls == "drop":
        reason = reason.when(passes.isNull() | ~has_score, NULL_REASON)
    judged = keys.withColumn("drop_reason", reason)
    dropped = judged.where(F.col("drop_reason").isNotNull()).select("id", "shard", "drop_reason")
    if not settings.quota:
        return dropped
    beyond = _beyond_quota(judged.where(F.col("drop_reason").isNull() & has_score), settings.quota, stage)
    name = "select_top" if settings.top else "select_resample"
    return dropped.unionByName(beyond.select("id", "shard", F.lit(name).alias("drop_reason")))


def review(table: DataFrame, stage: Stage[Settings]) -> Details:
    settings, reason = stage.settings, F.coalesce("drop_reason", "flag_reason")
    table = in_scope(table, settings)
    if nulls := sorted(table.where(reason == NULL_REASON).groupBy("lang").count().collect(), key=str):
        counts = ", ".join(f"{language}: {count:,}" for language, count in nulls)
        stage.warn(f"The condition or score is null for some documents ({counts}). `nulls: keep` would keep them.")
    if not settings.resample or not (model := stage.input.attachment(attachment_for(settings.resample.column))):
        return {}
    has_score = number(settings.resample.column, table).isNotNull()
    candidates = table.where(has_score & (reason.isNull() | (reason == "select_resample")))
    # After `gc`, shards that did not change have no text to compare.
    if not candidates.where(F.col("text").isNull()).isEmpty():
        return {}
    rows = kl_reduction(candidates, reason.isNull(), StoredDsir.model_validate_json(model), stage.seed)
    return {"KL divergence from the target": rows}


def cutoffs(table: DataFrame, stage: Stage[Settings]) -> Cutoffs:
    """The numbers that `where` compares columns with, and the worst score that `top` kept in each language."""
    settings, found = stage.settings, Cutoffs()
    for column, bound in re.findall(r"(\w+)`?\s*[<>]=?\s*(-?\d*\.?\d+(?:[eE]-?\d+)?)\b", settings.where or ""):
        found.setdefault(column, {}).setdefault(ANY_LANGUAGE, []).append(float(bound))
    if top := settings.top:
        worst = F.max if (top.best or usual_best(top.column)) == "lowest" else F.min
        chosen = in_scope(table, settings).where(F.coalesce("drop_reason", "flag_reason").isNull())
        for language, bound in chosen.groupBy("lang").agg(worst(number(top.column, table))).dropna().collect():
            found.setdefault(top.column, {}).setdefault(language, []).append(bound)
    return found


job = CorpusJob(Settings, keys=selection_keys, decide=decide, details=review, cutoffs=cutoffs, decide_only=("nulls",))

if __name__ == "__main__":
    job.main()
