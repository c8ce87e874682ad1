"""How fast files become rows of the `ingest` table, on one core without Spark: python -m benchmarks.reading"""

import csv
import io
import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import data_folder, texts_in
from tokenmill.cli.console import print_table
from udfs.readers.files import read_rows
from udfs.records.records import InputFile, ReadOptions

Rows = list[dict[str, Any]]

_SHORT, _PIECES_EACH = 200, 10
_RUNS = 7


def as_jsonl(rows: Rows) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def as_csv(rows: Rows) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerows([list(rows[0]), *(list(row.values()) for row in rows)])
    return stream.getvalue().encode()


def as_parquet(rows: Rows) -> bytes:
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream)
    return stream.getvalue()


WRITERS: dict[str, Callable[[Rows], bytes]] = {
    "jsonl": as_jsonl,
    "jsonl.zst": lambda rows: pa.compress(as_jsonl(rows), "zstd", asbytes=True),
    "parquet": as_parquet,
    "csv": as_csv,
}


def speed(suffix: str, texts: list[str]) -> int:
    """MB of uncompressed records per CPU-second, in the best of a few runs."""
    rows = [
        {"id": str(number), "text": text, "url": f"https://example.org/{number}", "lang": "en", "score": 0.5}
        for number, text in enumerate(texts)
    ]
    content = WRITERS[suffix](rows)
    file = InputFile(f"web.{suffix}", lambda: io.BytesIO(content))
    speeds = []
    for _ in range(_RUNS):
        start = time.process_time()
        size = sum(row["input_bytes"] for row in read_rows("web", file, ReadOptions()) if not row["drop_reason"])
        speeds.append(round(size / 1e6 / (time.process_time() - start)))
    return int(max(speeds))


def measure() -> Iterator[dict[str, object]]:
    texts = texts_in((data_folder() / "web").iterdir())
    pieces = [text[at : at + _SHORT] for text in texts for at in range(0, len(text), _SHORT)[:_PIECES_EACH]]
    for suffix in WRITERS:
        yield {"format": suffix, "web documents": speed(suffix, texts), f"{_SHORT} characters": speed(suffix, pieces)}


if __name__ == "__main__":
    print_table("MB per CPU-second", list(measure()))
