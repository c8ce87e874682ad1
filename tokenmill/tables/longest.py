"""A table's longest documents, which decide how much of it a task can hold at once."""

from pyspark.sql import functions as F

from tokenmill.errors import UserError
from tokenmill.spark.session import BATCH_BYTES, Engine
from tokenmill.tables.documents import kept_documents, read_table
from tokenmill.tables.snapshots import Snapshot

# The default of ingest's `max_record_size`. Tokenmill's own tables hold nothing larger unless the user raised that.
LARGEST_DOCUMENT = 64 * 10**6
_MOST_COUNTED = 1024


def _longest(engine: Engine, table: Snapshot) -> list[int]:
    if not table.is_foreign:
        if not table.receipt or table.receipt.total("bytes_out", "kept") < BATCH_BYTES:
            return []
        sizes = read_table(engine.spark, table).where(F.col("kept")).select("text_bytes")
        return [size for (size,) in sizes.orderBy(F.desc("text_bytes")).take(_MOST_COUNTED)]
    # Only the text itself can tell, so it is read as if every document were as large as can be.
    engine.fit_batches([LARGEST_DOCUMENT] * 2)
    sizes = kept_documents(engine.spark, table).select("id", "text_bytes")
    longest = sizes.orderBy(F.desc("text_bytes"), "id").take(_MOST_COUNTED)
    if longest and longest[0].text_bytes > LARGEST_DOCUMENT:
        raise UserError(
            f"The document {longest[0].id!r} of {table.location} has {longest[0].text_bytes:,} bytes, and the limit is "
            f"{LARGEST_DOCUMENT:,}. Split it, or name the table under `sources`: `ingest` drops it as `too_large`."
        )
    return [row.text_bytes for row in longest]


def fit_to_longest(engine: Engine, table: Snapshot | None) -> None:
    """Set Spark up for reading this table. Refuses one from elsewhere that holds a document over the limit."""
    engine.fit_tasks([])
    longest = _longest(engine, table) if table else []
    engine.fit_batches(longest)
    engine.fit_tasks(longest)
