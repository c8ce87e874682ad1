import contextlib
import csv
import gzip
import itertools
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from udfs.exporting.layouts import Layout, write_shard
from udfs.exporting.megatron import index_bytes
from udfs.exporting.pieces import cut_pieces
from udfs.exporting.shard_files import ShardFiles

FORMATS = ("megatron", "nanotron", "olmo", "parquet")


def pieces_of(documents, layout, masks=None):
    """Each document whole, and an EOS with the id 0."""
    spans = [
        [{"file": 0, "token_offset": 0, "token_count": len(ids) + 1, "start": 0, "end": len(ids), "epoch": 0}]
        for ids in documents
    ]
    names = {name: [f"{name}#{n}" for n in range(len(documents))] for name in ("id", "source", "origin", "url")}
    columns = {"tokens": pa.array(documents, pa.list_(pa.int32())), "pieces": spans, **names}
    [pieces] = cut_pieces(pa.record_batch(columns | ({"loss_mask": masks} if masks else {})), 0, layout.dtype)
    return pieces


def written(batches, layout):
    contents = {}

    @contextlib.contextmanager
    def create(path):
        yield (stream := pa.BufferOutputStream())
        contents[path] = stream.getvalue().to_pybytes()

    with ShardFiles(create, "s") as files:
        write_shard(batches, layout, files)
    assert {path for key, path in files.entry().items() if key.endswith("path")} == set(contents)
    return contents


def test_the_index_agrees_with_the_data():
    layout = Layout("megatron", 70_001)
    files = written([pieces_of([[1, 2, 70_000], [3, 4, 5, 6, 7]], layout)], layout)
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4, 2, 3)
    assert files["s.idx"] == header + struct.pack("<2i2q3q", 4, 6, 0, 16, 0, 1, 2)
    assert files["s.bin"] == struct.pack("<10i", 1, 2, 70_000, 0, 3, 4, 5, 6, 7, 0)


def test_offsets_pass_four_gigabytes():
    index = index_bytes(np.array([2**30, 2**30, 1], np.int32), "int32")
    assert struct.unpack_from("<3q", index, 34 + 12) == (0, 2**32, 2**33)


def test_each_format_has_its_own_bound_for_two_bytes():
    assert [Layout("megatron", size).dtype for size in (65_499, 65_500)] == ["uint16", "int32"]
    assert [Layout(name, size).dtype for name in FORMATS[1:3] for size in (65_536, 65_537)] == ["uint16", "uint32"] * 2


@pytest.mark.parametrize(("highest", "code"), [(65_535, "H"), (65_536, "I")])
def test_nanotron_and_olmo_layouts(highest, code):
    ours = Layout("nanotron", highest + 1, masked=True, tokenizer_name="a/b")
    pieces = pieces_of([[1, highest], [3]], ours, [b"\0\1", None])
    files, olmo = written([pieces], ours), written([pieces], Layout("olmo", highest + 1, masked=True))
    assert files["s.ds"] == olmo["s.npy"] == struct.pack(f"<5{code}", 1, highest, 0, 3, 0)
    assert files["s.ds.loss"] == olmo["loss_mask/s.npy"] == bytes([0, 1, 0, 1, 1])
    assert files["s.ds.index"] == struct.pack("<2Q", 3, 5)
    assert files["s.ds.metadata"].decode().split("\n")[:2] == [f"a/b|{struct.calcsize(code)}", "5"]
    assert list(csv.reader(gzip.decompress(olmo["s.csv.gz"]).decode().splitlines())) == [
        ["0", "3", "id#0", "origin", "0"],
        ["3", "5", "id#1", "origin", "1"],
    ]


DOCUMENTS = st.lists(st.lists(st.integers(1, 70_000), min_size=1, max_size=20), min_size=1, max_size=12)


@settings(max_examples=40)
@given(DOCUMENTS, st.integers(2, 9), st.integers(1, 5), st.sampled_from(FORMATS))
def test_bytes_do_not_depend_on_batches(documents, length, step, format):
    layout = Layout(format, 70_001, sequence_length=length)
    pieces = pieces_of(documents, layout)
    assert written([pieces[n : n + step] for n in range(0, len(pieces), step)], layout) == written([pieces], layout)


@settings(max_examples=40)
@given(DOCUMENTS, st.integers(2, 9))
def test_packed_rows_are_the_stream_cut_at_its_length_with_its_boundaries(documents, length):
    layout = Layout("parquet", 70_001, True, length)
    pieces = pieces_of(documents, layout, [bytes(id % 2 for id in ids) for ids in documents])
    stream = [(number, id) for number, ids in enumerate(documents) for id in [*ids, 0]]
    rows = [stream[start : start + length] for start in range(0, len(stream), length)]
    assert pq.read_table(
        pa.BufferReader(written([pieces[:1], pieces[1:]][: len(pieces)], layout)["s.parquet"])
    ).to_pylist() == [
        {
            "input_ids": [id for _, id in row],
            "seq_lengths": [len(list(same)) for _, same in itertools.groupby(number for number, _ in row)],
            "loss_mask": [id % 2 for _, id in row],
        }
        for row in rows
    ]


def test_a_piece_has_an_eos_only_where_its_count_leaves_room_even_in_a_sliced_batch(monkeypatch):
    def piece(start, end, count):
        return {"start": start, "end": end, "token_count": count}

    columns = {
        "tokens": pa.array([[9], [1, 2, 70_000], [7], [3, 4, 5, 6, 7]], pa.list_(pa.int32())),
        "pieces": [[piece(0, 1, 2)], [piece(0, 3, 4)], None, [piece(0, 2, 3), piece(2, 5, 3), piece(5, 5, 1)]],
    }
    batch = pa.record_batch(columns | dict.fromkeys(("id", "source", "origin", "url"), ("a", "b", "c", "d")))
    monkeypatch.setattr("udfs.exporting.pieces._TOKENS_PER_BATCH", 5)
    batches = list(cut_pieces(batch[1:], eos_id=0, dtype="int32"))
    cut = pa.Table.from_batches(batches).to_pylist()
    assert len(batches) == 3
    assert [(row["id"], np.frombuffer(row["content"], "<i4").tolist()) for row in cut] == [
        ("b", [1, 2, 70_000, 0]),
        ("d", [3, 4, 0]),
        ("d", [5, 6, 7]),
        ("d", [0]),
    ]
