"""Give each document the scores of the named models, in one pass. Nothing is dropped."""

import functools
from collections.abc import Iterator
from typing import Literal, Self

import pyarrow as pa
from pydantic import Field, model_validator
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.scoring import classifiers
from spark_jobs.lib.scoring.classifiers import FastTextModel, Preparation
from spark_jobs.lib.scoring.importance import DsirModel, attachment_for, dsir_file
from spark_jobs.lib.scoring.language_models import KenlmModel, check_kenlm, kenlm_files
from spark_jobs.lib.scoring.samples import language_steps
from tokenmill import DocumentJob, Stage, StageSettings
from tokenmill.runtime.steps.step import ScorerFor, Step
from tokenmill.storage.assets import Fetched
from tokenmill.storage.hub_models import HubModel
from tokenmill.tables.documents import in_scope
from tokenmill.tables.receipts import Details

COLUMNS = {
    "kenlm": "perplexity",
    "fasttext": "fasttext_score",
    "dsir": "dsir_log_weight",
    "classifier": "classifier_score",
}


class Settings(StageSettings):
    kenlm: KenlmModel | None = Field(
        None,
        description="A `train_kenlm` stage, a folder, or a `{lang}.arpa.bin` with its `{lang}.sp.model` beside it.",
    )
    fasttext: FastTextModel | None = Field(None, description="A `train_fasttext` stage, or a published model's file.")
    fasttext_label: str | None = Field(
        None,
        description="The label whose probability is the score. Unset, `positive`, `hq`, `true` or `1`.",
    )
    fasttext_preparation: Preparation | None = Field(
        None, description="What a published model expects done to the text. Unset, it is `as_written`, as for DCLM's."
    )
    dsir: DsirModel | None = Field(None, description="A `train_dsir` stage, or its folder.")
    dsir_weight: Literal["mean", "sum"] = Field(
        "mean", description="How n-grams' weights add up: a mean scaled to a fixed length, or the paper's plain sum."
    )
    classifier: HubModel | None = Field(
        None, description="A `transformers` sequence classifier: a hub name or a folder. It needs the extra `models`."
    )
    classifier_label: str | None = Field(None, description="As `fasttext_label`. A regression model needs none.")
    prefix: str = Field("", pattern=r"^([A-Za-z]\w*)?$", description="Goes before each column's name, as in `edu_`.")

    @model_validator(mode="after")
    def _names_models(self) -> Self:
        if not self.outputs:
            raise ValueError(f"name at least one model: {', '.join(COLUMNS)}")
        for key in sorted(self.model_fields_set):
            if (model := key.partition("_")[0]) in COLUMNS and getattr(self, key) and model not in self.outputs:
                raise ValueError(f"`{key}` is set, but `{model}` names no model")
        return self

    @property
    def outputs(self) -> dict[str, str]:
        """The column of each model that is named."""
        return {key: self.prefix + column for key, column in COLUMNS.items() if getattr(self, key)}

    def added_columns(self) -> set[str]:
        return set(self.outputs.values())


def check(stage: Stage[Settings]) -> None:
    settings = stage.settings
    if settings.kenlm:
        check_kenlm(stage, settings.kenlm)
    if settings.fasttext and not stage.trainer(settings.fasttext):
        classifiers.choose_fasttext(stage, settings.fasttext, settings.fasttext_label, settings.fasttext_preparation)
    if settings.dsir and not stage.trainer(settings.dsir):
        dsir_file(stage, settings.dsir)
    if settings.classifier:
        classifiers.transformer_output(stage, settings.classifier, settings.classifier_label)


def _scorers(stage: Stage[Settings]) -> Iterator[tuple[str, ScorerFor, Fetched]]:
    """For each model that is named: its key, its scorers and its files."""
    from udfs.scoring.dsir import weigher
    from udfs.scoring.kenlm import language_model

    settings = stage.settings
    if settings.kenlm:
        files = kenlm_files(stage, settings.kenlm)
        yield "kenlm", functools.partial(language_model, files), files
    if model := settings.fasttext:
        choice = classifiers.choose_fasttext(stage, model, settings.fasttext_label, settings.fasttext_preparation)
        yield "fasttext", choice.scorer_for, choice.files
    if settings.dsir:
        files = dsir_file(stage, settings.dsir)
        yield "dsir", functools.partial(weigher, files, settings.dsir_weight == "sum"), files
    if settings.classifier:
        output = classifiers.transformer_output(stage, settings.classifier, settings.classifier_label)
        files, languages = stage.fetch(settings.classifier), classifiers.published_languages(stage)
        yield "classifier", functools.partial(classifiers.transformer_scorer, files, output, languages), files


def steps(stage: Stage[Settings], schema: pa.Schema) -> list[Step]:
    models = list(_scorers(stage))
    scorers = {stage.settings.outputs[key]: scorer_for for key, scorer_for, _ in models}
    return [*language_steps(stage), Step.scoring(scorers, [files for _, _, files in models])]


def scored_by_language(table: DataFrame, stage: Stage[Settings]) -> Details:
    columns = list(stage.settings.outputs.values())
    totals = in_scope(table, stage.settings).groupBy("lang").agg(F.count("*"), *map(F.count, columns))
    rows = [
        {"column": column, "lang": language, "scored": scored, "null": documents - scored}
        for language, documents, *counts in sorted(totals.collect(), key=lambda row: (-row[1], row[0] or ""))
        for column, scored in zip(columns, counts, strict=True)
    ]
    for column in columns:
        if lacking := [row for row in rows if row["column"] == column and not row["scored"]]:
            counts = ", ".join("{lang}: {null:,}".format(**row) for row in lacking)
            stage.warn(f"`{column}` is null in languages that have no model ({counts}).")
    return {"Scores": rows}


def dsir_model(stage: Stage[Settings]) -> dict[str, bytes]:
    if not (model := stage.settings.dsir):
        return {}
    return {attachment_for(stage.settings.outputs["dsir"]): dsir_file(stage, model).path().read_bytes()}


job = DocumentJob(
    Settings,
    steps=steps,
    check=check,
    details=scored_by_language,
    cutoffs=lambda table, stage: {column: {} for column in sorted(stage.settings.added_columns())},
    attachments=dsir_model,
)

if __name__ == "__main__":
    job.main()
