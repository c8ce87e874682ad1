"""The job that lays out the token stream. Its table has a row for each piece, and is rewritten whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.commits import replace_table
from tokenmill.documents import kept_documents
from tokenmill.jobs.table import TableJob
from tokenmill.receipts import Receipt
from tokenmill.stage import S, Stage
from tokenmill.tables import Snapshot


@dataclass(frozen=True)
class PlanJob(TableJob[S]):
    plan: Callable[[DataFrame, Stage[S]], DataFrame]

    writes = "plan"

    def run(self, stage: Stage[S]) -> Receipt:
        pieces = self.plan(kept_documents(stage.spark, stage.input), stage)
        replace_table(pieces.withColumn("stamp", F.lit(self.made_from(stage))), stage.output, stage.fingerprint(), [])
        written = Snapshot.of(stage.output)
        assert written is not None
        return self.finish(stage, written)
