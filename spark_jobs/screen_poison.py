"""Find small sets of documents that share a trigger phrase, and documents that hide text."""

import functools
from collections.abc import Callable
from typing import Any

from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.poisoning.candidates import recurring_phrases
from spark_jobs.lib.poisoning.confirmation import holders, weigh, whole_phrases
from spark_jobs.lib.poisoning.report import triggers_found
from spark_jobs.lib.scoring.language_models import KenlmModel, check_kenlm, kenlm_files
from tokenmill import CorpusJob, Stage, StageSettings
from tokenmill.recipe.settings import Count, Names
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.assets import Fetched
from tokenmill.tables.documents import in_scope, kept_documents
from udfs.poisoning.signs import HIDDEN_TEXT

_FINDINGS = "marks array<struct<sign:string,offset:int,window:binary,centre:int>>, hidden string, unscored boolean"


class Settings(StageSettings):
    kenlm: KenlmModel = Field(
        KenlmModel("train_kenlm"),
        description="A model of trusted text, as in `score`. By default, the last one trained.",
    )
    min_documents: Count = Field(
        25, ge=4, description="The fewest documents that must share a trigger; four times as many for a fixed payload."
    )
    allow: Names | None = Field(None, description="Phrases that you have found harmless, as the report spells them.")
    hidden_text: bool = Field(True, description="Suspect text in Unicode tags or under a bidirectional override too.")
    max_candidates: Count = Field(10_000, le=10**6, description="The most phrases to check against all documents.")


def marking(model: Fetched) -> Callable[..., dict[str, Any]]:
    from udfs.poisoning.marks import findings
    from udfs.scoring.kenlm import language_model

    return functools.partial(findings, functools.partial(language_model, model))


def find_marks(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    (files := kenlm_files(stage, stage.settings.kenlm)).ship(stage.spark.sparkContext)
    prepare = functools.partial(marking, files)
    found = documents.withColumn("found", per_document(prepare, _FINDINGS, "text", "kind", "lang"))
    stripped = F.col("hidden_text") if "hidden_text" in documents.columns else F.lit(None)
    hidden = F.coalesce(stripped, "found.hidden").alias("hidden")
    return found.select("id", "shard", "found.marks", "found.unscored", hidden)


def coordinated_sets(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    """`id`, `shard`, `reason` and `trigger`, for each trigger that a suspect holds."""
    settings = stage.settings
    candidates = recurring_phrases(keys, settings.min_documents, settings.max_candidates)
    if len(candidates) == settings.max_candidates:
        stage.warn(f"Only the {len(candidates):,} commonest recurring phrases were checked. Raise `max_candidates`.")
    if not candidates:
        return stage.spark.createDataFrame([], "id string, shard int, reason string, trigger string")
    held = stage.materialize(holders(in_scope(kept_documents(stage.spark, stage.input), settings), keys, candidates))
    triggers = whole_phrases([found for found in weigh(held, candidates) if found.reason(settings.min_documents)])
    allowed = {phrase.strip() for phrase in settings.allow or ()}
    verdicts = [
        (found.number, found.reason(settings.min_documents), phrase, found.accuses_all)
        for found in triggers
        if (phrase := found.candidate.phrase.decode()).strip() not in allowed
    ]
    table = stage.spark.createDataFrame(verdicts, "number int, reason string, trigger string, accuses_all boolean")
    suspects = held.join(F.broadcast(table), "number", "inner").where(F.col("accuses_all") | F.col("marked"))
    return suspects.select("id", "shard", "reason", "trigger")


def find_suspects(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    if unscored := keys.where("unscored").count():
        stage.warn(f"{unscored:,} documents have no language model, so only a change of language shows in them.")
    hiding = keys.where(F.col("hidden").isNotNull() & F.lit(stage.settings.hidden_text))
    hiding = hiding.select("id", "shard", F.lit(HIDDEN_TEXT).alias("reason"), F.col("hidden").alias("trigger"))
    suspects = coordinated_sets(keys, stage).unionByName(hiding).groupBy("id", "shard")
    return suspects.agg(F.min("reason").alias("drop_reason"), F.array_sort(F.collect_set("trigger")).alias("triggers"))


job = CorpusJob(
    Settings,
    keys=find_marks,
    decide=find_suspects,
    decide_only=("min_documents", "allow", "hidden_text", "max_candidates"),
    adds=("triggers",),
    check=lambda stage: check_kenlm(stage, stage.settings.kenlm),
    details=triggers_found,
)

if __name__ == "__main__":
    job.main()
