"""Plan the token stream: which pieces of which documents, how often, and in what order."""

from typing import Annotated

from pydantic import Field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.mixing.quotas import token_quotas
from spark_jobs.mixing.stream import MAX_DOCUMENT_TOKENS, cut_into_pieces, group_sizes, lay_out
from tokenmill import Stage, UserError
from tokenmill.documents import in_scope
from tokenmill.jobs.plan import PlanJob
from tokenmill.receipts import Details
from tokenmill.settings import Count, ScopedSettings


class Settings(ScopedSettings):
    weights: dict[str, Annotated[float, Field(ge=0)]] | None = Field(
        None, description="Shares of the tokens, by `source` or `source/lang`. Unset, each source has its natural one."
    )
    tokens: Count | None = Field(None, ge=100, description="Such as `10B`. Unset, as many as `max_epochs` allows.")
    max_epochs: float = Field(1, gt=0, le=1000, description="How often a source may be gone through.")
    max_document_tokens: Count = Field(
        MAX_DOCUMENT_TOKENS, ge=2, le=2**27, description="Longer documents are cut into pieces, EOS included."
    )


def check(stage: Stage[Settings]) -> None:
    if (weights := stage.settings.weights) is not None:
        stage.recipe.require_sources(group.partition("/")[0] for group in weights)
        if not any(weights.values()):
            raise UserError("weights: at least one must be above 0.")


def group_of(weights: dict[str, float] | None) -> Column:
    """`web/zh` if that has a weight, and otherwise `web`."""
    source = F.coalesce("source", F.lit(""))
    with_language = F.concat(source, F.lit("/"), "lang")
    return F.when(with_language.isin(list(weights or ())), with_language).otherwise(source)


def plan(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    grouped = in_scope(documents, settings).withColumn("group", group_of(settings.weights))
    pieces = cut_into_pieces(grouped, settings.max_document_tokens)
    sizes = group_sizes(pieces)
    if settings.weights and (left_out := sorted(sizes[0].keys() - settings.weights.keys())):
        stage.warn(f"Left out for want of a weight: documents of {', '.join(left_out)}.")
    quotas = token_quotas(sizes[0], settings.weights, settings.tokens, settings.max_epochs)
    return lay_out(pieces, quotas, sizes, stage.seed, stage.materialize)


def mixture(pieces: DataFrame, stage: Stage[Settings]) -> Details:
    groups = pieces.groupBy("group").agg(F.sum("token_count"), F.count("*"), F.max("epoch") + 1).collect()
    total = sum(row[1] for row in groups)
    rows = [
        {
            "group": group,
            "tokens": tokens,
            "share %": round(100 * tokens / total, 2),
            "pieces": count,
            "epochs begun": epochs,
        }
        for group, tokens, count, epochs in sorted(groups)
    ]
    return {"Mixture": rows}


job = PlanJob(Settings, plan, needs=("token_count", "token_hash"), check=check, details=mixture)

if __name__ == "__main__":
    job.main()
