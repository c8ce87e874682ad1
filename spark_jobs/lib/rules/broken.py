"""Every rule that a document breaks, and so what each rule adds to the others."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill import Stage
from tokenmill.tables.receipts import Details

BROKEN_RULES = "broken_rules"
VERDICT_FIELDS = f"drop_reason string, error string, {BROKEN_RULES} array<string>"


def verdict(broken: Sequence[str]) -> dict[str, Any]:
    """The drop is charged to the first."""
    return {"drop_reason": broken[0] if broken else None, BROKEN_RULES: broken}


def rules_broken(table: DataFrame, stage: Stage[Any]) -> Details:
    """`alone` is the number of documents that would stay if that rule were switched off."""
    reason = F.coalesce("drop_reason", "flag_reason")
    rejected = table.where(F.array_contains(BROKEN_RULES, reason))
    pairs = rejected.select(F.explode(BROKEN_RULES).alias("rule"), (F.size(BROKEN_RULES) == 1).alias("is_alone"))
    counts = pairs.groupBy("rule").agg(F.count("*").alias("broken by"), F.count_if("is_alone").alias("alone"))
    return {"Rules": sorted((row.asDict() for row in counts.collect()), key=lambda row: (-row["alone"], row["rule"]))}
