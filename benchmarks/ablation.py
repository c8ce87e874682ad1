"""Does curation help? The same tiny transformer on equal tokens of raw and curated web text: make ablation"""

import concurrent.futures
import json
import multiprocessing
import random
import statistics
import tempfile
from pathlib import Path

import numpy as np
from deltalake import DeltaTable
from numpy.typing import NDArray
from pyarrow.compute import field

import tokenmill
from benchmarks.data import data_folder, texts_in
from benchmarks.publish import publish
from udfs.text.language import identify
from udfs.tokenizing.encoder import Encoder

Tokens = NDArray[np.int32]
_SEEDS, _VOCABULARY, _EOS = (0, 1, 2), 4096, 2
_TOKENS, _REFERENCE_TOKENS, _PIECE = 2 * 10**6, 100_000, 1024
_REFERENCES = {"Wikipedia": "wikipedia/en.parquet", "Novels": "books/en", "Papers": "math_science/en-arxiv*"}
# Both sides go through `clean`, which names the language. The tokenizer sees the raw side.
_STAGES = [
    {"job": "ingest", "max_error_rate": 1},
    {"job": "clean"},
    {"job": "train_tokenizer", "vocab_size": _VOCABULARY, "languages": "en", "sample_size": "10MB"},
    {"job": "encode", "name": "Uncurated"},
    {"job": "filter_junk", "input": "clean"},
    {"job": "filter_rules", "rules": "tokenmill"},
    {"job": "dedup_minhash", "engine": "numba"},
    {"job": "encode", "name": "Curated"},
]


def _drawn(documents: list[Tokens], tokens: int, seed: int) -> list[Tokens]:
    """Pieces in a seeded order, so that no long document tips the sample."""
    ended = (np.append(document, _EOS).astype(np.int32) for document in documents)
    pieces = [document[start : start + _PIECE] for document in ended for start in range(0, len(document), _PIECE)]
    random.Random(seed).shuffle(pieces)
    if len(stream := np.concatenate(pieces)) < tokens:
        raise SystemExit(f"{tokens:,} tokens are needed, and there are {len(stream):,}.")
    return [stream[:tokens]]


def _english(table: Path) -> list[Tokens]:
    rows = DeltaTable(table).to_pyarrow_dataset().to_table(["id", "tokens"], field("kept") & (field("lang") == "en"))
    return [tokens.values.to_numpy() for tokens in rows.sort_by("id")["tokens"]]


def main() -> None:
    from udfs.searching.transformer import losses

    data = data_folder()
    # Files with another field count as damaged and stay out. Nearly all are excerpts, which rules misjudge.
    texts = {"name": "web", "path": f"{data}/web", "text_field": ["text", "main_content", "raw_content", "contents"]}
    sources = [texts, {"name": "pages", "path": [f"{data}/crawl", f"{data}/pages/*.warc.gz"]}]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "recipe.yaml").write_text(json.dumps({"workspace": "out", "sources": sources, "stages": _STAGES}))
        tokenmill.run(Path(scratch, "recipe.yaml"))
        corpora = {name: _english(Path(scratch, "out/tables", name)) for name in ("Uncurated", "Curated")}
        encoder = Encoder(Path(scratch, "out/models/train_tokenizer/tokenizer.json"))
    references = []
    for pattern in _REFERENCES.values():
        documents = [encoder.encode(text) for text in texts_in(data.glob(pattern)) if identify(text)[0] == "en"]
        references += _drawn(documents, _REFERENCE_TOKENS, seed=0)
    with concurrent.futures.ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        trials = {
            name: [pool.submit(losses, _drawn(corpus, _TOKENS, seed), references, _VOCABULARY, seed) for seed in _SEEDS]
            for name, corpus in corpora.items()
        }
        results = {name: np.array([trial.result() for trial in own]) for name, own in trials.items()}
    results["Curated minus uncurated"] = results["Curated"] - results["Uncurated"]
    rows = [
        {
            "Trained on": name,
            "M tokens to draw from": round(sum(map(len, corpora[name])) / 1e6, 1) if name in corpora else None,
        }
        | {
            title: f"{statistics.mean(column):.3f} ± {statistics.stdev(column):.3f}"
            for title, column in zip(_REFERENCES, result.T.tolist(), strict=True)
        }
        for name, result in results.items()
    ]
    publish("ablation", rows)


if __name__ == "__main__":
    main()
