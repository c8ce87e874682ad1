"""Megatron-LM's indexed dataset: a `.bin` of tokens back to back, and an `.idx` that says where each sequence is."""

import struct

import numpy as np
from numpy.typing import NDArray

_MAGIC, _VERSION = b"MMIDIDX\x00\x00", 1
_DTYPE_CODES = {"uint8": 1, "uint16": 8, "int32": 4}
_SMALL_VOCABULARY = 65_500


def token_dtype(vocab_size: int) -> str:
    """As Megatron's own preprocessing chooses it."""
    return "uint16" if vocab_size < _SMALL_VOCABULARY else "int32"


def index_bytes(lengths: NDArray[np.integer], dtype: str) -> bytes:
    """The `.idx` for sequences of these lengths, each a document of its own."""
    sizes = lengths.astype("<i8") * np.dtype(dtype).itemsize
    header = _MAGIC + struct.pack("<QBQQ", _VERSION, _DTYPE_CODES[dtype], len(lengths), len(lengths) + 1)
    parts = (lengths.astype("<i4"), sizes.cumsum() - sizes, np.arange(len(lengths) + 1, dtype="<i8"))
    return header + b"".join(part.tobytes() for part in parts)
