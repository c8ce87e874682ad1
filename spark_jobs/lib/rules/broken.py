"""Every rule that a document breaks, and so what each rule adds to the others."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill import Stage
from tokenmill.tables.receipts import Details
from udfs.rules.step import BROKEN_RULES

VERDICT_FIELDS = {"drop_reason": pa.string(), "error": pa.string(), BROKEN_RULES: pa.list_(pa.string())}


def rules_broken(table: DataFrame, stage: Stage[Any]) -> Details:
    """`alone` is the number of documents that would stay if that rule were switched off."""
    reason = F.coalesce("drop_reason", "flag_reason")
    rejected = table.where(F.array_contains(BROKEN_RULES, reason))
    pairs = rejected.select(F.explode(BROKEN_RULES).alias("rule"), (F.size(BROKEN_RULES) == 1).alias("is_alone"))
    counts = pairs.groupBy("rule").agg(F.count("*").alias("broken by"), F.count_if("is_alone").alias("alone"))
    return {"Rules": sorted((row.asDict() for row in counts.collect()), key=lambda row: (-row["alone"], row["rule"]))}
