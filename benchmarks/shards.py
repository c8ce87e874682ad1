"""Read each format back with its own reader, and compare it with the source text: python -m benchmarks.shards

It needs the extras `dev`, `bench` and `models`, and `pip install --no-deps megatron-core`.
"""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from benchmarks.data import data_folder, texts_in
from tokenmill.cli.console import print_table
from tokenmill.exports.manifests import manifests_in
from tokenmill.exports.trace import trace
from tokenmill.runtime.pipeline import run_stages
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location

_FILES = ("web/en-c4-wimbd.json.gz", "wikipedia/zh-b.jsonl.gz", "math_science/zh-oi-wiki.jsonl.zst")
_VOCABULARIES = (32_000, 80_000)
_EOS = "</s>"


def _megatron(folder: Path, manifest: dict[str, Any]) -> list[int]:
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    shards = [IndexedDataset(str(folder / shard["path"]).removesuffix(".bin")) for shard in manifest["shards"]]
    sequences = [shard[number] for shard in shards for number in range(len(shard))]
    assert all(sequence[-1] == manifest["tokenizer"]["eos_id"] for sequence in sequences)
    return [int(id) for sequence in sequences for id in sequence]


def _nanotron(folder: Path, manifest: dict[str, Any]) -> list[int]:
    from datatrove.utils.dataset import DatatroveFileDataset

    ids: list[int] = []
    for shard in manifest["shards"]:
        size = int((folder / shard["metadata_path"]).read_text().splitlines()[0].split("|")[1])
        path = str(folder / shard["path"])
        window = DatatroveFileDataset(path, shard["tokens"] - 1, token_size=size, return_positions=True)[0]
        # Its positions come from the index, and must start again just after each EOS.
        starts = (window["positions"][1:] == 0).tolist()
        assert starts == (window["input_ids"][:-1] == manifest["tokenizer"]["eos_id"]).tolist()
        ids += window["input_ids"].tolist()
    return ids


def _olmo(folder: Path, manifest: dict[str, Any]) -> list[int]:
    maps = (np.memmap(folder / shard["path"], manifest["dtype"], "r") for shard in manifest["shards"])
    return [id for tokens in maps for id in tokens.tolist()]


def _parquet(folder: Path, manifest: dict[str, Any]) -> list[int]:
    import datasets

    version = folder / manifest["dataset_version"]
    rows = datasets.load_dataset(str(version), split="train", cache_dir=str(folder / "cache"))
    return list(itertools.chain.from_iterable(rows["input_ids"]))


_READERS: dict[str, Callable[[Path, dict[str, Any]], list[int]]] = {
    "megatron": _megatron,
    "nanotron": _nanotron,
    "olmo": _olmo,
    "parquet": _parquet,
}


def _trained(texts: list[str], size: int, path: Path) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet))
    tokenizer.add_special_tokens([_EOS])
    tokenizer.save(str(path))
    return tokenizer


def _texts_of(ids: list[int], export: Location, tokenizer: Tokenizer) -> dict[str, str]:
    """Put each document together again from the pieces that `trace` finds in the stream."""
    documents: dict[str, list[int]] = {}
    for piece in sorted(trace(export, 0, len(ids)), key=lambda piece: piece["start"]):
        offset = piece["token_offset"]
        documents.setdefault(piece["id"], []).extend(ids[offset : offset + piece["end"] - piece["start"]])
    return {id: tokenizer.decode(tokens, skip_special_tokens=False) for id, tokens in documents.items()}


def main() -> None:
    texts = {f"d{n}": text for n, text in enumerate(texts_in(data_folder() / name for name in _FILES))}
    rows: list[dict[str, object]] = []
    for size in _VOCABULARIES:
        with tempfile.TemporaryDirectory() as scratch:
            tokenizer = _trained(list(texts.values()), size, Path(scratch, "tokenizer.json"))
            write_deltalake(Path(scratch, "in"), pa.table({"id": list(texts), "text": list(texts.values())}))
            stages = [{"job": "encode", "input": f"{scratch}/in", "tokenizer": "tokenizer.json"}, {"job": "mix"}]
            exports = [{"job": "export", "name": name, "format": name, "shards": 3} for name in _READERS]
            recipe = build_recipe({"stages": [*stages, *exports]}, Location(scratch), f"{scratch}/out")
            list(run_stages(recipe, recipe.stages))
            for manifest in manifests_in(recipe.workspace):
                ids = _READERS[manifest.folder.name](Path(manifest.folder.uri), manifest.content)
                equal = _texts_of(ids, manifest.folder, tokenizer).items() & texts.items()
                rows.append(
                    {"format": manifest.folder.name, "vocabulary": tokenizer.get_vocab_size(), "highest id": max(ids)}
                    | {"dtype": manifest.content["dtype"], "tokens": len(ids), "equal": f"{len(equal)} of {len(texts)}"}
                )
    print_table("Documents read back", rows)


if __name__ == "__main__":
    main()
