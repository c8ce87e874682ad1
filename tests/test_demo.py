"""The demo from raw files to shards, checked as its users would check it."""

import collections
import itertools
import json
import re
import shutil

import pytest
from deltalake import DeltaTable
from tokenizers import Tokenizer

import tokenmill
from tests.conftest import ROOT
from tests.plans import shuffled_columns
from tests.workspaces import manifest_of, read_export, rows_of
from tokenmill.cli import main
from tokenmill.recipe.file import read_recipe
from tokenmill.runtime.pipeline import run_stages
from tokenmill.runtime.recipes import build_recipe

RECIPE = ROOT / "examples" / "demo.yaml"
STAGES = ["ingest", "clean", "filter_rules", "dedup_exact", "dedup_minhash", "encode"]


@pytest.fixture
def copy(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "moved")


def test_every_stage_accounts_for_every_document(demo):
    tables = [rows_of(demo / "tables" / stage) for stage in STAGES]
    for before, after in itertools.pairwise(tables):
        assert set(after) == {id for id, row in before.items() if row["kept"]}
    for row in (row for table in tables for row in table.values()):
        assert row["kept"] == (row["drop_reason"] is None)
        assert re.fullmatch("[0-9a-f]{32}", row["id"])


def test_each_stage_catches_what_was_planted_for_it(demo):
    def dropped(stage):
        rows = rows_of(demo / "tables" / stage)
        named = lambda id: id and rows[id]["source_id"]  # noqa: E731
        return {
            frozenset({row["source_id"], named(row["duplicate_of"])} - {None}): row["drop_reason"]
            for row in rows.values()
            if not row["kept"]
        }

    def expected(**reasons):
        return {frozenset(names.split()): reason for reason, groups in reasons.items() for names in groups}

    assert dropped("ingest") == expected(invalid_json=[""], empty_text=["blank"])
    assert set(dropped("filter_rules")) == set(expected(any=["not-found", "offers", "template", "zh-8"]))
    assert dropped("dedup_exact") == expected(exact_duplicate=["tides tides-mirror", "zh-1 zh-6"])
    assert dropped("dedup_minhash") == expected(near_duplicate=["bees bees-repost", "zh-4 zh-7"])
    final = rows_of(demo / "tables" / "encode", "source_id")
    assert "A mapmaker’s task" in final["garbled"]["text"]
    assert final["untidy"]["text"].startswith("A compost heap needs") and final["untidy"]["text"].endswith("in!!!")
    assert "Contact" not in final["sleep.html"]["text"]
    assert final["primes.py"]["text"] == (ROOT / "examples" / "demo" / "code" / "primes.py").read_text()


def test_shards_decode_to_the_kept_texts_in_the_planned_order_and_shares(demo):
    manifest, documents = manifest_of(demo), rows_of(demo / "tables" / "encode")
    tokenizer = Tokenizer.from_file(str(demo / "exports" / "export" / manifest["tokenizer"]["path"]))
    plan, stream = rows_of(demo / "tables" / "mix", "position"), read_export(demo)
    assert sorted(plan) == list(range(len(stream)))
    tokens = collections.Counter()
    for position, sequence in enumerate(stream):
        piece = plan[position]
        document = documents[piece["id"]]
        assert sequence == [*document["tokens"][piece["start"] : piece["end"]], tokenizer.token_to_id("</s>")]
        assert tokenizer.decode(document["tokens"]) == document["text"]
        assert piece["token_offset"] == tokens.total()
        tokens[document["source"]] += len(sequence)
    assert tokens == {"web": 2250, "news": 1750, "books": 500, "code": 500}


def test_the_manifest_says_what_the_shards_came_from(demo):
    manifest = manifest_of(demo)
    assert (manifest["version"], manifest["tokens"], len(manifest["shards"])) == (1, 5000, 2)
    assert {table["stage"]: table["version"] for table in manifest["tables"]} == {
        stage: DeltaTable(demo / "tables" / stage).version() for stage in [*STAGES, "mix"]
    }
    assert manifest["recipe"]["stages"][-1] == {"job": "export", "format": "megatron", "shards": 2}
    assert {"pyspark", "tokenizers", "tokenmill"} <= set(manifest["libraries"])
    own = json.loads((demo / "exports" / "export" / manifest["dataset_version"] / "manifest.json").read_text())
    assert [shard["path"] for shard in own["shards"]] == ["shard-00000.bin", "shard-00001.bin"]


def test_counts_equal_the_committed_rows(demo):
    for stage in STAGES:
        expected = collections.defaultdict(lambda: [0, 0])
        for row in rows_of(demo / "tables" / stage).values():
            fate = ("kept" if row["kept"] else "dropped", row["drop_reason"], row["input_bytes"])
            damage = [("damaged", *fate[1:])] if row["error"] else []
            for outcome, rule, size in [fate, *damage, *(("changed", *change) for change in row["changes"] or [])]:
                totals = expected[row["source"], row["lang"], outcome, rule]
                totals[:] = totals[0] + 1, totals[1] + size
        [receipt] = (demo / "tables" / stage / "_tokenmill" / "receipts").iterdir()
        tallies = json.loads(receipt.read_text())["tallies"]
        stored = {(t["source"], t["lang"], t["outcome"], t["rule"]): [t["documents"], t["bytes_in"]] for t in tallies}
        assert stored == expected


