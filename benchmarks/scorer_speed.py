"""What a scoring stage costs beside a bare loop over its library: python -m benchmarks.scorer_speed

As in `benchmarks.speed`, a stage's cost is the difference between a large run and a small one, on English web text.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
import pyarrow as pa
import sentencepiece
from deltalake import write_deltalake

from benchmarks.corpus import write_corpus
from benchmarks.data import texts_in, web_texts
from benchmarks.meter import cpu_seconds_by_stage
from benchmarks.scorer_data import TRAINING, WORKSPACE, documents, peer_weights, run
from tokenmill.cli.console import print_table
from udfs.scoring.kenlm import open_ngrams, pairs_among

_SMALL_MB, _LOOP_MB, _PEER_MB = 5, 20, 4


def corpus(texts: list[str], megabytes: float) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        write_corpus(texts, int(megabytes * 1e6), Path(scratch, "corpus"))
        return texts_in(Path(scratch, "corpus").iterdir())


def stage_seconds(texts: list[str], models: Path) -> dict[str, float]:
    """The first copy makes the table that the others read, and the second warms the JVM to it."""
    with tempfile.TemporaryDirectory() as scratch:
        sources = ["target" if number % 100 == 0 else "pool" for number in range(len(texts))]
        columns = {"id": range(len(texts)), "text": texts, "lang": ["en"] * len(texts), "source": sources}
        write_deltalake(f"{scratch}/texts", pa.table(columns))
        stages: list[dict[str, Any]] = [
            {"job": "benchmarks.plain_copy", "name": "table", "input": f"{scratch}/texts"},
            {"job": "score", "name": "warm", "dsir": str(models / "encyclopedic")},
            {"job": "train_dsir", "target": "target"},
            {"job": "score", "name": "dsir", "dsir": "train_dsir"},
            {"job": "score", "name": "fasttext", "fasttext": str(models / "quality")},
            {"job": "score", "name": "kenlm", "kenlm": str(models / "lm")},
            {"job": "benchmarks.plain_copy", "name": "copy"},
        ]
        recipe = {"workspace": "out", "stages": [{"input": "table"} | stage for stage in stages]}
        Path(scratch, "recipe.yaml").write_text(json.dumps(recipe))
        return cpu_seconds_by_stage([sys.executable, "-m", "tokenmill", "run", f"{scratch}/recipe.yaml"])


def _megabytes(texts: list[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def seconds_per_megabyte(work: Callable[[list[str]], object], texts: list[str]) -> float:
    started = time.process_time()
    work(texts)
    return (time.process_time() - started) / _megabytes(texts)


def bare_loops(models: Path) -> dict[str, Callable[[list[str]], object]]:
    """The least that each library needs, with no guard and no preparation of ours."""
    splitter_name, ngrams_name = pairs_among([path.name for path in (models / "lm").iterdir()])["en"]
    splitter = sentencepiece.SentencePieceProcessor(model_file=str(models / "lm" / splitter_name))
    ngrams, classifier = open_ngrams(models / "lm" / ngrams_name), fasttext.load_model(str(models / "quality/en.bin"))
    return {
        "kenlm": lambda texts: [
            ngrams.score(" ".join(splitter.encode(line, out_type=str))) for text in texts for line in text.splitlines()
        ],
        "fasttext": lambda texts: [classifier.predict([" ".join(text.splitlines())]) for text in texts],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200, help="of text in the large run")
    parser.add_argument("--workspace", type=Path, default=WORKSPACE, help="models found there are used again")
    args = parser.parse_args()
    if not all((args.workspace / "models" / stage["name"]).exists() for stage in TRAINING):
        run(args.workspace, documents(), TRAINING)
    models, web = args.workspace.absolute() / "models", web_texts("en")
    small, large = corpus(web, _SMALL_MB), corpus(web, args.megabytes)
    few, many = stage_seconds(small, models), stage_seconds(large, models)
    cost = {name: max(many[name] - few[name], 0.01) / (_megabytes(large) - _megabytes(small)) for name in many}

    rows: list[dict[str, object]] = []
    for name, loop in bare_loops(models).items():
        bare = seconds_per_megabyte(loop, corpus(web, _LOOP_MB))
        rates = {"stage": 1 / cost[name], "bare loop": 1 / bare, "plain copy": 1 / cost["copy"]}
        figures = rates | {"cost over loop and copy": cost[name] / (bare + cost["copy"])}
        rows.append({"scorer": name} | {title: round(figure, 2) for title, figure in figures.items()})
    print_table(f"MB per CPU-second, on {args.megabytes:g} MB", rows)

    peer_weights(small[:1], small[:2])
    peer = seconds_per_megabyte(lambda texts: peer_weights(texts[::100], texts), corpus(web, _PEER_MB))
    ours = cost["train_dsir"] + cost["dsir"]
    figures = {"train_dsir": 1 / cost["train_dsir"], "score": 1 / cost["dsir"], "both": 1 / ours}
    figures |= {"data-selection": 1 / peer, "times": peer / ours}
    print_table("DSIR, fitting and weighing", [{title: round(figure, 2) for title, figure in figures.items()}])


if __name__ == "__main__":
    main()
