"""dedup_substring without anchors, as a job to measure it against: it asks the corpus about every window."""

import dataclasses

from pyspark.sql import DataFrame

from spark_jobs import dedup_substring
from spark_jobs.lib.dedup.rounds import Inquiry
from tokenmill import Stage
from udfs.dedup.blocks import Block, Search
from udfs.dedup.searches import covered


def find_repeats(keys: DataFrame, stage: Stage[dedup_substring.Settings]) -> DataFrame:
    width = stage.settings.min_words

    def search(block: Block) -> Search:
        windows = block.windows(width)
        answers = yield windows.keys
        return covered(len(block.hashes), windows.starts[answers.is_repeat], width)

    return Inquiry.over(keys, stage, search).counted().cuts()


job = dataclasses.replace(dedup_substring.job, decide=find_repeats)
