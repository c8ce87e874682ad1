"""Fine-tune a small model on half of some passages, and see whether `probe` tells that half from the other.

python -m benchmarks.memorization [--language zh]
"""

import argparse
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

import tokenmill
from benchmarks.data import data_folder, texts_in
from tokenmill.cli.console import print_table
from udfs.scoring.metrics import auc
from udfs.text.passages import cut_passages

MODEL = "distilbert/distilgpt2"
# The file, the bytes in a passage and the passages in each half. GPT-2 spends two or three tokens on a Han character.
PASSAGES = {"en": ("en.parquet", 400, 30), "zh": ("zh-cmrc2018.jsonl.zst", 270, 20)}
EPOCHS, BATCH, LEARNING_RATE = 6, 3, 3e-4


def halves(data: Path, language: str, seed: int) -> tuple[list[str], list[str]]:
    """Each passage is from another Wikipedia article, and chance alone says which half it is in."""
    name, size, count = PASSAGES[language]
    draw = random.Random(seed)
    articles = [text for text in texts_in([data / "wikipedia" / name]) if len(text.encode()) > 3 * size]
    passages = [draw.choice(cut_passages(article, size)) for article in draw.sample(articles, 2 * count)]
    return passages[:count], passages[count:]


def fine_tune(passages: list[str], folder: Path, seed: int) -> None:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
    examples, draw = [tokenizer(text, return_tensors="pt").input_ids for text in passages], random.Random(seed)
    for _ in range(EPOCHS):
        for number, ids in enumerate(draw.sample(examples, len(examples)), 1):
            model(ids, labels=ids).loss.backward()
            if number % BATCH == 0:
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _figures(table: Path) -> dict[str, Any]:
    rows = DeltaTable(table).to_pyarrow_dataset().to_table().to_pylist()
    seen, unseen = ([row for row in rows if row["source"] == source] for source in ("trained", "held_out"))
    # A passage with too few terms counts as one of which nothing was restored.
    figures = {
        title: round(
            auc([row[column] or 0 for row in seen + unseen], [True] * len(seen) + [False] * len(unseen)) or 0, 3
        )
        for title, column in (("AUC", "score"), ("Min-K% AUC", "min_k"))
    }
    return figures | {
        "in each half": len(seen),
        "memorized, trained": sum(row["verdict"] == "memorized" for row in seen),
        "memorized, held out": sum(row["verdict"] == "memorized" for row in unseen),
        "too few terms": sum(row["verdict"] == "too_few_terms" for row in rows),
    }


def measure(data: Path, folder: Path, language: str = "en", seed: int = 0) -> dict[str, dict[str, Any]]:
    """Leaves the passages in `folder`/passages and the fine-tuned model in `folder`/tuned."""
    trained, held_out = halves(data, language, seed)
    sources = ["trained"] * len(trained) + ["held_out"] * len(held_out)
    ids = [str(number) for number in range(len(sources))]
    write_deltalake(folder / "passages", pa.table({"id": ids, "source": sources, "text": trained + held_out}))
    fine_tune(trained, folder / "tuned", seed)
    stage = {"job": "probe", "input": "./passages", "control": ["held_out"]}
    (folder / "recipe.yaml").write_text(json.dumps({"workspace": "out", "stages": [stage]}))
    results = {}
    for when, model in (("before", MODEL), ("after", "./tuned")):
        tokenmill.run(folder / "recipe.yaml", overrides={"probe.local_model": model}, master="local[1]")
        results[when] = _figures(folder / "out" / "tables" / "probe")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=list(PASSAGES), default="en")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = measure(data_folder(), Path(folder), args.language, args.seed)
    print_table(f"{MODEL}, {args.language}", [{"fine-tuning": when} | row for when, row in results.items()])


if __name__ == "__main__":
    main()
