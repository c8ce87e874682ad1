"""Remove the lines or paragraphs that the corpus repeats, such as menus and notices."""

from typing import Literal

from pydantic import Field
from pyspark.sql import DataFrame

from spark_jobs.lib.dedup import passages, survivors
from spark_jobs.lib.dedup.earlier import DedupJob, check_against
from spark_jobs.lib.dedup.rounds import Inquiry
from tokenmill import Stage


class Settings(passages.PassageSettings):
    unit: Literal["line", "paragraph"] = Field(
        "line", description="What to compare. Paragraphs are separated by blank lines."
    )
    keep: Literal["one", "none"] = Field("one", description="How many copies stay. CCNet keeps none.")
    min_count: int = Field(2, ge=2, description="A line that occurs less often is left alone.")


def find_repeats(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    from udfs.dedup.searches import repeated_lines

    keep_one = stage.settings.keep == "one"
    inquiry = Inquiry.over(keys, stage, lambda block: repeated_lines(block, keep_one))
    return inquiry.counted(stage.settings.min_count).cuts()


job = DedupJob(
    Settings,
    keys=lambda documents, stage: passages.unit_keys(documents, stage, stage.settings.unit),
    decide=find_repeats,
    apply=lambda documents, stage: passages.cut_units(documents, stage, stage.settings.unit, "duplicate_lines"),
    decide_only=("keep", "min_count", "against"),
    hashing=lambda stage: passages.hashed_with(stage, stage.settings.unit),
    context=survivors.source_order,
    check=check_against,
)

if __name__ == "__main__":
    job.main()
