"""Making small inputs, and reading a workspace as an outsider would: without Tokenmill's own readers."""

import hashlib
import json
import random
import struct

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def random_words(draw: random.Random, count, language="en"):
    if language == "zh":
        return [chr(draw.randrange(0x4E00, 0x9000)) for _ in range(count)]
    return ["".join(draw.choices(LETTERS, k=6)) for _ in range(count)]


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"text": row} if isinstance(row, str) else row) + "\n" for row in rows))


def write_table(path, rows):
    write_deltalake(path, rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows))
    return str(path)


def write_recipe(folder, stages, **keys):
    (folder / "recipe.yaml").write_text(json.dumps({"workspace": "out", "stages": stages, **keys}))
    return folder / "recipe.yaml"


def rows_of(table, key="id"):
    """A table's rows, by one of their columns."""
    rows = DeltaTable(table).to_pyarrow_dataset().to_table().to_pylist()
    assert len({row[key] for row in rows}) == len(rows)
    return {row[key]: row for row in rows}


def files_by_shard(table):
    """The data files of each shard. They change just when the shard is written again."""
    files = {}
    for action in pa.table(DeltaTable(table).get_add_actions(flatten=True)).to_pylist():
        files.setdefault(action["partition.shard"], set()).add(action["path"])
    return files


def manifest_of(workspace, stage="export"):
    return json.loads((workspace / "exports" / stage / "manifest.json").read_text())


def read_megatron(path):
    """The sequences of a shard, from the format's description."""
    index, content = path.with_suffix(".idx").read_bytes(), path.read_bytes()
    magic, version, code, count, boundaries = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, len(index)) == (b"MMIDIDX\0\0", 1, 34 + 12 * count + 8 * boundaries)
    dtype = np.dtype({1: "u1", 4: "<i4", 8: "<u2"}[code])
    lengths = np.frombuffer(index, "<i4", count, 34)
    offsets = np.frombuffer(index, "<i8", count, 34 + 4 * count)
    assert np.frombuffer(index, "<i8", boundaries, 34 + 12 * count).tolist() == list(range(count + 1))
    assert lengths.sum() * dtype.itemsize == len(content)
    return [
        np.frombuffer(content, dtype, length, offset).tolist() for length, offset in zip(lengths, offsets, strict=True)
    ]


def read_export(workspace, stage="export"):
    """Every sequence in training order, each shard checked against the manifest."""
    stream = []
    for shard in manifest_of(workspace, stage)["shards"]:
        path = workspace / "exports" / stage / shard["path"]
        sequences = read_megatron(path)
        assert hashlib.sha256(path.read_bytes()).hexdigest() == shard["sha256"]
        assert (len(sequences), sum(map(len, sequences))) == (shard["documents"], shard["tokens"])
        stream += sequences
    return stream
