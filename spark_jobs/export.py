"""Write the token stream as shard files that a trainer reads, or the documents as text."""

from pyspark.sql import DataFrame

from spark_jobs.lib.exporting.settings import ExportSettings
from spark_jobs.lib.exporting.text import text_dataset
from spark_jobs.lib.exporting.tokens import token_dataset
from spark_jobs.lib.mixing.mixture import plan_mixture
from spark_jobs.lib.mixing.phases import MixSettings
from tokenmill import Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.runtime.jobs.export import Dataset, ExportJob, document_columns


def check(stage: Stage[ExportSettings]) -> None:
    settings, columns = stage.settings, document_columns(stage)
    if not settings.is_text and (missing := sorted({"tokens", "token_count", "token_hash"} - columns)):
        raise UserError(
            f"It needs the column `{missing[0]}`, which its input lacks. Put `encode` before it, or export text."
        )
    if missing := sorted(set(settings.extra_columns or ()) - columns):
        raise UserError(f"extra_columns: its input has no `{missing[0]}`. {suggestion(missing[0], columns)}")


def prepare(documents: DataFrame, plan: DataFrame | None, stage: Stage[ExportSettings]) -> Dataset:
    if stage.settings.is_text:
        return text_dataset(documents, plan, stage)
    if plan is None:
        plan = stage.materialize(plan_mixture(documents, MixSettings(), stage).pieces())
    return token_dataset(documents, plan, stage)


job = ExportJob(ExportSettings, prepare, check=check)

if __name__ == "__main__":
    job.main()
