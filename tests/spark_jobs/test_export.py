"""One stream in every format, read as its users would read it."""

import collections
import json
import random
import re
import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenmill
from spark_jobs.lib.exporting import text
from tests.workspaces import manifest_of, read_export, read_megatron, rows_of, write_recipe, write_table
from tokenmill.cli import main
from tokenmill.exports.trace import shards_holding, trace
from tokenmill.storage.location import Location
from udfs.chat.turns import Turn, join_turns

LENGTH = 50
TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'user' %}w1 {{ m.content }} w2 "
    "{% else %}{% generation %}{{ m.content }} </s>{% endgeneration %}{% endif %}{% endfor %}"
)
MIX = {
    "job": "mix",
    "weights": {"web": 15, "a|<b>": 4, "chat": 1},
    "tokens": 6000,
    "max_document_tokens": 128,
    "validation": 0.1,
}
EXPORTS = {
    "export": {"shards": 4},
    "nanotron": {"format": "nanotron", "tokens_per_shard": 2000},
    "parquet": {"format": "parquet", "shards": 3, "sequence_length": LENGTH},
    "jsonl": {"format": "jsonl", "shards": 2, "extra_columns": ["score", "flags"]},
    "curated": {"format": "parquet_text", "input": "encode"},
}


@pytest.fixture(scope="module")
def out(spark, tmp_path_factory):
    """The vocabulary is above 65,536, where the demo's is below."""
    folder, draw = tmp_path_factory.mktemp("export"), random.Random(0)
    tokenizer = Tokenizer(models.WordLevel({f"w{n}": n for n in range(70_000)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    rows = [
        {"id": f"d{n}", "text": " ".join(f"w{draw.randrange(1, 70_000)}" for _ in range(draw.choice([3, 30, 200])))}
        | {"source": "web" if n % 3 else "a|<b>", "license": [None, "MIT"][n % 2], "url": f"https://example.org/{n}"}
        | {"lang": "en", "score": n / 2 if n else float("nan")}
        for n in range(150)
    ]
    rows = [row | {"kind": "prose", "turns": None} for row in rows]
    for n in range(150, 210):
        answers = [Turn("assistant", f"w{n} w4", "chosen"), Turn("assistant", "w5", "rejected")]
        chat, turns = join_turns([Turn("user", f"w{n} w3"), *answers])
        rows.append(rows[n % 2] | {"id": f"d{n}", "source": "chat", "kind": "chat", "text": chat, "turns": turns})
        rows[-1] |= {"score": n / 2, "url": f"https://example.org/{n}"}
    (folder / "chat.jinja").write_text(TEMPLATE)
    encode = {"job": "encode", "input": write_table(folder / "in", rows), "tokenizer": "tokenizer.json"}
    encode |= {"chat_template": "chat.jinja"}
    exports = [{"job": "export", "name": name, **keys} for name, keys in EXPORTS.items()]
    tokenmill.run(write_recipe(folder, [encode, MIX | {"anneal": {"fraction": 0.21}}, *exports]))
    return folder / "out"


@pytest.fixture(scope="module")
def planned(out):
    """The plan's pieces in order, each with its `ids`: those for training, and those for validation."""
    documents, plan = rows_of(out / "tables" / "encode"), rows_of(out / "tables" / "mix", "position")
    pieces = [
        piece | {"ids": documents[piece["id"]]["tokens"][piece["start"] : piece["end"]]} for piece in plan.values()
    ]
    for piece in pieces:
        piece["ids"] += [70_000] * (piece["token_count"] - len(piece["ids"]))
    pieces.sort(key=lambda piece: piece["position"])
    return [[piece for piece in pieces if (piece["phase"] == "validation") == split] for split in (False, True)]


def version_folder(out, stage):
    return out / "exports" / stage / manifest_of(out, stage)["dataset_version"]


def loaded(out, stage, cache):
    import datasets

    return datasets.load_dataset(str(version_folder(out, stage)), cache_dir=str(cache))


def flat(pieces):
    return [id for piece in pieces for id in piece["ids"]]


def test_megatron_shards_follow_the_plan_and_keep_phases_and_validation_apart(out, planned):
    manifest, (training, held_out) = manifest_of(out), planned
    assert read_export(out) == [piece["ids"] for piece in training] and manifest["dtype"] == "int32"
    assert [shard["phase"] for shard in manifest["shards"]] == ["main", "main", "main", "anneal"]
    for phase in manifest["phases"]:
        assert phase["tokens"] == sum(
            shard["tokens"] for shard in manifest["shards"] if shard["phase"] == phase["name"]
        )
    paths = [out / "exports" / "export" / shard["path"] for shard in manifest["validation"]]
    assert [ids for path in paths for ids in read_megatron(path)] == [piece["ids"] for piece in held_out] != []
    assert {path.parent.name for path in paths} == {"validation"}


def test_a_conversation_is_whole_with_one_eos_and_only_its_answer_counts(out, planned, tmp_path):
    chats = [piece for piece in planned[0] if piece["source"] == "chat"]
    assert chats and all(chat["ids"] == [1, n, 3, 2, n, 4, 70_000] for chat in chats for n in [int(chat["id"][1:])])
    masks = [[0, 0, 0, 0, 1, 1, 1] if piece in chats else [1] * len(piece["ids"]) for piece in planned[0]]

    def files(stage):
        return [out / "exports" / stage / shard["loss_mask_path"] for shard in manifest_of(out, stage)["shards"]]

    assert [mask for path in files("export") for mask in read_megatron(path)] == masks
    packed = [bit for row in loaded(out, "parquet", tmp_path)["train"]["loss_mask"] for bit in row]
    assert list(b"".join(path.read_bytes() for path in files("nanotron"))) == packed == [b for m in masks for b in m]
    for stage in ("jsonl", "curated"):
        row = next(row for row in loaded(out, stage, tmp_path)["train"] if row["source"] == "chat")
        question, n = {"role": "user", "content": f"w{row['id'][1:]} w3"}, row["id"][1:]
        assert row["messages"] == [question, {"role": "assistant", "content": f"w{n} w4"}]
        assert row["rejected"] == [question, {"role": "assistant", "content": "w5"}]


def test_the_manifest_counts_tokens_by_licence(out, planned):
    expected = collections.Counter()
    for piece in planned[0]:
        expected["MIT" if int(piece["id"][1:]) % 2 else "unknown"] += len(piece["ids"])
    assert manifest_of(out)["tokens_by_license"] == expected
    assert manifest_of(out)["phases"][1]["tokens_by_source"]["web"] == pytest.approx(945, abs=2)


def test_nanotron_finds_the_stream_and_its_tokenizer(out, planned):
    from transformers import AutoTokenizer

    paths = sorted((version_folder(out, "nanotron") / "train").glob("*.ds"))
    assert np.concatenate([np.fromfile(path, "<u4") for path in paths]).tolist() == flat(planned[0])
    name, size = paths[0].with_suffix(".ds.metadata").read_text().splitlines()[0].split("|")
    assert (AutoTokenizer.from_pretrained(name).eos_token_id, size, len(paths)) == (70_000, "4", 4)


def test_packed_rows_are_full_but_for_the_last_of_a_phase(out, planned, tmp_path):
    splits = loaded(out, "parquet", tmp_path)
    for split, pieces in zip(("train", "validation"), planned, strict=True):
        phases = [flat(p for p in pieces if p["phase"] == name) for name in ("main", "anneal", "validation")]
        rows = [ids[start : start + LENGTH] for ids in phases for start in range(0, len(ids), LENGTH)]
        assert list(splits[split]["input_ids"]) == rows
        for row, lengths in zip(rows, splits[split]["seq_lengths"], strict=True):
            assert np.cumsum(lengths).tolist() == [n for n, id in enumerate(row, 1) if id == 70_000 or n == len(row)]


def test_text_is_each_document_once_with_a_card(out, planned, tmp_path):
    documents, splits = rows_of(out / "tables" / "encode"), loaded(out, "jsonl", tmp_path)
    for split, pieces in zip(("train", "validation"), planned, strict=True):
        assert sorted(splits[split]["id"]) == sorted({piece["id"] for piece in pieces})
        for row in splits[split]:
            assert all(row[key] == documents[row["id"]][key] for key in ("text", "url", "license", "flags"))
            assert row["score"] == (int(row["id"][1:]) / 2 or None)
    everything = loaded(out, "curated", tmp_path)["train"]
    assert sorted(everything["text"]) == sorted(row["text"] for row in documents.values())
    card = (version_folder(out, "curated") / "README.md").read_text()
    assert "| a\\|&lt;b&gt; | en | 50 |" in card and "| MIT | 105 |" in card


@pytest.mark.parametrize("stage", ["export", "parquet"])
def test_trace_names_the_document_of_every_token(out, planned, stage):
    expected = [(piece["id"], piece["start"] + n) for piece in planned[0] for n in range(len(piece["ids"]))]
    for token, count in ((0, 10**9), (1234, 2000), (len(expected) - 1, 1)):
        pieces = trace(Location.of(out / "exports" / stage), token, count)
        found = [(piece["id"], piece["start"] + n) for piece in pieces for n in range(piece["token_count"])]
        assert found == expected[token : token + count]


def test_trace_from_the_command_line(out, planned, no_spark, capsys, refused):
    folder, manifest = out / "exports" / "export", manifest_of(out)
    main(["trace", str(folder / manifest["shards"][-1]["path"]), "--token", "0"])
    first = next(piece["id"] for piece in planned[0] if piece["phase"] == "anneal")
    assert re.search(rf"anneal .* {first} .*example.org/{first[1:]}\s", capsys.readouterr().out)
    assert f"holds tokens 0 to {manifest['tokens'] - 1:,}" in refused("trace", folder, "--token", "1.5M")
    assert "is not a count" in refused("trace", folder, "--token", "x")
    assert "several exports" in refused("trace", out, "--token", "1")
    assert "export of text" in refused("trace", out / "exports" / "jsonl", "--token", "1")
    assert "no finished export" in refused("verify", out / "tables")


def test_verify_names_each_kind_of_damage(out, tmp_path, no_spark, capsys, refused):
    main(["verify", str(out)])
    assert capsys.readouterr().out.count("is intact") == len(EXPORTS)
    copy = shutil.copytree(version_folder(out, "export"), tmp_path / "copy")
    content = bytearray((copy / "train/shard-00000.bin").read_bytes())
    content[7] ^= 1
    (copy / "train/shard-00000.bin").write_bytes(content)
    (copy / "train/shard-00001.idx").rename(copy / "train/shard-00009.idx")
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["shards"][2]["tokens"] += 1
    manifest["shards"].reverse()
    (copy / "manifest.json").write_text(json.dumps(manifest))
    message = refused("verify", copy)
    for fault in ("00000.bin has changed", "00001.idx is missing", "00009.idx is not in", "00002.bin holds", "order"):
        assert fault in message
    (copy / "manifest.json").write_text(json.dumps(manifest | {"shards": [{}]}))
    assert "not the manifest of an export" in refused("verify", copy)
    (copy / "manifest.json").write_text("{")
    assert "manifest.json is damaged" in refused("verify", copy)


def test_an_old_version_is_traced_and_searched_after_the_mix_has_changed(out, planned, tmp_path):
    copy = shutil.copytree(out, tmp_path / "out")
    old, before = version_folder(copy, "export"), list(trace(Location.of(version_folder(out, "export")), 100, 500))
    stages = [MIX | {"input": str(copy / "tables" / "encode"), "tokens": 500}, {"job": "export", "format": "olmo"}]
    tokenmill.run(write_recipe(tmp_path, stages, seed=1))
    shutil.rmtree(copy / "tables")
    assert list(trace(Location.of(old), 100, 500)) == before
    [piece] = trace(Location.of(copy / "exports" / "export"), 0)
    wanted = [piece["id"], planned[0][0]["id"], planned[1][0]["id"], "absent"]
    holdings = shards_holding(Location.of(copy), wanted)
    assert {held.dataset_version for held in holdings if held.stage == "export"} == {
        old.name,
        version_folder(copy, "export").name,
    }
    assert {held.stage for held in holdings} == set(EXPORTS) and all((copy / held.path).exists() for held in holdings)
    assert any("validation/" in held.path and planned[1][0]["id"] in held.ids for held in holdings)


def test_text_has_the_same_bytes_however_it_is_split(out, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_PART_BYTES", 4000)
    stage = {"job": "export", "name": "curated", "format": "parquet_text", "input": str(out / "tables" / "encode")}
    tokenmill.run(write_recipe(tmp_path, [stage], spark={"spark.sql.files.maxPartitionBytes": "8k"}))
    assert manifest_of(tmp_path / "out", "curated")["shards"] == manifest_of(out, "curated")["shards"]


def test_plan_counts_the_mixture_without_spark_once_the_documents_are_encoded(out, no_spark, capsys, refused):
    plan = ["plan", str(out.parent / "recipe.yaml"), "--set"]
    main([*plan, "mix.tokens=4K"])
    assert re.search(r"anneal +web +630 +75.0 +0\.0\d+", capsys.readouterr().out)
    assert "You can set `tokens` to at most" in refused(*plan, "mix.tokens=1M")
    assert "`sequence_length` is for the format parquet" in refused(*plan, "export.sequence_length=9")
    assert "Did you mean 'score'" in refused(*plan, "jsonl.extra_columns=scor")


def test_export_without_a_plan_writes_every_document_once(demo, tmp_path):
    stage = {"job": "export", "input": str(demo / "tables" / "encode"), "tokens_per_shard": "2K"}
    tokenmill.run(write_recipe(tmp_path, [stage]))
    documents = rows_of(demo / "tables" / "encode").values()
    assert sorted(sequence[:-1] for sequence in read_export(tmp_path / "out")) == sorted(
        row["tokens"] for row in documents
    )
