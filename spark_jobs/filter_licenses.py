"""Drop documents by their licence, by their page's opt-out signals, and by a takedown list."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.licensing import takedown
from tokenmill import DocumentJob, Stage, StageSettings
from tokenmill.recipe.settings import one_or_many
from tokenmill.spark.wrappers import per_document
from tokenmill.storage.assets import Asset
from tokenmill.tables.documents import with_results
from tokenmill.tables.receipts import Details
from udfs.code.licenses import all_of
from udfs.licensing.policy import LicensePolicy, opt_out
from udfs.licensing.statements import stated_license
from udfs.text.creative_commons import licences_in

_SIGNALS = ("robots", "tdm_reservation", "creative_commons")
_LICENSES_SHOWN = 100


def _checked(entries: list[str]) -> list[str]:
    LicensePolicy(entries, (), drop_unlicensed=False)
    return entries


Licenses = Annotated[list[str], BeforeValidator(one_or_many), AfterValidator(_checked)]


class Settings(StageSettings):
    allow: Licenses = Field([], description="SPDX ids, or patterns with `*`. A document under any other is dropped.")
    deny: Licenses = Field([], description="The same, for licences to drop. It overrules `allow`.")
    unlicensed: Literal["keep", "drop"] | None = Field(
        None, description="For a document with no licence. Unset, it is dropped if there is an allow list."
    )
    page_licenses: bool = Field(False, description="Take a page's Creative Commons links as its licence.")
    opt_outs: bool = Field(True, description="Drop pages that refuse AI training, or text and data mining.")
    takedown: list[str] | Asset = Field(
        [], description="Addresses, domains, ids or repositories to drop: a list, or a file of lines."
    )


def judging(settings: dict[str, Any]) -> Callable[..., dict[str, Any]]:
    drop_unlicensed = settings["unlicensed"] == "drop" if settings["unlicensed"] else bool(settings["allow"])
    policy = LicensePolicy(settings["allow"], settings["deny"], drop_unlicensed)

    def judge_one(stated: str | None, robots: str | None, tdm: str | None, links: str | None) -> dict[str, Any]:
        # Someone else's table spells its licences in its own way.
        license = stated_license({"license": stated})
        if license is None and links and settings["page_licenses"]:
            license = all_of(licences_in(links))
        reason = opt_out(robots, tdm) if settings["opt_outs"] else None
        return {"license": license, "drop_reason": reason or policy.drop_reason(license)}

    return judge_one


def _stated(documents: DataFrame) -> Column:
    kind = dict(documents.dtypes).get("license")
    if kind is None:
        return F.get_json_object("meta", "$.license")
    return F.array_join("license", " AND ") if kind == "array<string>" else F.col("license").cast("string")


def filter_licenses(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    inputs = {"_stated": _stated(documents)} | {f"_{key}": F.get_json_object("meta", f"$.{key}") for key in _SIGNALS}
    prepare = functools.partial(judging, stage.settings.model_dump(exclude={"takedown"}))
    verdict = per_document(prepare, "license string, drop_reason string", *inputs)
    rows = with_results(documents.withColumns(inputs).drop("license"), verdict).drop(*inputs)
    if stage.settings.takedown:
        rows = rows.withColumn("drop_reason", F.when(takedown.is_listed(stage), "takedown").otherwise(rows.drop_reason))
    return rows


def details(table: DataFrame, stage: Stage[Settings]) -> Details:
    fates = F.count_if("kept").alias("kept"), F.count_if(~F.col("kept")).alias("dropped")
    by_license = table.groupBy("license").agg(*fates).orderBy(F.desc(F.col("kept") + F.col("dropped")), "license")
    found = {"Documents by licence": [row.asDict() for row in by_license.take(_LICENSES_SHOWN)]}
    return found | (takedown.report(stage) if stage.settings.takedown else {})


job = DocumentJob(Settings, filter_licenses, adds=("license",), check=takedown.entries, details=details)

if __name__ == "__main__":
    job.main()
