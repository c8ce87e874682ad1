"""Speed, growth and shuffle of the jobs that cut repeats, and of decontaminate: python -m benchmarks.dedup_speed

One Spark session runs every stage on a tiny input, a small one, and one ten times that. The large input is the small
one under ten alphabets, so that both repeat themselves as much as the real text does. The JVM gets faster for some
minutes, and the small runs differ by little more than that, so each size runs several times and its cheapest counts.
"""

import argparse
import contextlib
import json
import random
import string
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.data import data_folder, web_texts
from benchmarks.meter import cpu_seconds_by_stage
from tokenmill.cli.console import print_table
from tokenmill.runtime.pipeline import run_stages
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location

_TIMES, _FILES = 10, 4
_TINY_MB, _PEER_MB = 0.3, 4
_JOBS = ("dedup_lines", "dedup_bloom", "dedup_substring", "benchmarks.every_window", "decontaminate")
_SIZES = ("tiny", "small", "large")
_RUNS = ("small", "large", "tiny", "small", "tiny", "small", "large", "tiny", "small")


def _write_input(texts: list[str], megabytes: float, alphabets: int, folder: Path) -> float:
    chosen, size = [], 0
    for text in texts:
        if size < megabytes * 1e6:
            chosen.append(text)
            size += len(text.encode())
    folder.mkdir()
    for shift in range(alphabets):
        lower = string.ascii_lowercase[shift:] + string.ascii_lowercase[:shift]
        table = bytes.maketrans(string.ascii_letters.encode(), (lower + lower.upper()).encode())
        for part in range(_FILES):
            rows = (json.dumps({"text": text.encode().translate(table).decode()}) for text in chosen[part::_FILES])
            (folder / f"{shift}-{part}.jsonl").write_text("\n".join(rows))
    return size * alphabets / 1e6


@contextlib.contextmanager
def _memory_readings() -> Iterator[list[int]]:
    """The resident bytes of this process, the JVM and the workers together, twice a second."""
    readings, stopped = [0], threading.Event()

    def poll() -> None:
        while not stopped.wait(0.5):
            with contextlib.suppress(psutil.Error):
                processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
                readings.append(sum(process.memory_info().rss for process in processes))

    threading.Thread(target=poll, daemon=True).start()
    yield readings
    stopped.set()


def _shuffled_bytes(spark: Any) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    return int(context.statusStore().executorList(True).head().totalShuffleWrite())


def run_tokenmill(folder: Path, jobs: list[str]) -> None:
    """Announces each stage to the meter, and leaves its peak memory and its shuffle in a file."""
    gsm8k = {"name": "gsm8k", "path": str(data_folder() / "benchmarks/gsm8k-test.jsonl")}
    own = {"decontaminate": {"benchmarks": [gsm8k | {"fields": ["question", "answer"]}]}}
    stages = [{"job": job, "input": "ingest", **own.get(job, {})} for job in jobs]
    figures: dict[str, tuple[int, int]] = {}
    for number, size in enumerate(_RUNS):
        written = {"sources": [{"name": "web", "path": size}], "stages": [{"job": "ingest"}, *stages]}
        recipe = build_recipe(written, Location.of(folder), str(folder / f"out-{number}"))
        for stage in recipe.stages:
            before = _shuffled_bytes(stage.spark)
            print(f"[] {size}/{stage.name}/{number}: running", flush=True)
            with _memory_readings() as readings:
                list(run_stages(recipe, [stage]))
            # Of the first runs, since a JVM keeps the heap that a large run made it take.
            figures.setdefault(f"{size}/{stage.name}", (max(readings), _shuffled_bytes(stage.spark) - before))
    print("[] end: running", flush=True)
    (folder / "figures.json").write_text(json.dumps(figures))


def _row(job: str, megabytes: dict[str, float], ours: dict[str, float], folder: Path) -> dict[str, Any]:
    figures = json.loads((folder / "figures.json").read_text())
    tiny, small, large = (min(of for run, of in ours.items() if run.startswith(f"{size}/{job}/")) for size in _SIZES)
    (small_memory, _), (memory, shuffled) = figures[f"small/{job}"], figures[f"large/{job}"]
    return {
        "stage": job,
        "MB per CPU-s": round((megabytes["large"] - megabytes["tiny"]) / (large - tiny), 1),
        "CPU-s: tiny, small, large": f"{tiny:.1f}, {small:.1f}, {large:.1f}",
        "time grows": round((large - tiny) / (small - tiny), 1) if small > tiny else None,
        "peak GB": round(memory / 1e9, 1),
        "memory grows": round(memory / small_memory, 1),
        "shuffled per byte": round(shuffled / 1e6 / megabytes["large"], 3),
        "datatrove": None,
        "times": None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=25, help="in the small input; at most the English web text")
    parser.add_argument("--jobs", nargs="+", choices=_JOBS, default=_JOBS)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        return run_tokenmill(args.inside, args.jobs)
    texts = web_texts("en")
    random.Random(0).shuffle(texts)
    peer = min(_PEER_MB, args.megabytes)
    inputs = {"tiny": (_TINY_MB, 1), "peer": (peer, 1)}
    inputs |= {"small": (args.megabytes, 1), "large": (args.megabytes, _TIMES)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        megabytes = {name: _write_input(texts, *size, folder / name) for name, size in inputs.items()}
        theirs = cpu_seconds_by_stage([sys.executable, "-m", "benchmarks.dedup_peer", scratch, "tiny", "peer"])
        inside = ["--inside", scratch, "--jobs", *args.jobs]
        ours = cpu_seconds_by_stage([sys.executable, "-m", "benchmarks.dedup_speed", *inside])
        rows = [_row(job, megabytes, ours, folder) for job in args.jobs]
    for row in rows:
        if (job := row["stage"]) in ("dedup_lines", "decontaminate"):
            rate = (megabytes["peer"] - megabytes["tiny"]) / (theirs[f"peer/{job}"] - theirs[f"tiny/{job}"])
            row |= {"datatrove": round(rate, 2), "times": round(row["MB per CPU-s"] / rate, 1)}
    print_table(f"On {megabytes['small']:.0f} and {megabytes['large']:.0f} MB (datatrove on {peer:g})", rows)


if __name__ == "__main__":
    main()
