"""Small tokenizers, trained on the demo's text."""

import functools

from tests.conftest import ROOT
from udfs.tokenizing.encoder import Encoder
from udfs.tokenizing.training import train_bpe, train_unigram

SPECIAL = ("<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>", "<fim_prefix>", "<fim_suffix>", "<fim_middle>")
TRAINERS = {"bpe": train_bpe, "unigram": train_unigram}


@functools.cache
def demo_texts():
    paths = sorted((ROOT / "examples" / "demo").rglob("*"))
    return [path.read_text(errors="ignore") for path in paths if path.suffix in (".txt", ".py", ".jsonl", ".csv")]


def trained(model, size=1200):
    return TRAINERS[model](demo_texts(), size, SPECIAL)


def saved(tokenizer, folder, *controls):
    tokenizer.save(str(folder / "tokenizer.json"))
    return Encoder(folder / "tokenizer.json", controls)
