"""Inputs of awkward shapes, each through a few stages: python -m benchmarks.extremes [CASE]..."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.data import web_texts
from benchmarks.meter import cpu_seconds_by_stage
from tokenmill.cli.console import print_table
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

Stages = list[dict[str, Any]]
_READING: Stages = [{"job": "ingest"}, {"job": "clean"}]


def _write_jsonl(path: Path, texts: Iterator[str]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)


def one_large_file(texts: list[str], folder: Path) -> Stages:
    _write_jsonl(path := folder / "large.jsonl", iter(texts))
    block = path.read_bytes()
    with path.open("ab") as file:
        while file.tell() < 5 * 10**9:
            file.write(block)
    return _READING


def tiny_files(texts: list[str], folder: Path) -> Stages:
    for number in range(200_000):
        (parent := folder / str(number // 1000)).mkdir(exist_ok=True)
        (parent / f"{number}.txt").write_text(texts[number % len(texts)][:200], "utf-8")
    return _READING


def long_book(texts: list[str], folder: Path) -> Stages:
    (folder / "book.txt").write_text("\n\n".join(texts * 2)[: 30 * 10**6], "utf-8")
    later = [{"job": "dedup_minhash"}, {"job": "train_tokenizer"}, {"job": "encode"}, {"job": "export"}]
    return [*_READING, {"job": "filter_rules", "action": "flag"}, *later]


def near_copies(count: int) -> Callable[[list[str], Path], Stages]:
    def write(texts: list[str], folder: Path) -> Stages:
        draw, page = random.Random(0), next(text for text in texts if len(text) > 2000)[:2000]
        copies = (f"{page} {''.join(draw.choices('abcdefghij', k=12))}" for _ in range(count))
        _write_jsonl(folder / "copies.jsonl", copies)
        return [{"job": "ingest"}, {"job": "dedup_minhash", "engine": "numba"}]

    return write


CASES: dict[str, Callable[[list[str], Path], list[dict[str, Any]]]]
CASES = {"5GB-file": one_large_file, "200000-files": tiny_files, "30MB-book": long_book}
CASES |= {f"{count}-near-copies": near_copies(count) for count in (500, 50_000, 500_000)}


def measure(case: str, texts: list[str]) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        (raw := Path(scratch, "raw")).mkdir()
        recipe = {"workspace": "out", "sources": [{"name": "web", "path": "raw"}], "stages": CASES[case](texts, raw)}
        Path(scratch, "recipe.yaml").write_text(json.dumps(recipe))
        seconds = cpu_seconds_by_stage([sys.executable, "-m", "tokenmill", "run", f"{scratch}/recipe.yaml"])
        for stage, spent in seconds.items():
            if (table := Snapshot.of(Location.of(f"{scratch}/out/tables/{stage}"))) and table.receipt:
                counts = {name: table.receipt.total("documents", name) for name in ("kept", "dropped")}
                # A task writes one file for each partition, so a later stage's files count its tasks.
                files = sum("kept=true" in uri for uri in table.delta.file_uris())
                yield {"input": case, "stage": stage, **counts, "files": files, "CPU-seconds": round(spent)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    texts = web_texts("en")
    for case in parser.parse_args().cases or CASES:
        print_table(case, list(measure(case, texts)))


if __name__ == "__main__":
    main()
