"""The job that lays out the token stream. Its table has a row for each piece, and is rewritten whole."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.errors import UserError
from tokenmill.runtime.jobs.table import TableJob
from tokenmill.runtime.stage import S, Stage
from tokenmill.tables.commits import replace_table
from tokenmill.tables.documents import kept_documents
from tokenmill.tables.receipts import Details, Receipt
from tokenmill.tables.snapshots import Snapshot

log = logging.getLogger(__name__)

# The `phase` of the pieces that are held out. They follow the stream, and are no part of it.
VALIDATION = "validation"
_MOST_LINES = 50


@dataclass(frozen=True)
class Plan:
    """A stream whose sizes are settled, and whose pieces are yet to be drawn."""

    intended: Details
    pieces: Callable[[], DataFrame]
    details: Callable[[DataFrame], Details]  # of the committed pieces


@dataclass(frozen=True)
class PlanJob(TableJob[S]):
    plan: Callable[[DataFrame, Stage[S]], Plan]
    # What `tokenmill plan` shows, without Spark. It is told whether all that the stage reads is up to date.
    preview: Callable[[Stage[S], bool], Details]

    writes = "plan"

    def run(self, stage: Stage[S]) -> Receipt:
        plan = self.plan(kept_documents(stage.spark, stage.input), stage)
        for rows in plan.intended.values():
            for row in rows[:_MOST_LINES]:
                cells = (value if isinstance(value, str) else f"{key} {value:,}" for key, value in row.items())
                log.info("%s: %s", stage.name, "  ".join(cells))
        pieces = plan.pieces().withColumn("stamp", F.lit(self.made_from(stage)))
        replace_table(pieces, stage.output, stage.fingerprint(), [])
        written = Snapshot.of(stage.output)
        assert written is not None
        if not written.shards:
            raise UserError("Not one piece fits the quotas. Raise `tokens`.")
        return dataclasses.replace(self, details=lambda rows, _: plan.details(rows)).finish(stage, written)
