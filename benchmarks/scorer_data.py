"""The corpus and the models that the scorers' benchmarks share, and the `data-selection` package as a peer."""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake
from numpy.typing import NDArray

import tokenmill
from benchmarks.data import data_folder, texts_in
from udfs.text.language import identify

LANGUAGES = ("en", "zh")
WORKSPACE = Path("out/scorers")
POOL = ["web", "news", "hidden"]
TRAINING: list[dict[str, Any]] = [
    {"job": "train_kenlm", "name": "lm", "sources": ["wiki"]},
    {"job": "train_fasttext", "name": "quality", "positive": ["wiki"], "negative": ["web"]},
    {"job": "train_dsir", "name": "encyclopedic", "target": ["wiki"], "pool": ["web"]},
    {"job": "train_dsir", "name": "academic", "target": ["target"], "pool": POOL},
]


def documents() -> list[dict[str, str]]:
    """A tenth of Wikipedia is `unseen`. Half of `math_science` is the `target`, and half is `hidden`."""
    draw, rows = random.Random(0), []
    parts = {"wikipedia": ["wiki"] * 9 + ["unseen"], "math_science": ["target", "hidden"]}
    for folder in ("wikipedia", "math_science", "web", "news"):
        texts, sources = texts_in((data_folder() / folder).iterdir(), "review"), parts.get(folder, [folder])
        for number, text in enumerate(draw.sample(texts, len(texts))):
            if (language := identify(text)[0]) in LANGUAGES:
                source = sources[number % len(sources)]
                rows.append({"id": f"{folder}-{number}", "source": source, "lang": language, "text": text})
    return rows


def run(workspace: Path, rows: list[dict[str, str]], stages: list[dict[str, Any]]) -> None:
    """What an earlier call left in the workspace is used again."""
    table = workspace.absolute() / "documents"
    if not table.exists():
        write_deltalake(table, pa.Table.from_pylist(rows), target_file_size=4 * 10**6)
    recipe = {"workspace": ".", "stages": [{"input": str(table)} | stage for stage in stages]}
    (workspace / "recipe.yaml").write_text(json.dumps(recipe))
    tokenmill.run(workspace / "recipe.yaml")


def peer_weights(target: list[str], pool: list[str]) -> NDArray[np.float64]:
    """`data-selection` with its defaults, in this process: it fits both distributions, then weighs the pool."""
    from data_selection import HashedNgramDSIR

    with tempfile.TemporaryDirectory() as scratch:
        for name, texts in (("target", target), ("pool", pool)):
            Path(scratch, name).write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        peer = HashedNgramDSIR([f"{scratch}/pool"], [f"{scratch}/target"], cache_dir=scratch, num_proc=1)
        peer.fit_importance_estimator()
        peer.compute_importance_weights()
        return np.asarray(np.load(peer.log_importance_weights_dir / "0.npy"))
