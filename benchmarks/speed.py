"""MB per CPU-second, beside datatrove's and Dolma's: python -m benchmarks.speed

Each side runs on a small input and on a large one. The difference gives the steady rate, and what is left of the small
run is the fixed cost. The slow peers read less of the same corpora.
"""

import argparse
import math
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.corpus import write_corpus
from benchmarks.data import data_folder, web_texts
from benchmarks.html_corpus import write_warcs
from benchmarks.meter import START_UP, cpu_seconds_by_stage
from benchmarks.publish import Rows, publish, rounded
from benchmarks.runs import Run, Stages, command_for, curation, rate_and_fixed_cost, train_tokenizer
from tokenmill.cli.console import print_table

_WHOLE_WAY = (START_UP, "ingest", "clean", "filter_rules", "dedup_minhash", "encode", "mix", "export")
_PEERS_WHOLE_WAY = (START_UP, "filter", "dedup_minhash", "encode", "export")
# For each of the runs: its corpus, and the megabytes of its small input and of its large one.
_SIZES = {
    "ours": ("en", 50, 550),
    "ours, Chinese": ("zh", 50, 550),
    "ours, WARC": ("html", 100, math.inf),
    "slow": ("en", 0.5, 4.5),
    "quick": ("en", 2, 32),
    "chinese": ("zh", 0.5, 3.5),
    "warc": ("html", 5, 55),
    "Dolma rules": ("en", 2, 17),
    "Dolma exact": ("en", 20, 220),
    "Dolma tokens": ("en", 2, 32),
}
# A row's title; the run and the stage of ours, and of datatrove's; and Dolma's stage.
_STAGE_ROWS = [
    ("Copying the table through Python", "ours", "copy", None, None, None),
    ("`ingest` of JSONL", "ours", "ingest", "quick", "ingest", None),
    ("`ingest` of WARC, per MB of HTML", "ours, WARC", "ingest", None, None, None),
    ("`clean`, against ftfy alone", "ours", "clean", "quick", "clean", None),
    ("`filter_rules`, English", "ours", "filter_rules", "slow", "rules", "rules"),
    ("`filter_rules`, Chinese", "ours, Chinese", "filter_rules", "chinese", "rules", None),
    ("`filter_junk`", "ours", "filter_junk", None, None, None),
    ("`decontaminate`", "ours", "decontaminate", None, None, None),
    ("`dedup_exact`", "ours", "dedup_exact", "quick", "exact", "exact"),
    ("`dedup_minhash`, `numba`", "ours", "numba", "slow", "minhash", None),
    ("`dedup_minhash`, `mllib`", "ours", "mllib", "slow", "minhash", None),
    ("`encode`", "ours", "tokens", "quick", "tokens", "tokens"),
]


def _stages(run: str, tokenizer: Path) -> Stages:
    if run == "ours, WARC":
        return curation(tokenizer, keep_languages="en")
    if run == "ours, Chinese":
        return curation(tokenizer)[:3]
    gsm8k = {"name": "gsm8k", "path": str(data_folder() / "benchmarks/gsm8k-test.jsonl")}
    # These read all of the text, and not what the rules left of it.
    alone: Stages = [
        {"job": "benchmarks.python_copy", "name": "copy"},
        {"job": "filter_junk"},
        {"job": "decontaminate", "benchmarks": [gsm8k | {"fields": ["question", "answer"]}]},
        {"job": "dedup_exact"},
        {"job": "dedup_minhash", "name": "numba", "engine": "numba"},
        {"job": "dedup_minhash", "name": "mllib", "engine": "mllib"},
        {"job": "encode", "name": "tokens", "tokenizer": str(tokenizer)},
    ]
    return [*curation(tokenizer), *(stage | {"input": "clean"} for stage in alone)]


def _measure(run: str, write: Callable[[Path], int], folder: Path, tokenizer: Path) -> Run:
    raw, out = folder / "raw", folder / "out"
    size = write(raw)
    if run.startswith("ours"):
        command = command_for(raw, out, _stages(run, tokenizer))
    else:
        peer = ["benchmarks.peer_dolma", run.split()[1]] if run.startswith("Dolma") else ["benchmarks.peer", run]
        command = [sys.executable, "-m", *peer, str(raw), str(out), str(tokenizer)]
    measured = Run(size / 1e6, cpu_seconds_by_stage(command))
    print(run, f"{measured.megabytes:.1f} MB", {name: round(s, 1) for name, s in measured.seconds.items()}, flush=True)
    shutil.rmtree(folder)
    return measured


def _stage_rows(runs: dict[str, list[Run]]) -> Rows:
    rows = []
    for title, run, stage, peer_run, peer_stage, dolma_stage in _STAGE_ROWS:
        rate, fixed = rate_and_fixed_cost(runs[run], [stage])
        row: dict[str, object] = {"Stage": title, "MB per CPU-second": rounded(rate), "Fixed CPU-seconds": round(fixed)}
        for peer, its_run, its_stage in (
            ("datatrove", peer_run, peer_stage),
            ("Dolma", f"Dolma {dolma_stage}", dolma_stage),
        ):
            theirs = rate_and_fixed_cost(runs[its_run], [its_stage])[0] if its_run and its_stage else None
            row[f"{peer}'s rate"] = theirs and rounded(theirs)
            row[f"Speed-up over {peer}"] = theirs and rounded(rate / theirs)
        rows.append(row)
    return rows


def _whole_way(title: str, ours: Sequence[Run], theirs: Sequence[Run]) -> dict[str, object]:
    rate, fixed = rate_and_fixed_cost(ours, _WHOLE_WAY)
    peer_rate, peer_fixed = rate_and_fixed_cost(theirs, _PEERS_WHOLE_WAY)
    return {
        "Whole pipeline, from": title,
        "MB per CPU-second": rounded(rate),
        "datatrove's rate": rounded(peer_rate),
        "Speed-up": rounded(rate / peer_rate),
        "Fixed CPU-seconds": round(fixed),
        "datatrove's fixed CPU-seconds": round(peer_fixed),
        "Break-even input, MB": round((fixed - peer_fixed) / (1 / peer_rate - 1 / rate)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of every input; only 1 is published")
    scale = parser.parse_args().scale
    texts = {language: web_texts(language) for language in ("en", "zh")}

    def writer(corpus: str, megabytes: float) -> Callable[[Path], int]:
        size = megabytes * scale * 1e6
        return lambda raw: write_warcs(size, raw) if corpus == "html" else write_corpus(texts[corpus], int(size), raw)

    with tempfile.TemporaryDirectory() as scratch:
        write_corpus(texts["en"], 4 * 10**6, Path(scratch, "raw"))
        tokenizer = train_tokenizer(Path(scratch, "raw"), Path(scratch, "tokenizer"))
        # Numba compiles once for each installation. In a small run, that would flatter the difference.
        for run in ("ours", "ours, WARC"):
            _measure(run, writer(_SIZES[run][0], 1.5 / scale), Path(scratch, "run"), tokenizer)
        runs = {
            run: [_measure(run, writer(corpus, size), Path(scratch, "run"), tokenizer) for size in sizes]
            for run, (corpus, *sizes) in _SIZES.items()
        }
    whole = [_whole_way("JSONL", runs["ours"], runs["slow"]), _whole_way("WARC", runs["ours, WARC"], runs["warc"])]
    for name, rows in {"whole way": whole, "stages": _stage_rows(runs)}.items():
        (publish if scale == 1 else print_table)(name, rows)


if __name__ == "__main__":
    main()
