"""Name each document `head`, `middle` or `tail` by where its score stands among the others."""

from typing import Annotated, Self

from pydantic import Field, model_validator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.scoring.columns import number, table_columns
from spark_jobs.lib.scoring.ranking import Best, Grouping, group_of, is_within, penalty, ranked, usual_best
from tokenmill import CorpusJob, Stage, StageSettings
from tokenmill.tables.documents import by_value, in_scope
from tokenmill.tables.receipts import Cutoffs, Details

Percentile = Annotated[float, Field(ge=0, le=100)]
_GROUPS_SHOWN = 1000


class Settings(StageSettings):
    column: str = Field(
        "perplexity",
        description="The score to rank by. The result is `ppl_bucket`, or else `COLUMN_bucket`.",
    )
    best: Best | None = Field(
        None, description="Which scores are `head`. Unset, the lowest perplexities, or else the highest."
    )
    per: Grouping = Field(["lang"], description="Columns within whose values documents are compared; `[]` for none.")
    percentiles: tuple[Percentile, Percentile] | None = Field(
        None, description="Where `head` and `middle` end, such as CCNet's `[30, 60]`. Unset, they are thirds."
    )
    cutoffs: dict[str, tuple[float, float]] | None = Field(
        None,
        min_length=1,
        description="Fixed scores at which `middle` and `tail` begin, by the value of `per`: `{en: [340, 520]}`.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.percentiles and self.cutoffs:
            raise ValueError("give `percentiles` or `cutoffs`, not both")
        if self.percentiles and self.percentiles[0] > self.percentiles[1]:
            raise ValueError("percentiles: the smaller comes first")
        if self.cutoffs and len(self.per) != 1:
            raise ValueError("`cutoffs` go by the value of one column, so `per` must name just one")
        for name, (first, second) in (self.cutoffs or {}).items():
            if self.sign * first > self.sign * second:
                raise ValueError(f"cutoffs: {name}: the {self.best_end} score is best, so it comes first")
        return self

    @property
    def best_end(self) -> Best:
        return self.best or usual_best(self.column)

    @property
    def sign(self) -> int:
        return 1 if self.best_end == "lowest" else -1

    @property
    def output(self) -> str:
        stem = self.column.rpartition(".")[2]
        return f"{stem.removesuffix('perplexity')}ppl_bucket" if stem.endswith("perplexity") else f"{stem}_bucket"

    def needed_columns(self) -> set[str]:
        return table_columns([self.column, *self.per])

    def added_columns(self) -> set[str]:
        return {self.output}


def score_keys(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    score, group = number(stage.settings.column, documents), group_of(stage.settings.per)
    return documents.select("id", "shard", group.alias("group"), score.alias("score"))


def _bucket(is_head: Column, is_middle: Column) -> Column:
    return F.when(is_head, "head").when(is_middle, "middle").when(~is_middle, "tail")


def decide(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    rows = keys.where(F.col("score").isNotNull()).withColumn("penalty", penalty(F.col("score"), settings.best_end))
    if settings.cutoffs:
        bounds = [{name: settings.sign * pair[end] for name, pair in settings.cutoffs.items()} for end in (0, 1)]
        bucket = _bucket(*(F.col("penalty") < by_value(F.col("group")[0], bound) for bound in bounds))
    else:
        rows = ranked(rows, F.lit(1), stage.materialize)
        bucket = _bucket(*(is_within(share / 100) for share in settings.percentiles or (100 / 3, 200 / 3)))
    return rows.select("id", "shard", bucket.alias("bucket"))


def apply(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    return documents.withColumn(stage.settings.output, F.col("decision.bucket"))


def bucket_ranges(table: DataFrame, stage: Stage[Settings]) -> Details:
    settings = stage.settings
    score, group = number(settings.column, table), F.array_join(group_of(settings.per), "/", "null")
    buckets = in_scope(table, settings).groupBy(group.alias("group"), F.col(f"`{settings.output}`").alias("bucket"))
    rows = buckets.agg(F.count("*").alias("documents"), F.min(score).alias("from"), F.max(score).alias("to"))
    return {"Buckets": [row.asDict() for row in rows.orderBy("group", "bucket").take(_GROUPS_SHOWN)]}


def cutoffs(table: DataFrame, stage: Stage[Settings]) -> Cutoffs:
    settings, bucket = stage.settings, F.col(f"`{stage.settings.output}`")
    best = (F.min if settings.best_end == "lowest" else F.max)(number(settings.column, table)).alias("best")
    starts = in_scope(table, settings).where(bucket != "head").groupBy("lang", bucket).agg(best).dropna()
    return {settings.column: dict(starts.groupBy("lang").agg(F.sort_array(F.collect_list("best"))).collect())}


job = CorpusJob(
    Settings,
    keys=score_keys,
    decide=decide,
    apply=apply,
    details=bucket_ranges,
    cutoffs=cutoffs,
    decide_only=("best", "percentiles", "cutoffs"),
)

if __name__ == "__main__":
    job.main()
