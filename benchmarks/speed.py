"""MB of text per CPU-second for each stage, beside datatrove's: python -m benchmarks.speed

Each side runs twice, on a small input and on a large one. The difference gives the steady rate; what is left
of the small run is start-up.
"""

import argparse
import json
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.corpus import write_corpus
from benchmarks.data import web_texts
from benchmarks.meter import START_UP, cpu_seconds_by_stage
from tokenmill.console import print_table

_SMALL_MB = 5
_MEASURABLE_SECONDS = 0.1
# Chinese runs at a fraction of the size, since both sides spend most of their time on it in jieba.
_CHINESE_SHARE = 0.25
# Every stage reads the same English text, so that none is measured on what another left.
_STAGES: list[dict[str, Any]] = [
    {"job": "ingest"},
    {"job": "clean"},
    {"job": "filter_rules", "name": "rules_en", "input": "clean", "rules": "fineweb"},
    {"job": "filter_junk", "name": "junk_en", "input": "clean"},
    {"job": "dedup_exact", "input": "clean"},
    {"job": "dedup_minhash", "name": "numba", "input": "clean", "engine": "numba"},
    {"job": "dedup_minhash", "name": "mllib", "input": "clean", "engine": "mllib"},
    {"job": "train_tokenizer", "input": "clean", "sample_size": "4MB"},
    {"job": "encode", "input": "clean"},
    {"job": "mix"},
    {"job": "export", "shards": 4},
]
_CHINESE_STAGES = [
    {"job": "ingest"},
    {"job": "clean"},
    {"job": "filter_rules", "name": "rules_zh", "rules": "fineweb"},
    {"job": "filter_junk", "name": "junk_zh", "input": "clean"},
]
# datatrove's slowest steps read a sample of its English input.
_SAMPLE_SHARE = 0.1
_SAMPLED = ("clean", "rules_en", "minhash")
# A row's title, its language, our stages, and datatrove's for the same work.
_ROWS = [
    ("ingest (JSONL)", "en", ["ingest"], "ingest"),
    ("clean", "en", ["clean"], "clean"),
    ("filter_rules, English", "en", ["rules_en"], "rules_en"),
    ("filter_rules, Chinese", "zh", ["rules_zh"], "rules_zh"),
    ("dedup_exact", "en", ["dedup_exact"], "dedup_exact"),
    ("dedup_minhash, numba", "en", ["numba"], "minhash"),
    ("dedup_minhash, mllib", "en", ["mllib"], "minhash"),
    ("encode", "en", ["encode"], "encode"),
    ("mix and export", "en", ["mix", "export"], "export"),
]


@dataclass(frozen=True)
class Run:
    megabytes: dict[str, float]
    seconds: dict[str, float]


def _write_input(texts: dict[str, list[str]], megabytes: dict[str, float], folder: Path) -> dict[str, float]:
    return {
        name: write_corpus(texts["zh" if name == "zh" else "en"], int(size * 1e6), folder / name) / 1e6
        for name, size in megabytes.items()
    }


def run_tokenmill(texts: dict[str, list[str]], megabytes: float, folder: Path) -> Run:
    sizes = _write_input(texts, {"en": megabytes, "zh": megabytes * _CHINESE_SHARE}, folder)
    seconds: dict[str, float] = {}
    for language, stages in (("zh", _CHINESE_STAGES), ("en", _STAGES)):
        recipe = {"workspace": f"out-{language}", "sources": [{"name": "web", "path": language}], "stages": stages}
        (folder / "recipe.yaml").write_text(json.dumps(recipe))
        seconds |= cpu_seconds_by_stage([sys.executable, "-m", "tokenmill", "run", str(folder / "recipe.yaml")])
    return Run(sizes, seconds)


def run_datatrove(texts: dict[str, list[str]], megabytes: float, folder: Path, tokenizer: Path) -> Run:
    sample = megabytes * _SAMPLE_SHARE
    sizes = _write_input(texts, {"en": megabytes, "sample": sample, "zh": sample * _CHINESE_SHARE}, folder)
    command = [sys.executable, "-m", "benchmarks.peer", str(folder), str(folder / "out"), str(tokenizer)]
    return Run(sizes, cpu_seconds_by_stage(command))


def rate_and_start_up(small: Run, large: Run, corpus: str, stages: list[str]) -> tuple[float, float]:
    few, many = (sum(run.seconds[stage] for stage in stages) for run in (small, large))
    more = large.megabytes[corpus] - small.megabytes[corpus]
    rate = more / (many - few) if many - few >= _MEASURABLE_SECONDS else math.inf
    return rate, max(few - small.megabytes[corpus] / rate, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=225, help="of English text in the large run")
    parser.add_argument("--peer-megabytes", type=float, default=60, help="the same for datatrove, which is far slower")
    args = parser.parse_args()
    texts = {language: web_texts(language) for language in ("en", "zh")}
    with tempfile.TemporaryDirectory() as scratch:
        # Numba compiles once for each installation. In the small run, that would flatter the difference.
        run_tokenmill(texts, _SMALL_MB, Path(scratch, "warm-up"))
        ours = [run_tokenmill(texts, size, Path(scratch, f"ours-{size}")) for size in (_SMALL_MB, args.megabytes)]
        tokenizer = Path(scratch, f"ours-{args.megabytes}/out-en/models/train_tokenizer/tokenizer.json")
        sizes = (_SMALL_MB, args.peer_megabytes)
        theirs = [run_datatrove(texts, size, Path(scratch, f"theirs-{size}"), tokenizer) for size in sizes]
    rows: list[dict[str, object]] = []
    for title, language, stages, peer_stage in _ROWS:
        rate, start_up = rate_and_start_up(ours[0], ours[1], language, stages)
        peer_input = "sample" if peer_stage in _SAMPLED else language
        peer_rate, peer_start_up = rate_and_start_up(theirs[0], theirs[1], peer_input, [peer_stage])
        rows.append(
            {"stage": title, "Tokenmill": round(rate, 1), "datatrove": round(peer_rate, 2)}
            | {
                "times": round(rate / peer_rate, 1),
                "start-up s": round(start_up, 1),
                "its start-up s": round(peer_start_up, 1),
            }
        )
    print_table(f"MB per CPU-second, on {args.megabytes:g} MB (datatrove on up to {args.peer_megabytes:g})", rows)
    junk = {name: round(rate_and_start_up(ours[0], ours[1], name, [f"junk_{name}"])[0], 1) for name in texts}
    print_table("filter_junk, which datatrove lacks", [junk])
    launches = (ours[0].seconds[START_UP], theirs[0].seconds[START_UP])
    print("\nBefore the first stage, Spark takes {:.0f} CPU-seconds and datatrove {:.0f}.".format(*launches))
    print(f"train_tokenizer, which datatrove lacks, takes {ours[1].seconds['train_tokenizer']:.0f} on a 4 MB sample.")


if __name__ == "__main__":
    main()
