"""Cutting the planned pieces out of encoded documents."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def cut_pieces(tokens: pa.ListArray, pieces: pa.ListArray, eos_id: int, dtype: str) -> pa.RecordBatch:
    """A row for each of each document's pieces: its `file`, its `position`, and its tokens and EOS as `content`."""
    flat = pieces.flatten()
    stored = np.dtype(dtype).newbyteorder("<")
    ids, eos = tokens.values.to_numpy().astype(stored), np.array([eos_id], stored).tobytes()
    lengths = pc.list_value_length(pieces).fill_null(0).to_numpy()
    document_starts = np.repeat(tokens.offsets.to_numpy()[:-1], lengths)
    starts, ends = (document_starts + flat.field(name).to_numpy() for name in ("start", "end"))
    content = pa.array([ids[start:end].tobytes() + eos for start, end in zip(starts, ends, strict=True)], pa.binary())
    return pa.record_batch([flat.field("file"), flat.field("position"), content], ["file", "position", "content"])
