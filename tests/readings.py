"""Read bytes as `ingest` would read a file of them."""

import bz2
import gzip
import io
import json
import lzma

from udfs.readers.files import read_rows
from udfs.records.decompression import zstd
from udfs.records.records import InputFile, ReadOptions

COMPRESSORS = {
    ".gz": lambda content: gzip.compress(content, mtime=0),
    ".zst": zstd.compress,
    ".bz2": bz2.compress,
    ".xz": lambda content: lzma.compress(content, preset=0),
}


def rows_of(name, content, storage=io.BytesIO, **options):
    content = content.encode() if isinstance(content, str) else content
    rows = read_rows("source", InputFile(name, lambda: storage(content)), ReadOptions(**options))
    return [{key: value.decode() if isinstance(value, bytes) else value for key, value in row.items()} for row in rows]


def outcomes(name, content, **options):
    """Each row's text or, in angle brackets, why it was dropped."""
    return [
        f"<{row['drop_reason']}>" if row["drop_reason"] else row["text"] for row in rows_of(name, content, **options)
    ]


def documents(name, content, **options):
    """Each row's reason, text, id in its source and `meta`."""
    return [
        (row["drop_reason"], row["text"], row["source_id"], json.loads(row["meta"]))
        for row in rows_of(name, content, **options)
    ]
