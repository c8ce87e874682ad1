"""Drop documents by their licence, by their page's opt-out signals, and by a takedown list."""

import functools
from typing import Annotated, Literal

import pyarrow as pa
from pydantic import AfterValidator, BeforeValidator, Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.licensing import takedown
from tokenmill import DocumentJob, Stage, StageSettings
from tokenmill.recipe.settings import one_or_many
from tokenmill.runtime.steps.in_spark import arrow_schema_of, through_steps
from tokenmill.runtime.steps.step import Step
from tokenmill.storage.assets import Asset
from tokenmill.tables.columns import schema_of
from tokenmill.tables.receipts import Details
from udfs.licensing.policy import LicensePolicy
from udfs.licensing.step import TAKEDOWN, judging

_LICENSES_SHOWN = 100


def _checked(entries: list[str]) -> list[str]:
    LicensePolicy(entries, (), drop_unlicensed=False)
    return entries


Licenses = Annotated[list[str], BeforeValidator(one_or_many), AfterValidator(_checked)]


class Settings(StageSettings):
    allow: Licenses = Field([], description="SPDX ids, or patterns with `*`. A document under any other is dropped.")
    deny: Licenses = Field([], description="Licences to drop, written as in `allow`, which it overrules.")
    unlicensed: Literal["keep", "drop"] | None = Field(
        None, description="What to do with a document that has no licence. Unset, `drop` if there is an allow list."
    )
    page_licenses: bool = Field(False, description="Take a page's Creative Commons links as its licence.")
    opt_outs: bool = Field(True, description="Drop pages that refuse AI training, or text and data mining.")
    takedown: list[str] | Asset = Field(
        [], description="Addresses, domains, ids or repositories to drop: a list, or a file of lines."
    )


def _license_step(settings: Settings, schema: pa.Schema) -> Step:
    drop_unlicensed = settings.unlicensed == "drop" if settings.unlicensed else bool(settings.allow)
    policy = settings.allow, settings.deny, drop_unlicensed
    prepare = functools.partial(judging, policy, settings.page_licenses, settings.opt_outs, "license" in schema.names)
    writes = schema_of("drop_reason", license=pa.string())
    return Step.by_document(prepare, ("license", "meta"), writes, replaces=["license"])


def steps(stage: Stage[Settings], schema: pa.Schema) -> list[Step]:
    return [_license_step(stage.settings, schema), *([takedown.step(stage)] if stage.settings.takedown else [])]


def filter_licenses(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    """In a workspace, a document's names from before they were masked are in the first table."""
    rows = through_steps(documents, [_license_step(stage.settings, arrow_schema_of(documents))])
    if stage.settings.takedown:
        rows = rows.withColumn("drop_reason", F.when(takedown.is_listed(stage), TAKEDOWN).otherwise(rows.drop_reason))
    return rows


def details(table: DataFrame, stage: Stage[Settings]) -> Details:
    fates = F.count_if("kept").alias("kept"), F.count_if(~F.col("kept")).alias("dropped")
    by_license = table.groupBy("license").agg(*fates).orderBy(F.desc(F.col("kept") + F.col("dropped")), "license")
    found = {"Documents by licence": [row.asDict() for row in by_license.take(_LICENSES_SHOWN)]}
    return found | (takedown.report(stage) if stage.settings.takedown else {})


job = DocumentJob(Settings, filter_licenses, steps=steps, adds=("license",), check=takedown.entries, details=details)

if __name__ == "__main__":
    job.main()
