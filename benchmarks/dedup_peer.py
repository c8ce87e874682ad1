"""datatrove's sentence dedup and n-gram decontamination: python -m benchmarks.dedup_peer FOLDER INPUT..."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup
from datatrove.pipeline.decont import NGramsDecontFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.text import ngrams, simplify_text

from benchmarks.data import data_folder


def write_index(folder: Path) -> None:
    """GSM8K's n-grams, as datatrove's indexer stores them. That one needs lighteval, and is not what is timed."""
    folder.mkdir()
    step, hashes = NGramsDecontFilter(str(folder)), set()
    for item in map(json.loads, (data_folder() / "benchmarks" / "gsm8k-test.jsonl").read_text().splitlines()):
        words = step.tokenizer.word_tokenize(simplify_text(f"{item['question']} {item['answer']}"))
        hashes |= {step.hash_func(" ".join(gram)) for gram in ngrams(words, step.config.n_grams)}
    np.array(sorted(hashes), "<u8").tofile(folder / "gsm8k.index.hashes")


def stages(raw: str, out: str, index: str) -> dict[str, list[list[Any]]]:
    config = dedup.SentDedupConfig()
    return {
        "dedup_lines": [
            [JsonlReader(raw), dedup.SentenceDedupSignature(f"{out}/hashes", config=config)],
            [dedup.SentenceFindDedups(f"{out}/hashes", f"{out}/copies")],
            [JsonlReader(raw), dedup.SentenceDedupFilter(f"{out}/copies"), JsonlWriter(f"{out}/sentences")],
        ],
        "decontaminate": [[JsonlReader(raw), NGramsDecontFilter(index), JsonlWriter(f"{out}/decontaminated")]],
    }


def main(folder: str, *inputs: str) -> None:
    with Path(os.devnull).open("w") as quiet, contextlib.redirect_stderr(quiet):
        write_index(Path(folder, "index"))
        for size in inputs:
            out = f"{folder}/peer-{size}"
            for name, pipelines in stages(f"{folder}/{size}", out, f"{folder}/index").items():
                print(f"[] {size}/{name}: running", flush=True)
                for number, steps in enumerate(pipelines):
                    LocalPipelineExecutor(steps, logging_dir=f"{out}/logs/{name}-{number}").run()


if __name__ == "__main__":
    main(*sys.argv[1:])
