"""Documents far larger than usual, in runs that have a JVM of their own."""

import gzip
import json
import random
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import manifest_of, random_words, write_recipe, write_table
from tokenmill.cli import main

pytestmark = pytest.mark.java
LIMIT = 64 * 10**6
ENCODE = {"job": "encode", "tokenizer": "bytes.json"}


def run_on(folder, texts, stages, **keys):
    """Every byte is a token, which is the worst case. The texts are packed, so the input looks small."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save(str(folder / "bytes.json"))
    with gzip.open(folder / "books.jsonl.gz", "wt", 6, encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
    recipe = write_recipe(folder, stages, sources=[{"name": "books", "path": "books.jsonl.gz"}], **keys)
    command = [sys.executable, "-m", "tokenmill", "run", recipe, "--master", "local[2]"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    main(["verify", str(folder / "out")])
    return folder / "out"


def text_of(size, seed, language="en"):
    draw = random.Random(seed)
    line = (" " if language == "en" else "").join(random_words(draw, 50, language)) + "\n"
    return line * (size // len(line.encode()))


def tokens_in(manifest):
    """Without the EOS of each piece."""
    return manifest["tokens"] - manifest["documents"]


def test_many_large_documents_fit_a_heap_that_holds_few_of_them(tmp_path):
    texts = [text_of(4 * 10**6, seed) for seed in range(9)]
    out = run_on(tmp_path, texts, [{"job": "ingest"}, ENCODE, {"job": "export"}], spark={"spark.driver.memory": "1g"})
    manifest = manifest_of(out)
    [shard] = manifest["shards"]
    counts = np.bincount(np.fromfile(out / "exports" / "export" / shard["path"], "<u2"))
    assert tokens_in(manifest) == sum(map(len, texts))
    assert counts[ord("e") - ord("!")] == sum(text.count("e") for text in texts)


def test_a_large_document_ends_its_row_group(spark, tmp_path):
    rows = [{"id": str(seed), "text": text_of(9 * 10**6, seed)} for seed in range(3)]
    stage = {"job": "export", "format": "parquet_text", "input": write_table(tmp_path / "in", rows)}
    tokenmill.run(write_recipe(tmp_path, [stage]))
    [file] = map(pq.ParquetFile, tmp_path.glob("out/exports/export/*/*.parquet"))
    assert file.num_row_groups == 3 and sorted(file.read()["text"].to_pylist()) == sorted(row["text"] for row in rows)


def test_a_table_with_a_document_over_the_limit_is_refused(spark, tmp_path, capsys):
    table = write_table(
        tmp_path / "in", [{"id": "short", "text": "A line."}, {"id": "long", "text": "a" * (LIMIT + 1)}]
    )
    with pytest.raises(SystemExit) as stop:
        main(["run", str(write_recipe(tmp_path, [{"job": "dedup_exact", "input": table}]))])
    assert stop.value.code == 2
    assert f"'long' of {table} has 64,000,001 bytes, and the limit is 64,000,000" in capsys.readouterr().err


@pytest.mark.faults
def test_documents_at_the_limit_reach_every_format_with_the_default_memory(tmp_path):
    # A record's size includes its JSON, in which a line end takes two bytes.
    texts = [text_of(LIMIT - 500_000, seed, language) for seed, language in enumerate(["en", "zh", "en"])]
    formats = ["megatron", "nanotron", "olmo", "parquet", "jsonl", "parquet_text"]
    stages = [{"job": "ingest"}, ENCODE, {"job": "export"}, {"job": "mix", "input": "encode"}]
    stages += [{"job": "export", "name": name, "format": name} for name in formats]
    out = run_on(tmp_path, [*texts, text_of(LIMIT + 1000, 3)], stages)
    size = sum(len(text.encode()) for text in texts)
    assert [tokens_in(manifest_of(out, name)) for name in ("export", *formats[:4])] == [size] * 5
    assert [manifest_of(out, name)["documents"] for name in formats[4:]] == [3, 3]
    ingested = tokenmill.Workspace(out).stages().iloc[0]
    assert (ingested["documents_in"], ingested["documents_out"]) == (4, 3)
