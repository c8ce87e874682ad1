"""Anyone's rows as documents, with the standard columns that steps rely on."""

import hashlib
import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tokenmill.errors import UserError, suggestion
from tokenmill.tables.columns import COLUMNS, VERDICT

# What says where a document came from. A stage changes these only to mask them.
PROVENANCE = ("id", "source", "source_id", "origin", "url", "meta")
_USED = (*PROVENANCE, "text", "kind", "lang", "script", "kept", "flags", *VERDICT)
_BATCH_ROWS, _BATCH_BYTES = 4096, 2**23


def document_schema(schema: pa.Schema) -> pa.Schema:
    if "text" not in schema.names:
        raise UserError(f"The data has no column `text`. {suggestion('text', schema.names)}")
    if twice := [name for name in schema.names if schema.names.count(name) > 1]:
        raise UserError(f"The data has two columns named `{twice[0]}`.")
    return pa.schema({field.name: field.type for field in schema} | {name: COLUMNS[name] for name in _USED})


def _standard(values: pa.Array, name: str) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), COLUMNS[name])
    if name == "meta" and pa.types.is_nested(values.type):
        rows = values.to_pylist(maps_as_pydicts="lossy")
        return pa.array([None if row is None else json.dumps(row, ensure_ascii=False, default=str) for row in rows])
    if name == "changes" and pa.types.is_struct(values.type):
        # pandas holds a map as dicts, which Arrow takes for structs.
        rows = [row and {key: size for key, size in row.items() if size is not None} for row in values.to_pylist()]
        return pa.array(rows, COLUMNS[name])
    try:
        return values.cast(COLUMNS[name])
    except pa.ArrowException as error:
        raise UserError(f"The column `{name}` must hold {COLUMNS[name]}. Convert it, or rename it. {error}") from error


def as_documents(batch: pa.RecordBatch, source: str = "") -> pa.RecordBatch:
    """In the form of `document_schema`. A row with no `id` gets a hash of its text."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns |= {name: _standard(columns.get(name, pa.nulls(len(batch))), name) for name in _USED}
    defaults = {"text": "", "source": source, "kind": "prose", "kept": True, "flags": []}
    columns |= {name: columns[name].fill_null(pa.scalar(value, COLUMNS[name])) for name, value in defaults.items()}
    if columns["id"].null_count:
        texts = columns["text"].cast(pa.binary()).to_pylist()
        hashes = [hashlib.md5(text, usedforsecurity=False).hexdigest() for text in texts]
        columns["id"] = columns["id"].fill_null(pa.array(hashes))
    return pa.record_batch(columns)


def in_batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """Of about the size that Spark hands to a step."""
    for batch in table.to_batches(_BATCH_ROWS):
        parts = min(len(batch), 1 + batch.nbytes // _BATCH_BYTES)
        for rows in np.array_split(np.arange(len(batch)), parts) if parts else ():
            yield batch.slice(rows[0], len(rows))
