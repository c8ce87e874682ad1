"""The documents that a stage edited, with their text as it reached the stage."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from tokenmill.errors import UserError
from tokenmill.inspection.run import Row
from tokenmill.storage.location import Location
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.snapshots import Snapshot


class TextUnavailable(UserError):
    """Says why an edit cannot be shown."""


def changed_by(rule: str) -> Any:
    """A condition on rows."""
    import pyarrow.compute as pc

    return pc.map_lookup(pc.field("changes"), pa.scalar(rule), "first").is_valid()


def told(changes: Sequence[tuple[str, int]] | None) -> list[str]:
    return [f"{rule} {'added' if size < 0 else 'removed'} {abs(size):,} bytes" for rule, size in changes or ()]


def _ids_and_texts(table: Snapshot, rows: Sequence[Row]) -> pa.Table:
    import pyarrow.compute as pc
    from deltalake.exceptions import DeltaError

    chosen = pc.field("id").isin([row["id"] for row in rows])
    if not table.is_foreign:
        chosen &= pc.field("shard").isin({row["shard"] for row in rows})
        return dataset_of(table).to_table(["id", "text"], chosen, batch_size=256)
    columns = {column.lower(): column for column in table.columns}
    if "id" not in columns:
        name = table.location.name
        raise TextUnavailable(f"The table {name} has no column `id`, by which to find a document's text there.")
    schema = pa.schema({"id": pa.string(), "text": pa.string()})
    try:
        batches = map(pa.record_batch, table.delta.scan([columns[name] for name in schema.names]))
        found = (batch.rename_columns(schema.names).cast(schema).filter(chosen) for batch in batches)
        return pa.Table.from_batches(found, schema)
    except DeltaError as error:
        raise TextUnavailable(f"The table {table.location.name} cannot be read without Spark: {error}") from error


def texts_of(table: Snapshot, rows: Sequence[Row]) -> list[str]:
    """Of the documents with the `id` and `shard` of these rows."""
    name, texts = table.location.name, dict(zip(*_ids_and_texts(table, rows).to_pydict().values(), strict=True))
    if any(row["id"] not in texts for row in rows):
        raise TextUnavailable(f"The table {name} does not hold the document under this id.")
    if None in texts.values() and not table.is_foreign:
        raise TextUnavailable(f"`tokenmill gc` removed the text from {name}, so the edits cannot be shown.")
    return [texts[row["id"]] or "" for row in rows]


def input_of(table: Snapshot) -> Snapshot:
    """The table that this one was made from, if it still holds what it held then."""
    if not (receipt := table.receipt):
        raise TextUnavailable(f"{table.location.name} is unfinished, so its edits cannot be shown.")
    if not (source := Snapshot.of(Location.of(receipt.input, table.location)) if receipt.input else None):
        raise TextUnavailable(f"The table that {receipt.stage} read is gone, so its edits cannot be shown.")
    if source.state != receipt.input_state:
        raise TextUnavailable(f"The input of {receipt.stage} has changed since it ran. Run the recipe again.")
    return source
