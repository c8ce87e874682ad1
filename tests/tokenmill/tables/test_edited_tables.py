"""What others do to a stage's table: an edit stops the run, upkeep does not, and lost files are made again."""

import re
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import tokenmill
from tests.workspaces import files_by_shard, rows_of, write_jsonl, write_recipe
from tokenmill.cli import main

STAGES = [{"job": "ingest", "shard_size": 1}, {"job": "dedup_exact"}, {"job": "clean"}]


@pytest.fixture(scope="module")
def first_run(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    write_jsonl(folder / "web" / "a.jsonl", ["The first text.", "The second text.", "The shared text."])
    write_jsonl(folder / "web" / "b.jsonl", ["The third text.", "The shared text."])
    tokenmill.run(write_recipe(folder, STAGES, sources=[{"name": "web", "path": "web"}]))
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "copy")


@pytest.fixture
def table(folder):
    return folder / "out" / "tables" / "dedup_exact"


def append(table):
    rows = DeltaTable(table).to_pyarrow_dataset().head(1)
    write_deltalake(table, rows.set_column(0, "id", pa.array(["new"])), mode="append")


def expire_history(table):
    DeltaTable(table).create_checkpoint()
    for log in sorted((table / "_delta_log").glob("*.json"))[:-1]:
        log.unlink()


def rewrite_files(spark, table):
    """As OPTIMIZE does, which finds nothing to join in so small a table."""
    spark.sql(f"OPTIMIZE delta.`{table}` ZORDER BY (source)")


EDITS = {
    "DELETE": lambda table: DeltaTable(table).delete("text = 'The first text.'"),
    "UPDATE": lambda table: DeltaTable(table).update(
        {"text": "'The edited one.'"}, predicate="text = 'The first text.'"
    ),
    "WRITE": append,
}


@pytest.mark.parametrize("operation", EDITS)
def test_an_edit_stops_every_command_that_would_lose_it(folder, table, refused, no_spark, operation):
    version = DeltaTable(table).version()
    EDITS[operation](table)
    edited, recipe = rows_of(table), folder / "recipe.yaml"
    (other := folder / "other").mkdir()
    for command in (
        ("plan", recipe),
        ("run", recipe),
        ("run", recipe, "--set", "dedup_exact.key=url"),
        ("submit", recipe, "--profile", "local", "--stage", "clean"),
        ("gc", folder / "out"),
        ("run", write_recipe(other, [{"job": "clean", "input": str(table)}])),
    ):
        message = refused(*command)
        assert f"by {operation} at version {version + 1}" in message and f"TO VERSION AS OF {version}" in message
    assert rows_of(table) == edited


def test_an_edit_is_noticed_after_its_history_has_expired(folder, table, refused, no_spark):
    EDITS["UPDATE"](table)
    DeltaTable(table).alter.set_table_description("A later commit.")
    expire_history(table)
    assert "changed outside Tokenmill" in refused("run", folder / "recipe.yaml")


def test_sparks_edits_are_refused_and_the_way_forward_works(spark, folder, table, refused):
    before, name = rows_of(table), f"delta.`{table}`"
    spark.sql(f"DELETE FROM {name} WHERE shard IN (1)")
    spark.sql(re.search(r"RESTORE .* AS OF \d+", refused("run", folder / "recipe.yaml"))[0])
    assert tokenmill.run(folder / "recipe.yaml") == [] and rows_of(table) == before

    # With deletion vectors a DELETE leaves the files as they are.
    spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)")
    assert tokenmill.run(folder / "recipe.yaml") == []
    spark.sql(f"DELETE FROM {name} WHERE text = 'The first text.'")
    assert "by DELETE" in refused("run", folder / "recipe.yaml")
    shutil.rmtree(table)
    assert tokenmill.run(folder / "recipe.yaml") == ["dedup_exact"] and rows_of(table) == before


def test_optimize_and_vacuum_are_harmless(spark, folder, table, refused):
    before, files = rows_of(table), files_by_shard(table)
    rewrite_files(spark, table)
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert files_by_shard(table) != files and tokenmill.run(folder / "recipe.yaml") == []

    expire_history(table)
    spark.sql(re.search(r"ALTER .*\)", refused("run", folder / "recipe.yaml"))[0])
    assert tokenmill.run(folder / "recipe.yaml") == [] and rows_of(table) == before


def test_gc_is_no_edit_even_once_its_history_has_expired(spark, folder, table):
    main(["gc", str(folder / "out")])
    expire_history(table)
    assert {row["text"] for row in rows_of(table).values() if row["kept"]} == {None}
    assert tokenmill.run(folder / "recipe.yaml") == []


def test_a_lost_or_cut_data_file_is_made_again_and_nothing_else_is(spark, folder, table, capsys):
    tables = [folder / "out" / "tables" / "ingest", table, folder / "out" / "keys" / "dedup_exact"]
    rows, files = list(map(rows_of, tables)), list(map(files_by_shard, tables))
    next(tables[0].glob("kept=true/shard=0/*.parquet")).unlink()
    next(tables[1].glob("kept=true/shard=1/*.parquet")).write_bytes(b"PAR1")
    next(tables[2].glob("shard=1/*.parquet")).unlink()
    main(["plan", str(folder / "recipe.yaml")])
    told = " ".join(capsys.readouterr().out.split())
    assert "parquet is missing" in told and "has 4 bytes in place of" in told and "clean clean skip" in told

    assert tokenmill.run(folder / "recipe.yaml") == ["ingest", "dedup_exact"]
    assert list(map(rows_of, tables)) == rows
    same = [[n for n in old if old[n] == files_by_shard(one)[n]] for one, old in zip(tables, files, strict=True)]
    assert same == [[1], [0], [0]]


def test_gc_frees_the_sound_shards_of_a_damaged_table(spark, folder, table):
    next(table.glob("kept=true/shard=1/*.parquet")).unlink()
    main(["gc", str(folder / "out")])
    assert tokenmill.run(folder / "recipe.yaml") == ["dedup_exact"]
    assert {(row["shard"], row["text"] is None) for row in rows_of(table).values() if row["kept"]} == {
        (0, True),
        (1, False),
    }
