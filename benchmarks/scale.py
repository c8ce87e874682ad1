"""How time and the driver's memory grow with the input: python -m benchmarks.scale

The executor is a process of its own here, so that the driver's memory is the driver's alone.
"""

import itertools
import json
import os
import random
import re
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from benchmarks.corpus import write_corpus
from benchmarks.data import web_texts
from benchmarks.meter import cpu_seconds_by_stage
from benchmarks.publish import publish, rounded
from benchmarks.runs import command_for, curation, train_tokenizer
from tokenmill.spark.profiles import built_in

_FILES = 8
# Short documents would all fall to the rule on length, and leave the later stages nothing to do.
_LENIENT = {"en": {"gopher_min_words": 10, "c4_min_sentences": 1, "gopher_max_words": None}}


def _write_texts(texts: Callable[[], str], count: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    for part in range(_FILES):
        with (folder / f"{part}.jsonl").open("w") as file:
            file.writelines(json.dumps({"text": texts()}) + "\n" for _ in range(count // _FILES))


def _short(texts: list[str], count: int, folder: Path) -> None:
    """Two sentences each, drawn apart, so that few documents are alike."""
    sentences = [sentence for text in texts for sentence in re.findall(r"\b[A-Z][^.\n]{60,160}\.", text)]
    draw = random.Random(0)
    _write_texts(lambda: " ".join(draw.sample(sentences, 2)), count, folder)


def _skewed(texts: list[str], folder: Path) -> None:
    page = " ".join(re.findall(r"\b[A-Z][a-z ,]{60,160}\.", " ".join(texts[:200]))[:5])
    _write_texts(lambda: page, 10**6, folder)
    book = "\n".join(itertools.chain(texts, texts)).encode()[: 30 * 10**6].decode(errors="ignore")
    (folder / "book.jsonl").write_text(json.dumps({"text": book}))


def _shuffled_bytes(folder: Path) -> int:
    events = "".join(file.read_text() for file in folder.iterdir() if not file.name.startswith("."))
    return sum(map(int, re.findall(r'"Shuffle Bytes Written":(\d+)', events)))


def _measure(write: Callable[[Path], object], folder: Path, tokenizer: Path, **rules: Any) -> dict[str, float]:
    write(folder / "raw")
    (folder / "events").mkdir()
    jvm = built_in("local")["spark.driver.extraJavaOptions"]
    spark = {
        "master": f"local-cluster[1,{os.cpu_count()},4096]",
        "ui.enabled": "false",
        "databricks.delta.snapshotPartitions": "1",
        "python.daemon.module": built_in("local")["spark.python.daemon.module"],
        "executor.memory": "4g",
        "executor.extraJavaOptions": jvm,
        "driver.memory": "4g",
        # With a young generation of a fixed size, the heap after a collection shows what is held on to.
        "driver.extraJavaOptions": f"{jvm} -Xmn256m -Xlog:gc:{folder}/gc.log",
        # The tiny run must pay for generating code, as the others do.
        "sql.codegen.wholeStage": "true",
        "sql.codegen.factoryMode": "FALLBACK",
        "sql.adaptive.enabled": "true",
        "eventLog.dir": str(folder / "events"),
        "eventLog.enabled": "true",
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
    }
    conf = {f"spark.{key}": value for key, value in spark.items()}
    command = command_for(folder / "raw", folder / "out", curation(tokenizer, **rules), **conf)
    resident, ended = [0], threading.Event()

    def watch_python() -> None:
        while not ended.wait(0.5):
            resident.extend(child.memory_info().rss for child in psutil.Process().children())

    threading.Thread(target=watch_python, daemon=True).start()
    seconds = cpu_seconds_by_stage(command)
    ended.set()
    sizes = {name: sum(file.stat().st_size for file in (folder / name).rglob("*")) / 1e6 for name in ("raw", "out")}
    figures = {
        "MB": sizes["raw"],
        "CPU-seconds": sum(seconds.values()),
        "Driver's heap, MB": max(map(int, re.findall(r"->(\d+)M", (folder / "gc.log").read_text()))),
        "Driver's Python, MB": max(resident) / 1e6,
        "Shuffled MB": _shuffled_bytes(folder / "events") / 1e6,
        "Workspace MB": sizes["out"],
        "M tokens": json.loads((folder / "out/exports/export/manifest.json").read_text())["tokens"] / 1e6,
    }
    print(figures, {name: round(spent) for name, spent in seconds.items()}, flush=True)
    shutil.rmtree(folder)
    return figures


def main() -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    texts = web_texts("en")
    inputs: dict[str, tuple[Callable[[Path], object], dict[str, Any]]] = {
        "Tiny": (lambda raw: write_corpus(texts, 10**6, raw), {}),
        "300 MB": (lambda raw: write_corpus(texts, 300 * 10**6, raw), {}),
        "3 GB": (lambda raw: write_corpus(texts, 3 * 10**9, raw), {}),
        "100,000 short documents": (lambda raw: _short(texts, 10**5, raw), {"overrides": _LENIENT}),
        "1,000,000 short documents": (lambda raw: _short(texts, 10**6, raw), {"overrides": _LENIENT}),
        "One page a million times, and a 30 MB book": (lambda raw: _skewed(texts, raw), {"action": "flag"}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        write_corpus(texts, 4 * 10**6, Path(scratch, "raw"))
        tokenizer = train_tokenizer(Path(scratch, "raw"), Path(scratch, "tokenizer"))
        # Numba compiles once for each installation, which must not count towards the tiny run.
        _measure(inputs["Tiny"][0], Path(scratch, "run"), tokenizer)
        runs = {
            name: _measure(write, Path(scratch, "run"), tokenizer, **rules) for name, (write, rules) in inputs.items()
        }
    spent = {name: figures["CPU-seconds"] - runs["Tiny"]["CPU-seconds"] for name, figures in runs.items()}
    tenths = {"3 GB": "300 MB", "1,000,000 short documents": "100,000 short documents"}
    growth = {large: rounded(spent[large] / spent[small]) for large, small in tenths.items()}
    rows = [
        {"Input": name, **{key: rounded(value) for key, value in figures.items()}}
        | {"Time for 10× the input": growth.get(name)}
        for name, figures in runs.items()
    ]
    publish("size", rows)


if __name__ == "__main__":
    main()
