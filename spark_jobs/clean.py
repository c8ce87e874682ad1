"""Repair garbled text, remove invisible characters, tidy white space, mask personal data, and name the language."""

import functools
from collections.abc import Callable
from typing import Any

from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from spark_jobs.lib.privacy.columns import other_columns, with_masked_columns
from spark_jobs.lib.privacy.policy import Pii, report_findings, require_maskable, warn_of_history
from tokenmill import DocumentJob, Stage, StageSettings, UserError
from tokenmill.spark.wrappers import per_document
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.tables.documents import with_results
from tokenmill.tables.receipts import Details
from udfs.chat.turns import TURNS_TYPE
from udfs.privacy.kinds import Action, Kind
from udfs.text import language_models

FIELDS = (
    "text string, changes map<string,bigint>, lang string, script string, hidden_text string, "
    "drop_reason string, error string"
)


class Settings(StageSettings):
    fix_mojibake: bool = Field(True, description="Repair text that was decoded in the wrong encoding.")
    mask_urls: bool = Field(False, description="Replace web addresses with `<URL>`, except in code.")
    pii: Pii = Field(
        {},
        description="Personal data and secrets: `true` masks every kind, a list masks those, "
        "and a mapping gives each kind, or `all`, an action.",
    )
    language_model: Asset | None = Field(
        None, description="A fastText model that names languages, such as lid.176 or GlotLID. Unset, CLD2 does."
    )

    def added_columns(self) -> set[str]:
        return {name for name, is_on in (("lang_score", self.language_model), ("pii_counts", self.pii)) if is_on}


def cleaning(
    fix_mojibake: bool, mask_urls: bool, pii: dict[Kind, Action], model: Fetched | None
) -> Callable[..., dict[str, Any]]:
    from udfs.cleaning.documents import DocumentCleaner
    from udfs.cleaning.text import Cleaner

    return DocumentCleaner(Cleaner(fix_mojibake, mask_urls), pii, language_models.load(model.path()) if model else None)


def check(stage: Stage[Settings]) -> None:
    settings = stage.settings
    if (model := settings.language_model) and not stage.trainer(model):
        path = stage.fetch(model).path()
        if fault := language_models.fault_of(path):
            raise UserError(f"language_model: {path} {fault}.")
    if settings.languages and stage.producer and not stage.producer.job.reads:
        raise UserError("No document has a language before it, so `languages` would leave them all as they are.")
    if settings.pii:
        require_maskable(stage)


def clean(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    model = stage.ship(settings.language_model) if settings.language_model else None
    prepare = functools.partial(cleaning, settings.fix_mojibake, settings.mask_urls, settings.pii, model)
    # Someone else's table may have a `turns` that counts them.
    has_turns = dict(documents.dtypes).get("turns") == DataType.fromDDL(TURNS_TYPE).simpleString()
    fields = FIELDS + f", turns {TURNS_TYPE}" * has_turns + ", lang_score double" * bool(model)
    inputs = {"_turns": F.col("turns") if has_turns else F.lit(None).cast(TURNS_TYPE)}
    if settings.pii:
        warn_of_history(stage)
        documents = documents.drop("pii_counts")
        fields += ", pii_counts map<string,int>, masked map<string,string>"
        inputs["_others"] = other_columns(documents)
    # `masked` is applied before the other results, so that it cannot put an old `hidden_text` back.
    rows = documents.withColumns(inputs).withColumn("_clean", per_document(prepare, fields, "text", "kind", *inputs))
    if settings.pii:
        rows = with_masked_columns(rows, documents, F.col("_clean.masked"))
    return with_results(rows, F.col("_clean").dropFields("masked")).drop("_clean", *inputs)


def details(table: DataFrame, stage: Stage[Settings]) -> Details:
    return report_findings(table, stage) if stage.settings.pii else {}


job = DocumentJob(Settings, clean, adds=("hidden_text",), check=check, details=details)

if __name__ == "__main__":
    job.main()
