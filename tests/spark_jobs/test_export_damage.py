"""A rerun names a file of an export that is cut or missing, and makes just that file again."""

import itertools
import json
import os
import random
import re
import shutil
import tarfile

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import manifest_of, write_recipe, write_table
from tokenmill.cli import main
from udfs.chat.turns import Turn, join_turns

FORMATS = ("megatron", "nanotron", "olmo", "parquet", "jsonl", "parquet_text")
TEMPLATE = "{% for m in messages %}{% generation %}{{ m.content }} </s> {% endgeneration %}{% endfor %}"


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("damage") / "work", random.Random(0)
    folder.mkdir()
    tokenizer = Tokenizer(models.WordLevel({f"w{n}": n for n in range(100)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat.jinja").write_text(TEMPLATE)
    chat, turns = join_turns(
        [Turn("user", "w1 w2"), Turn("assistant", "w3", "chosen"), Turn("assistant", "w4", "rejected")]
    )
    rows = [{"id": "chat", "text": chat, "kind": "chat", "turns": turns}]
    rows += [{"id": f"d{n}", "text": " ".join(f"w{draw.randrange(100)}" for _ in range(20))} for n in range(40)]
    encode = {"job": "encode", "tokenizer": "tokenizer.json", "chat_template": "chat.jinja"}
    encode["input"] = write_table(folder / "in", [{"kind": "prose"} | row for row in rows])
    exports = [{"job": "export", "name": name, "format": name, "shards": 2} for name in FORMATS]
    exports[FORMATS.index("parquet")]["sequence_length"] = 50
    tokenmill.run(write_recipe(folder, [encode, {"job": "mix", "validation": 0.2}, *exports]))
    shutil.copytree(folder / "out" / "exports", folder / "sound")
    return folder


@pytest.fixture
def exports(made):
    """Sound for each test, and always in one place, since nanotron's metadata names it."""
    shutil.rmtree(made / "out" / "exports")
    return shutil.copytree(made / "sound", made / "out" / "exports")


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def forget_sizes(exports):
    """As the first release wrote its manifests."""
    for path in exports.rglob("manifest.json"):
        without = json.loads(path.read_text(), object_hook=lambda o: {k: o[k] for k in o if not k.endswith("bytes")})
        path.write_text(json.dumps(without))


@pytest.mark.parametrize("has_sizes", [True, False], ids=["with-sizes", "first-release"])
def test_plan_names_any_file_that_is_cut(made, exports, has_sizes, no_spark, capsys):
    if not has_sizes:
        forget_sizes(exports)
    main(["verify", str(exports)])
    assert tokenmill.run(made / "recipe.yaml") == []
    files = [[path for path in files_in(exports / name) if not re.search("0000[12]\\.", path.name)] for name in FORMATS]
    for one_of_each in itertools.zip_longest(*files):
        contents, _ = {path: path.read_bytes() for path in filter(None, one_of_each)}, capsys.readouterr()
        for path in contents:
            cut(path)
        main(["plan", str(made / "recipe.yaml")])
        said = capsys.readouterr().out
        for path, content in contents.items():
            name, *within = path.relative_to(exports).parts
            assert re.search(rf"^{name} .* {'/'.join(within)} (is|has) ", said, re.MULTILINE), said
            path.write_bytes(content)


@pytest.mark.parametrize("pattern", ["*/**/*.bin", "*/**/*.idx", "*/**/*.trace", "*/tokenizer.json", "_receipt.json"])
def test_plan_names_a_cut_file_of_the_first_release(tmp_path, pattern, no_spark, capsys):
    with tarfile.open(ROOT / "tests" / "released" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    [stage] = (stage for stage in manifest_of(tmp_path / "out")["recipe"]["stages"] if stage["job"] == "export")
    recipe, folder = write_recipe(tmp_path, [stage | {"input": "out/tables/mix"}]), tmp_path / "out/exports/export"
    assert tokenmill.run(recipe) == []
    cut(path := min(folder.glob(pattern)))
    main(["plan", str(recipe)])
    assert f"{path.relative_to(folder)} " in capsys.readouterr().out


def test_a_large_file_of_unknown_size_is_judged_by_its_end(made, exports, no_spark, capsys, monkeypatch):
    monkeypatch.setattr("tokenmill.exports.damage._CHUNK_BYTES", 10)
    forget_sizes(exports)
    assert tokenmill.run(made / "recipe.yaml") == []
    for pattern in ("jsonl/**/*00000.jsonl", "parquet/**/*00000.parquet", "olmo/**/*00000.trace"):
        cut(next(exports.glob(pattern)))
    main(["plan", str(made / "recipe.yaml")])
    assert capsys.readouterr().out.count("is cut short") == 3


def test_a_rerun_makes_the_damaged_files_again_and_leaves_the_others(made, exports, caplog):
    def shard(name, key="path", split="shards"):
        return exports / name / manifest_of(exports.parent, name)[split][0][key]

    damaged = [
        *(shard(name) for name in FORMATS[:5]),
        *(shard("megatron", key, "validation") for key in ("index_path", "loss_mask_path", "trace_path")),
        shard("nanotron", "metadata_path"),
        *exports.glob("olmo/*/tokenizer*.json"),
        *exports.glob("parquet*/*/README.md"),
    ]
    records = [
        exports / "megatron/manifest.json",
        exports / "olmo/_receipt.json",
        *exports.glob("jsonl/*/manifest.json"),
    ]
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files_in(exports)}
    for path in damaged + records:
        path.unlink() if path.suffix == ".idx" else cut(path)
    caplog.set_level("INFO")
    assert tokenmill.run(made / "recipe.yaml") == list(FORMATS)

    size = len(before[damaged[1]][0])
    assert (
        f"since {damaged[1].relative_to(exports / 'nanotron')} has {size // 2} bytes instead of {size}" in caplog.text
    )
    assert files_in(exports) == list(before) and "other bytes" not in caplog.text
    for path, (content, modified) in before.items():
        assert path.read_bytes() == content or path.name == "_receipt.json", path
        assert path.suffix == ".json" or (path.stat().st_mtime_ns == modified) == (path not in damaged), path
    assert tokenmill.run(made / "recipe.yaml") == []


def test_a_file_that_comes_out_otherwise_is_announced_and_the_manifest_follows(made, exports, tmp_path, caplog):
    moved = shutil.copytree(exports.parent, tmp_path / "moved")
    forget_sizes(moved / "exports")
    cut(next(moved.glob("exports/nanotron/*/train/shard-00001.ds.metadata")))
    assert tokenmill.run(made / "recipe.yaml", output=moved) == ["nanotron"]
    assert "new checksums: train/shard-00001.ds.metadata." in caplog.text
    main(["verify", str(moved)])


def test_a_shard_that_was_cut_before_its_export_finished_is_not_kept(made, exports):
    [version] = (path for path in (exports / "megatron").iterdir() if path.is_dir())
    (version / "_entries").mkdir()
    for number, entry in enumerate(json.loads((version / "manifest.json").read_text())["shards"]):
        (version / "_entries" / f"{number}.json").write_text(json.dumps(entry))
    for path in list((exports / "megatron").rglob("manifest.json")):
        path.unlink()
    cut(version / "train" / "shard-00000.bin")
    cut(version / "_entries" / "1.json")
    assert tokenmill.run(made / "recipe.yaml") == ["megatron"]
    main(["verify", str(exports)])
