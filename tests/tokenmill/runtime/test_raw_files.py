"""Raw files that vanish, move or are only touched."""

import os
import shutil
import zipfile

import pytest
from deltalake import DeltaTable

import tokenmill
from tests.workspaces import files_by_shard, rows_of, write_jsonl, write_recipe, write_table
from tokenmill.cli import main

STAGES = [{"job": "ingest"}, {"job": "dedup_exact"}]
GONE = "3 of 4 files are gone, with 5 documents"
TEXTS = ["A 1", "A 2", "B 1", "B 2", "D 1", "Zipped"]


def recipe(folder, stages=STAGES, **keys):
    return write_recipe(folder, stages, sources=[{"name": "web", "path": "web", **keys}])


def texts(folder, stage="dedup_exact"):
    return sorted(row["text"] for row in rows_of(folder / "out" / "tables" / stage).values())


@pytest.fixture(scope="module")
def first_run(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    for name in "ABD":
        write_jsonl(folder / "web" / f"{name}.jsonl", [text for text in TEXTS if text[0] == name])
    with zipfile.ZipFile(folder / "web" / "C.zip", "w") as archive:
        archive.writestr("inner/page.txt", "Zipped")
    tokenmill.run(recipe(folder))
    return folder


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "copy")


@pytest.fixture
def thinned(folder):
    for name in ("A.jsonl", "B.jsonl", "C.zip"):
        (folder / "web" / name).unlink()
    return folder


def test_by_default_their_documents_go_and_plan_and_run_say_so(spark, thinned, capsys):
    for command in ("plan", "run"):
        main([command, str(recipe(thinned))])
        assert f"Source 'web': {GONE} (A.jsonl, B.jsonl, C.zip). Their documents leave" in capsys.readouterr().out
    assert texts(thinned) == ["D 1"]


def test_a_run_stops_where_the_source_says_fail_or_all_is_gone(thinned, refused, no_spark):
    for command in ("plan", "run"):
        assert GONE in refused(command, recipe(thinned, missing="fail"))
    shutil.rmtree(thinned / "web")
    assert "4 of 4 files are gone, with 6 documents" in refused("run", recipe(thinned))
    assert "wrong does not exist" in refused("run", recipe(thinned, missing="keep", path=["web", "wrong"]))
    assert texts(thinned) == TEXTS


def test_keep_has_nothing_to_do_when_files_go_or_come_back(first_run, thinned, no_spark, caplog):
    assert tokenmill.run(recipe(thinned, missing="keep")) == [] and GONE in caplog.text
    caplog.clear()
    shutil.copytree(first_run / "web", thinned / "web", copy_function=shutil.copyfile, dirs_exist_ok=True)
    assert tokenmill.run(recipe(thinned, missing="keep")) == [] and "gone" not in caplog.text


def test_keep_carries_rows_when_their_shard_or_table_is_written_again(spark, thinned, refused):
    before = rows_of(thinned / "out" / "tables" / "ingest")
    write_jsonl(thinned / "web" / "D.jsonl", ["D 2"])
    tokenmill.run(recipe(thinned, STAGES[:1], missing="keep"))
    tokenmill.run(recipe(thinned, STAGES[:1], missing="keep"), overrides={"seed": 1})
    after = rows_of(thinned / "out" / "tables" / "ingest")
    assert texts(thinned, "ingest") == [text.replace("D 1", "D 2") for text in TEXTS]
    assert sum(before[id] | {"stamp": 0} == after[id] | {"stamp": 0} for id in before.keys() & after.keys()) == 5

    message = refused("run", recipe(thinned, missing="keep", where="text != 'A 1'"))
    assert GONE in message and "where went from unset to" in message
    next((thinned / "out" / "tables" / "ingest").glob("kept=true")).rename(thinned / "lost")
    assert "their only copy" in refused("run", recipe(thinned, missing="keep"))
    shutil.rmtree(thinned / "out" / "tables" / "ingest")
    assert "the table no longer has all their documents" in refused("run", recipe(thinned, missing="keep"))


def test_with_keep_gc_leaves_a_copy_and_later_stages_need_no_raw_file(spark, folder):
    main(["gc", str(folder / "out")])
    assert texts(folder) == TEXTS and not any(row["text"] for row in rows_of(folder / "out/tables/ingest").values())
    main(["run", str(recipe(folder, missing="keep")), "--gc"])
    main(["gc", str(folder / "out"), "--dropped"])
    shutil.rmtree(folder / "web")
    assert tokenmill.run(recipe(folder, missing="keep"), overrides={"dedup_exact.key": "url"}) == ["dedup_exact"]
    assert texts(folder, "ingest") == texts(folder) == TEXTS


def test_keep_mistakes_no_namesake_or_rewritten_table_for_a_file_that_is_gone(spark, tmp_path, caplog):
    for month in ("may", "june"):
        write_jsonl(tmp_path / month / "part-0.jsonl", [month])
    table = write_table(tmp_path / "table", [{"text": "stays"}, {"text": "deleted"}])
    keys = {"path": ["may", "june", "table"], "missing": "keep"}
    tokenmill.run(recipe(tmp_path, STAGES[:1], **keys))
    shutil.rmtree(tmp_path / "may")
    DeltaTable(table).delete("text = 'deleted'")
    tokenmill.run(recipe(tmp_path, STAGES[:1], **keys))
    assert texts(tmp_path, "ingest") == ["june", "may", "stays"] and "1 of 3 files are gone" in caplog.text


def test_touched_and_copied_files_are_compared_once_and_redo_nothing(folder, no_spark, monkeypatch):
    for file in (folder / "web").iterdir():
        os.utime(file, (1e9, 1e9))
    assert tokenmill.run(recipe(folder)) == []
    monkeypatch.setattr("tokenmill.sources.walk.SourceFile.open", lambda file: pytest.fail(f"{file.name} was read"))
    assert tokenmill.run(recipe(folder)) == []


def test_files_too_large_for_the_driver_are_compared_by_spark(spark, folder, monkeypatch, capsys):
    monkeypatch.setattr("tokenmill.sources.checksums._DRIVER_BYTES", 0)
    before = files_by_shard(folder / "out" / "tables" / "ingest")
    os.utime(folder / "web" / "A.jsonl", (1e9, 1e9))
    main(["plan", str(recipe(folder))])
    assert "1 file was touched" in capsys.readouterr().out
    assert tokenmill.run(recipe(folder)) == [] and files_by_shard(folder / "out" / "tables" / "ingest") == before

    write_jsonl(folder / "web" / "D.jsonl", ["D 9"])
    assert tokenmill.run(recipe(folder)) == ["ingest", "dedup_exact"] and "D 9" in texts(folder)
    naming = {file.parts[-4] for file in folder.glob("out/**/*.json") if b"D.jsonl" in file.read_bytes()}
    assert naming == {"ingest"}


def test_plan_names_the_files_and_the_keys_of_the_source(folder, no_spark, capsys):
    write_jsonl(folder / "web" / "D.jsonl", ["D 9"])
    write_jsonl(folder / "web" / "E.jsonl", ["E 1"])
    main(["plan", str(recipe(folder, genre="wiki"))])
    told = " ".join(capsys.readouterr().out.split())
    for words in (
        'genre went from unset to "wiki"',
        "1 file was added: web/E.jsonl",
        "1 file was changed: web/D.jsonl",
    ):
        assert words in told
    assert "it follows ingest (ingest: in source 'web', genre" in told
