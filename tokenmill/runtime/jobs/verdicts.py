"""The job that reports on a model. No later stage reads its table, which is small and is rewritten whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.runtime.jobs.table import TableJob
from tokenmill.runtime.stage import S, Stage
from tokenmill.tables.commits import own_snapshot, replace_table
from tokenmill.tables.receipts import Details, Receipt
from tokenmill.tables.snapshots import Snapshot


@dataclass(frozen=True)
class VerdictJob(TableJob[S]):
    judge: Callable[[Stage[S]], tuple[DataFrame, Details]]
    # The `verdict` of rows that a rerun tries again.
    retries: str = field(kw_only=True)

    writes = "verdicts"
    input_is_optional = True

    def reason_to_run(self, stage: Stage[S]) -> str | None:
        if (reason := super().reason_to_run(stage)) or not (receipt := self.receipt(stage)):
            return reason
        failed = sum(row["passages"] for row in receipt.details["Verdicts"] if row["verdict"] == self.retries)
        return f"{failed:,} of its passages got no answer" if failed else None

    def run(self, stage: Stage[S]) -> Receipt:
        own_snapshot(stage.output)
        rows, details = self.judge(stage)
        counts = [{"verdict": name, "passages": n} for name, n in sorted(rows.groupBy("verdict").count().collect())]
        replace_table(rows.withColumn("stamp", F.lit(self.made_from(stage))), stage.output, stage.fingerprint(), [])
        written = Snapshot.of(stage.output)
        assert written is not None
        return self.finish(stage, written, details | {"Verdicts": counts})
