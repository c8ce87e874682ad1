"""Cutting the planned pieces out of encoded documents."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_OF_THE_DOCUMENT = ("id", "source", "origin", "url")


def cut_pieces(documents: pa.RecordBatch, eos_id: int, dtype: str) -> pa.RecordBatch:
    """A row for each of each document's `pieces`, with its tokens as `content`, and `mask` if there is `loss_mask`.

    An EOS follows where `token_count` leaves room for one. In a masked document it does not count toward the loss.
    """
    tokens, pieces = documents["tokens"], documents["pieces"].flatten()
    owners = np.repeat(np.arange(len(documents)), pc.list_value_length(documents["pieces"]).fill_null(0).to_numpy())
    stored = np.dtype(dtype).newbyteorder("<")
    ids, eos = tokens.values.to_numpy().astype(stored), np.array([eos_id], stored).tobytes()
    spans = list(zip(*(pieces.field(name).to_pylist() for name in ("start", "end", "token_count")), strict=True))
    contents = [
        ids[base + start : base + end].tobytes() + eos * (count - (end - start))
        for base, (start, end, count) in zip(tokens.offsets.to_numpy()[owners].tolist(), spans, strict=True)
    ]
    columns = {field.name: pieces.field(field.name) for field in pieces.type}
    columns |= {name: documents[name].take(owners) for name in _OF_THE_DOCUMENT}
    columns["content"] = pa.array(contents, pa.binary())
    if "loss_mask" in documents.schema.names:
        masks = documents["loss_mask"].to_pylist()
        parts = [
            b"\1" * count if (mask := masks[owner]) is None else mask[start:end].ljust(count, b"\0")
            for owner, (start, end, count) in zip(owners.tolist(), spans, strict=True)
        ]
        columns["mask"] = pa.array(parts, pa.binary())
    return pa.record_batch(columns)
