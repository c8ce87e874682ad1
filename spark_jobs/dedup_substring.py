"""Cut out every long passage that occurred before, in the same document or in any other."""

from pydantic import Field
from pyspark.sql import DataFrame

from spark_jobs.lib.dedup import passages, survivors
from spark_jobs.lib.dedup.earlier import DedupJob, check_against
from spark_jobs.lib.dedup.rounds import Inquiry
from tokenmill import Stage


class Settings(passages.PassageSettings):
    min_words: int = Field(
        50, ge=5, le=1000, description="The shortest passage that is cut. Each Han character is a word."
    )


def find_repeats(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    from udfs.dedup.searches import repeated_passages

    width = stage.settings.min_words
    # One round for the anchors, and one for the windows around those that recur.
    return Inquiry.over(keys, stage, lambda block: repeated_passages(block, width)).counted().counted().cuts()


job = DedupJob(
    Settings,
    keys=lambda documents, stage: passages.unit_keys(documents, stage, "word"),
    decide=find_repeats,
    apply=lambda documents, stage: passages.cut_units(documents, stage, "word", "duplicate_passages"),
    decide_only=("min_words", "against"),
    hashing=lambda stage: passages.hashed_with(stage, "word"),
    context=survivors.source_order,
    check=check_against,
)

if __name__ == "__main__":
    job.main()