def test_no_exchange_carries_text(demo):
    shuffled = shuffled_columns(json.loads(demo.with_name("plans.json").read_text()))
    assert any(name.endswith("signature") for name in shuffled) and "text" not in shuffled


def test_the_delta_log_holds_no_text(demo):
    assert b"Why the sea" not in b"".join(file.read_bytes() for file in demo.glob("*/*/_delta_log/*.*"))


def test_a_second_run_starts_no_spark_even_moved_and_without_old_logs(copy, no_spark, capsys):
    for table in copy.glob("tables/*"):
        DeltaTable(table).create_checkpoint()
        for log in sorted((table / "_delta_log").glob("*.json"))[:-1]:
            log.unlink()
    assert tokenmill.run(RECIPE, output=copy) == []
    main(["run", str(RECIPE), "--output", str(copy)])
    assert re.search(r"dedup_exact +\d+ +\d+ .* exact_duplicate 2 +done", capsys.readouterr().out)


def test_a_run_puts_back_the_index_that_a_refused_one_replaced(copy, no_spark):
    index = (copy / "workspace.json").read_bytes()
    recipe = build_recipe(*read_recipe(str(RECIPE)), str(copy))
    outcomes = run_stages(recipe, recipe.stages)
    next(outcomes)
    (copy / "workspace.json").write_text(json.dumps({"format_version": 1, "stages": []}))
    list(outcomes)
    assert (copy / "workspace.json").read_bytes() == index


def test_plan_names_what_a_changed_setting_redoes(copy, no_spark, capsys):
    main(
        ["plan", str(RECIPE), "--output", str(copy), "--set", "dedup_minhash.threshold=0.9", "--set", "tok.frozen=true"]
    )
    verdicts = dict(re.findall(r"^(\w+) +\w+ +((?:run|skip): \S+(?: \S+)*)", capsys.readouterr().out, re.MULTILINE))
    assert verdicts["dedup_exact"] == verdicts["tok"] == "skip: it is done"
    assert verdicts["dedup_minhash"] == "run: threshold went from 0.7 to 0.9"
    assert verdicts["encode"] == "run: it follows dedup_minhash (dedup_minhash: threshold went from 0.7 to 0.9)"


def test_why_follows_a_document_by_url_or_id(demo, no_spark, capsys, refused):
    main(["why", str(demo), "https://example.org/untidy"])
    told = capsys.readouterr().out
    assert re.search(r"clean +kept, .*zero_width removed 3 bytes", told) and "lang=en" in told
    assert "c4_line_policy_phrases removed" in told and re.search(r"mix +in the stream: tokens 0 to", told)
    main(["why", str(demo), rows_of(demo / "tables" / "ingest", "source_id")["offers"]["id"]])
    told = capsys.readouterr().out
    assert re.search(r"filter_rules +dropped: gopher_max_duplicate_lines", told) and "dedup" not in told
    assert "No document" in refused("why", demo, "nothing")


def test_a_new_export_leaves_the_old_version_whole_and_a_lost_file_is_written_again(copy):
    folder = copy / "exports" / "export"
    before, stream = manifest_of(copy), read_export(copy)
    assert tokenmill.run(RECIPE, output=copy, overrides={"export.shards": 15}) == ["export"]
    assert len(manifest_of(copy)["shards"]) == 15 and read_export(copy) == stream
    assert all((folder / shard["path"]).exists() for shard in before["shards"])
    (folder / before["shards"][0]["path"]).unlink()
    assert tokenmill.run(RECIPE, output=copy) == ["export"]
    assert manifest_of(copy)["shards"] == before["shards"] and read_export(copy) == stream


def test_mistakes_touch_nothing_stored(copy, refused, no_spark, tmp_path):
    def stored():
        return {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()}

    before, run = stored(), ("run", RECIPE, "--output", copy, "--set")
    (tmp_path / "empty").mkdir()
    assert "empty holds no file" in refused(*run, f"sources=[{{name: web, path: '{tmp_path}/empty'}}]")
    assert "wrong does not exist" in refused(*run, f"sources=[{{name: web, path: '{tmp_path}/wrong'}}]")
    assert "Did you mean 'threshold'" in refused(*run, "dedup_minhash.treshold=0.8")
    assert "frozen, but vocab_size went from" in refused(*run, "tok.frozen=true", "--set", "tok.vocab_size=900")
    assert stored() == before


def test_a_later_format_is_refused(copy, refused):
    (copy / "workspace.json").write_text('{"format_version": 2}')
    assert "later Tokenmill" in refused("run", RECIPE, "--output", copy)
