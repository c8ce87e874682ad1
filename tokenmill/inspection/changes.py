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


def texts_of(table: Snapshot, rows: Sequence[Row]) -> list[str]:
    """Of the documents with the `id` and `shard` of these rows."""
    import pyarrow.compute as pc

    dataset, name = dataset_of(table), table.location.name
    columns = {column.lower(): pc.field(column) for column in dataset.schema.names}
    if "id" not in columns:
        raise TextUnavailable(f"The table {name} has no column `id`, by which to find a document's text there.")
    id = columns["id"].cast(pa.string())
    chosen = id.isin([row["id"] for row in rows])
    if not table.is_foreign:
        chosen &= pc.field("shard").isin({row["shard"] for row in rows})
    found = dataset.to_table({"id": id, "text": columns["text"].cast(pa.string())}, chosen, batch_size=256)
    texts = dict(zip(*found.to_pydict().values(), strict=True))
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
