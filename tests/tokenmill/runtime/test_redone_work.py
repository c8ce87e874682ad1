"""A small new file retrains no model that it does not feed, and rewrites no shard whose rows stay the same."""

import random
import re
import shutil
import subprocess
import sys

import pytest

import tokenmill
from tests.workspaces import files_by_shard, random_words, rows_of, write_jsonl, write_recipe
from tokenmill.cli import main
from tokenmill.recipe.file import read_recipe
from tokenmill.runtime.pipeline import run_stages
from tokenmill.runtime.recipes import build_recipe

STAGES = [
    {"job": "ingest", "shard_size": 1},
    {"job": "dedup_exact", "prefer": "source"},
    {"job": "train_kenlm", "name": "lm", "sources": ["wiki"], "order": 2},
    {"job": "score", "kenlm": "lm"},
    {"job": "train_tokenizer", "name": "tok", "vocab_size": 300},
    {"job": "encode"},
    {"job": "export"},
]
SOURCES = [{"name": name, "path": name} for name in ("best", "wiki", "good", "web")]
TABLES = ["ingest", "dedup_exact", "score", "encode"]


def prose(seed):
    draw = random.Random(seed)
    return " ".join(
        f"The {a} is one of the things that we call a {b}." for a, b in [random_words(draw, 2) for _ in "abc"]
    )


@pytest.fixture(scope="module")
def first_run(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("redone")
    write_jsonl(folder / "best" / "a.jsonl", [prose("best")])
    write_jsonl(folder / "good" / "a.jsonl", [prose("good"), prose("shared")])
    write_jsonl(folder / "wiki" / "a.jsonl", map(prose, range(30)))
    write_jsonl(folder / "web" / "a.jsonl", [prose("web"), prose("shared")])
    tokenmill.run(write_recipe(folder, STAGES, sources=SOURCES))
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "copy")


def planned(capsys, folder, *settings):
    main(["plan", str(folder / "recipe.yaml"), *(word for setting in settings for word in ("--set", setting))])
    return " ".join(capsys.readouterr().out.split())


def shards_of(folder):
    """By table and shard: its files, and its rows apart from their stamp."""
    found = {}
    for name in TABLES:
        rows = rows_of(table := folder / "out" / "tables" / name)
        for shard, files in files_by_shard(table).items():
            found[name, shard] = files, {id: row | {"stamp": 0} for id, row in rows.items() if row["shard"] == shard}
    return found


def test_a_new_file_redoes_only_what_it_changes(spark, folder, capsys):
    """Its copy of a wiki page changes that page's `cluster_size`, which is nothing to a language model.

    Its copy of the shared text takes over as the survivor, which changes only a dropped row of the web's shard.
    """
    before = shards_of(folder)
    write_jsonl(folder / "best" / "b.jsonl", [prose("shared")])
    write_jsonl(folder / "web" / "b.jsonl", [prose("new"), prose(3)])
    assert "lm train_kenlm skip: it is done, unless dedup_exact" in planned(capsys, folder)

    ran = tokenmill.run(folder / "recipe.yaml", overrides={"tok.frozen": True})
    assert ran == ["ingest", "dedup_exact", "score", "encode", "export"]
    after = shards_of(folder)
    assert [key for key in before if before[key][0] != after[key][0] and before[key][1] == after[key][1]] == []
    assert before["dedup_exact", 3] != after["dedup_exact", 3] and before["score", 3] == after["score", 3]

    main(["gc", str(folder / "out"), "--dry-run"])
    assert re.search(r"tables/dedup_exact +0\.0*[1-9].*tables/score +0\.0*[1-9]", capsys.readouterr().out, re.DOTALL)


def test_a_tokenizer_that_an_export_used_is_replaced_only_with_a_warning(spark, folder, capsys, caplog):
    write_jsonl(folder / "web" / "b.jsonl", ["Quizzical zebras zigzag. " * 40])
    assert re.search(
        r"warning: tok: Training again replaces the tokenizer that exports/export/\w+ used", planned(capsys, folder)
    )
    assert tokenmill.run(write_recipe(folder, STAGES[:5], sources=SOURCES)) == [
        "ingest",
        "dedup_exact",
        "score",
        "tok",
    ]
    assert re.search(r"set `frozen: true`.*was replaced\. \d+ of its 300 ids changed", caplog.text, re.DOTALL)
    write_recipe(folder, STAGES, sources=SOURCES)
    assert "encode encode run: the model 'tok' changed (ingest: 1 file was added)" in planned(capsys, folder)


def test_plan_gives_each_stage_its_real_reason(folder, capsys, no_spark):
    told = planned(capsys, folder, "lm.order=3", "export.shards=2")
    assert "dedup_exact dedup_exact skip" in told and "lm train_kenlm run: order went from 2 to 3" in told
    assert "score score run: the model 'lm' is trained again (lm: order went from 2 to 3)" in told
    assert "export export run: shards went from unset to 2; it follows encode" in told
    assert "ingest ingest run: the seed went from 0 to 7" in planned(capsys, folder, "seed=7")
    (folder / "out" / "models" / "tok" / "tokenizer.json").write_text("{}")
    assert "run: its file tokenizer.json is not as it was written" in planned(capsys, folder)


def test_no_run_writes_what_another_has_still_to_read(folder, no_spark):
    recipe = build_recipe(*read_recipe(str(folder / "recipe.yaml")))
    first = run_stages(recipe, [stage for stage in recipe.stages if stage.name in ("score", "export")])
    next(first)
    assert tokenmill.run(folder / "recipe.yaml") == []
    second = subprocess.run(
        [sys.executable, "-m", "tokenmill", "gc", folder / "out", "--dry-run"], capture_output=True, text=True
    )
    assert second.returncode == 2 and "Another run is at work (reading stage 'dedup_exact'" in second.stderr
    with pytest.raises(tokenmill.UserError, match="Another run is at work"):
        tokenmill.run(folder / "recipe.yaml", overrides={"lm.order": 3})
    list(first)
    assert list((folder / "out" / "scratch").iterdir()) == []
