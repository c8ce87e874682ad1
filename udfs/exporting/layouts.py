"""How each trainer wants a shard of tokens laid out."""

import contextlib
import csv
import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from udfs.exporting.megatron import index_bytes, token_dtype
from udfs.exporting.shard_files import ShardFiles

_TRACE = pa.schema(
    dict.fromkeys(("token_offset", "token_count", "start", "end"), pa.int64())
    | {"epoch": pa.int32()}
    | dict.fromkeys(("id", "source", "origin", "url"), pa.string())
)
_TOKENS_PER_ROW_GROUP = 2**22


@dataclass(frozen=True)
class Layout:
    format: str
    vocab_size: int
    masked: bool = False
    sequence_length: int = 0
    tokenizer_name: str = ""

    @property
    def dtype(self) -> str:
        if self.format == "megatron":
            return token_dtype(self.vocab_size)
        return "int32" if self.format == "parquet" else "uint16" if self.vocab_size <= 2**16 else "uint32"


@dataclass(frozen=True)
class Run:
    """Consecutive pieces. Their `token_offset` counts from the start of the shard."""

    pieces: pa.Table
    lengths: NDArray[np.int64]
    ends: NDArray[np.int64]
    content: bytes
    mask: bytes


Append = Callable[[Run], None]


@contextlib.contextmanager
def _megatron(files: ShardFiles, layout: Layout) -> Iterator[Append]:
    data, lengths = files.open(".bin"), []
    mask = files.open(".bin", "loss_mask", aside=True) if layout.masked else io.BytesIO()

    def append(run: Run) -> None:
        data.write(run.content)
        mask.write(run.mask)
        lengths.append(run.lengths)

    yield append
    files.open(".idx", "index").write(index_bytes(np.concatenate(lengths), layout.dtype))
    if layout.masked:
        files.open(".idx", "loss_mask_index", aside=True).write(index_bytes(np.concatenate(lengths), "uint8"))


@contextlib.contextmanager
def _nanotron(files: ShardFiles, layout: Layout) -> Iterator[Append]:
    """datatrove's layout."""
    data, index, total = files.open(".ds"), files.open(".ds.index", "index"), 0
    mask = files.open(".ds.loss", "loss_mask") if layout.masked else io.BytesIO()

    def append(run: Run) -> None:
        nonlocal total
        data.write(run.content)
        mask.write(run.mask)
        index.write(run.ends.astype("<u8").tobytes())
        total = int(run.ends[-1])

    yield append
    lines = f"{layout.tokenizer_name}|{np.dtype(layout.dtype).itemsize}\n{total}\n{total / 1e6:.3g} MT"
    files.open(".ds.metadata", "metadata").write(lines.encode())


@contextlib.contextmanager
def _olmo(files: ShardFiles, layout: Layout) -> Iterator[Append]:
    """Dolma's layout: despite its name, the `.npy` has no header."""
    data = files.open(".npy")
    mask = files.open(".npy", "loss_mask", aside=True) if layout.masked else io.BytesIO()
    packed = gzip.GzipFile("", "wb", 6, files.open(".csv.gz", "index"), mtime=0)
    with io.TextIOWrapper(packed, encoding="utf-8", newline="") as text:
        index = csv.writer(text)

        def append(run: Run) -> None:
            data.write(run.content)
            mask.write(run.mask)
            columns = (run.pieces[name].to_pylist() for name in ("token_offset", "token_count", "id", "origin"))
            for start, count, id, origin in zip(*columns, strict=True):
                file, mark, record = (origin or "").rpartition("#")
                place = (file, record) if mark and record.isdecimal() else (origin or "", 0)
                index.writerow((start, start + count, id, *place))

        yield append


@contextlib.contextmanager
def _parquet(files: ShardFiles, layout: Layout) -> Iterator[Append]:
    """Rows of `sequence_length` tokens. `seq_lengths` takes a row apart into its documents."""
    length, fields = layout.sequence_length, {"input_ids": pa.int32(), "seq_lengths": pa.int32()}
    fields |= {"loss_mask": pa.uint8()} if layout.masked else {}
    schema = pa.schema({name: pa.list_(kind) for name, kind in fields.items()})
    add_rows = files.parquet(".parquet", "", schema, max(1, _TOKENS_PER_ROW_GROUP // length))
    ids, mask, ends = np.empty(0, "<i4"), np.empty(0, np.uint8), np.empty(0, np.int64)

    def write(count: int) -> None:
        nonlocal ids, mask, ends
        rows = np.append(np.arange(0, count, length), count)
        bounds = np.union1d(rows, ends[ends < count])
        lists = {
            "input_ids": (rows, ids[:count]),
            "seq_lengths": (np.searchsorted(bounds, rows), np.diff(bounds)),
            "loss_mask": (rows, mask[:count]),
        }
        add_rows(pa.table({name: pa.ListArray.from_arrays(*map(pa.array, lists[name])) for name in fields}))
        ids, mask, ends = ids[count:], mask[count:], ends[ends > count] - count

    def append(run: Run) -> None:
        nonlocal ids, mask, ends
        ends = np.append(ends, len(ids) + run.lengths.cumsum())
        ids, mask = (
            np.append(ids, np.frombuffer(run.content, "<i4")),
            np.append(mask, np.frombuffer(run.mask, np.uint8)),
        )
        write(len(ids) // length * length)

    yield append
    write(len(ids))


_WRITERS = {"megatron": _megatron, "nanotron": _nanotron, "olmo": _olmo, "parquet": _parquet}


def write_shard(batches: Iterable[pa.RecordBatch], layout: Layout, files: ShardFiles) -> dict[str, int]:
    """Write pieces, as `cut_pieces` makes them, in the order given. Returns their counts."""
    tokens = documents = 0
    add_to_trace = files.trace(_TRACE)
    with _WRITERS[layout.format](files, layout) as append:
        for batch in batches:
            lengths = batch["token_count"].to_numpy()
            ends = tokens + lengths.cumsum()
            pieces = pa.table(
                {name: ends - lengths if name == "token_offset" else batch[name] for name in _TRACE.names}
            )
            content = b"".join(batch["content"].to_pylist())
            if len(content) != lengths.sum() * np.dtype(layout.dtype).itemsize:
                raise RuntimeError("The pieces' tokens are not as many as the plan says.")
            append(Run(pieces, lengths, ends, content, b"".join(batch["mask"].to_pylist()) if layout.masked else b""))
            add_to_trace(pieces)
            tokens, documents = int(ends[-1]), documents + len(lengths)
    return {"tokens": tokens, "documents": documents}
