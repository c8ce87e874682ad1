import struct

import numpy as np
import pyarrow as pa

from udfs.tokens.megatron import index_bytes, token_dtype
from udfs.tokens.pieces import cut_pieces


def test_index_layout():
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4, 2, 3)
    assert index_bytes(np.array([4, 6]), "int32") == header + struct.pack("<2i2q3q", 4, 6, 0, 16, 0, 1, 2)


def test_offsets_pass_four_gigabytes():
    index = index_bytes(np.array([2**30, 2**30, 1], np.int32), "int32")
    assert struct.unpack_from("<3q", index, 34 + 12) == (0, 2**32, 2**33)


def test_dtype_follows_megatron():
    assert [token_dtype(size) for size in (65_499, 65_500, 70_001)] == ["uint16", "int32", "int32"]


def test_pieces_end_in_one_eos_even_in_a_sliced_batch():
    def piece(position, start, end):
        return {"file": 0, "position": position, "start": start, "end": end}

    tokens = pa.array([[9], [1, 2, 70_000], [7], [3, 4, 5, 6, 7]], pa.list_(pa.int32()))
    pieces = pa.array([[piece(9, 0, 1)], [piece(2, 0, 3)], None, [piece(0, 0, 2), piece(1, 2, 5)]])
    cut = cut_pieces(tokens[1:], pieces[1:], eos_id=0, dtype="int32").to_pylist()
    assert {row["position"]: np.frombuffer(row["content"], "<i4").tolist() for row in cut} == {
        2: [1, 2, 70_000, 0],
        0: [3, 4, 0],
        1: [5, 6, 7, 0],
    }
