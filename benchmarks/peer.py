"""datatrove doing the work of each stage, from files to files: python -m benchmarks.peer RAW OUT TOKENIZER"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, tokens
from datatrove.pipeline.dedup import exact_dedup
from datatrove.pipeline.formatters import FTFYFormatter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

from benchmarks.peer_filters import fineweb_filters

_BANDS = 14


def _text(document: Document) -> bytes:
    return str(document.text).encode()


def stages(raw: str, out: str, tokenizer: str) -> Iterator[tuple[str, list[list[Any]]]]:
    """Each stage as the pipelines that datatrove needs for it. Hashes and compression are its quick defaults."""
    english = functools.partial(JsonlReader, f"{out}/ingest")
    sample = functools.partial(JsonlReader, f"{raw}/sample")
    yield "ingest", [[JsonlReader(f"{raw}/en"), JsonlWriter(f"{out}/ingest")]]
    yield "clean", [[sample(), FTFYFormatter(), JsonlWriter(f"{out}/clean")]]
    yield "rules_en", [[sample(), *fineweb_filters("en"), JsonlWriter(f"{out}/rules_en")]]
    yield "rules_zh", [[JsonlReader(f"{raw}/zh"), *fineweb_filters("zh"), JsonlWriter(f"{out}/rules_zh")]]
    exact = exact_dedup.ExactDedupConfig(content_getter=_text)
    yield (
        "dedup_exact",
        [
            [english(), exact_dedup.ExactDedupSignature(f"{out}/hashes", exact)],
            [exact_dedup.ExactFindDedups(f"{out}/hashes", f"{out}/copies", exact)],
            [english(), exact_dedup.ExactDedupFilter(f"{out}/copies", exact), JsonlWriter(f"{out}/exact")],
        ],
    )
    yield (
        "minhash",
        [
            [sample(), dedup.MinhashDedupSignature(f"{out}/signatures")],
            [dedup.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets")],
            [dedup.MinhashDedupCluster(f"{out}/buckets", f"{out}/clusters")],
            [sample(), dedup.MinhashDedupFilter(f"{out}/clusters"), JsonlWriter(f"{out}/minhash")],
        ],
    )
    encoder = tokens.DocumentTokenizer(f"{out}/tokens", tokenizer, eos_token="</s>", shuffle_documents=False)
    yield "encode", [[english(), encoder]]
    yield "export", [[tokens.DocumentTokenizerMerger(f"{out}/tokens", f"{out}/shards", "all", seed=0)]]


def main(raw: str, out: str, tokenizer: str) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    with Path(os.devnull).open("w") as quiet, contextlib.redirect_stderr(quiet):
        for name, pipelines in stages(raw, out, tokenizer):
            print(f"[] {name}: running", flush=True)
            for number, steps in enumerate(pipelines):
                tasks = _BANDS if isinstance(steps[0], dedup.MinhashDedupBuckets) else 1
                LocalPipelineExecutor(steps, tasks=tasks, workers=1, logging_dir=f"{out}/logs/{name}-{number}").run()


if __name__ == "__main__":
    main(*sys.argv[1:])
