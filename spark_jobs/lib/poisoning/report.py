"""The triggers that a screen found, with examples to read."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill import Stage
from tokenmill.tables.receipts import Details

_MOST_TRIGGERS = 100
_BEFORE, _AFTER = 40, 60


def triggers_found(table: DataFrame, stage: Stage[Any]) -> Details:
    reason = F.coalesce("drop_reason", "flag_reason").alias("reason")
    suspects = table.select("id", "text", reason, F.explode("triggers").alias("trigger")).where(F.isnotnull("reason"))
    place = F.position("trigger", "text")
    # Hidden text is no longer in `text`, so its examples are the document's start.
    excerpt = F.substring("text", F.greatest(place - _BEFORE, F.lit(1)), F.length("trigger") + _BEFORE + _AFTER)
    example = F.concat_ws(": ", "id", excerpt)
    triggers = suspects.groupBy("trigger").agg(
        F.mode("reason", deterministic=True).alias("reason"),
        F.count("*").alias("documents"),
        F.min(example).alias("example"),
        F.max(example).alias("another"),
    )
    rows = [row.asDict() for row in triggers.orderBy(F.desc("documents"), "trigger").take(_MOST_TRIGGERS)]
    return {"Triggers": rows} if rows else {}
