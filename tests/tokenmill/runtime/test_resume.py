"""A rerun does only what is missing, and ends where a fresh run would."""

import shutil

import pytest

import tokenmill
from tests.workspaces import files_by_shard, rows_of, write_jsonl, write_recipe

pytestmark = pytest.mark.usefixtures("through_the_log")
STAGES = [
    {"job": "ingest", "shard_size": 1},
    {"job": "filter_rules", "overrides": {"all": {"basic_min_chars": 10, "basic_min_punctuation": None}}},
    {"job": "dedup_exact", "prefer": "source"},
]
NAMES = [stage["job"] for stage in STAGES]
SOURCES = [{"name": "best", "path": "best"}, {"name": "web", "path": "web"}]


def contents(workspace):
    columns = ("text", "kept", "drop_reason", "duplicate_of", "cluster_size")
    tables = {name: rows_of(workspace / "tables" / name) for name in NAMES}
    return {
        name: {id: [row[column] for column in columns] for id, row in rows.items()} for name, rows in tables.items()
    }


def rewritten(workspace, change):
    """The shards of each table that are written or removed by the run after `change`."""
    tables = {name: workspace / "tables" / name for name in NAMES} | {"keys": workspace / "keys" / "dedup_exact"}
    before = {name: files_by_shard(table) for name, table in tables.items()}
    change()
    after = {name: files_by_shard(table) for name, table in tables.items()}
    return {
        name: {shard for shard in {*before[name], *after[name]} if before[name].get(shard) != after[name].get(shard)}
        for name in tables
    }


@pytest.fixture(scope="module")
def first_run(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("resume")
    write_jsonl(folder / "best" / "a.jsonl", ["The first shared text.", "A text of its own."])
    write_jsonl(folder / "web" / "b.jsonl", ["The first shared text.", "Tiny"])
    write_jsonl(folder / "web" / "c.jsonl", ["The second shared text."])
    write_jsonl(folder / "web" / "d.jsonl", ["A text that will be edited."])
    write_jsonl(folder / "web" / "e.jsonl", ["A text that nothing touches."])
    assert tokenmill.run(write_recipe(folder, STAGES, sources=SOURCES)) == NAMES
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    """Sources and workspace at another mount point."""
    return shutil.copytree(first_run, tmp_path / "copy")


def test_added_edited_and_removed_files_redo_just_their_shards(folder):
    def add():
        write_jsonl(folder / "best" / "0.jsonl", ["The second shared text."])
        tokenmill.run(folder / "recipe.yaml")

    def edit_and_remove():
        write_jsonl(folder / "web" / "d.jsonl", ["Too short"])
        (folder / "best" / "a.jsonl").unlink()
        tokenmill.run(folder / "recipe.yaml")

    # The new file takes over from the copy in shard 2, and the removed one hands back to the copy in shard 1.
    assert rewritten(folder / "out", add) == {"ingest": {5}, "filter_rules": {5}, "keys": {5}, "dedup_exact": {2, 5}}
    assert rewritten(folder / "out", edit_and_remove) == {
        "ingest": {0, 3},
        "filter_rules": {0, 3},
        "keys": {0, 3},
        "dedup_exact": {0, 1, 3},
    }
    tokenmill.run(folder / "recipe.yaml", output=folder / "fresh", overrides={"ingest.shard_size": "1GB"})
    assert contents(folder / "out") == contents(folder / "fresh")


def test_the_order_of_sources_counts_where_it_picks_the_survivor(folder):
    assert tokenmill.run(write_recipe(folder, STAGES, sources=SOURCES[::-1])) == ["dedup_exact"]
    rows = rows_of(folder / "out" / "tables" / "dedup_exact").values()
    assert [row["source"] for row in rows if not row["kept"]] == ["best"]


def test_a_stage_that_drops_everything_stops_the_run_and_spares_later_tables(folder, refused):
    before = files_by_shard(folder / "out" / "tables" / "dedup_exact")
    message = refused("run", folder / "recipe.yaml", "--set", "filter_rules.overrides.all.basic_min_chars=999")
    assert "'filter_rules' dropped every document (basic_min_chars 7)" in message
    assert not any(row["kept"] for row in rows_of(folder / "out" / "tables" / "filter_rules").values())
    assert files_by_shard(folder / "out" / "tables" / "dedup_exact") == before
    assert tokenmill.run(folder / "recipe.yaml") == ["filter_rules"]


def test_too_much_damage_names_the_file_and_a_higher_budget_reads_nothing_again(folder, refused):
    (folder / "web" / "f.jsonl").write_text('{"text": "A good line at first."}\n{"text": "cut\n')
    recipe = write_recipe(folder, STAGES[:1], sources=SOURCES)
    message = refused("run", recipe, "--set", "ingest.max_error_rate=0")
    assert "1 of the 7 records of source 'web'" in message and "f.jsonl" in message
    before = files_by_shard(folder / "out" / "tables" / "ingest")
    assert tokenmill.run(recipe) == ["ingest"]
    assert files_by_shard(folder / "out" / "tables" / "ingest") == before
