"""The ways to spell a path. No host is asked: each is refused before that, or is local."""

from pathlib import Path

import pytest

import tokenmill
from tests.workspaces import write_jsonl, write_recipe
from tokenmill.cli import main
from tokenmill.storage.location import Location

REFUSED = {
    "s3:/bucket/key": "two slashes: s3://bucket/key",
    "s3a:/bucket": "two slashes: s3a://bucket",
    "s3:///bucket/key": "names no bucket",
    "gs:/bucket/key": "names no bucket",
    "https:/host.invalid/x": "two slashes: https://host.invalid/x",
    "dbfs:/x": "under /dbfs",
    "hdfs:x": "a slash must follow",
    "file:x": "a slash must follow",
    "file://data/x": "write file:///data/x",
    "caf\udce9": "is not UTF-8",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "raw" / "a.jsonl", ["Some text."])


@pytest.mark.parametrize("start", ["file:", "file://", "file://localhost", "FILE:", "File://LOCALHOST"])
def test_a_file_address_is_a_local_path(start, tmp_path, capsys):
    main(["init", f"{start}{tmp_path}/raw", "--output", f"{start}{tmp_path}/made.yaml"])
    main(["plan", f"{start}{tmp_path}/made.yaml"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["made.yaml", "raw"]


@pytest.mark.parametrize("written", ["hdfs:/x", "hdfs:///x/", "HDFS:/x"])
def test_hdfs_without_a_host_is_the_default_one_up_to_its_root(written):
    location = Location.of(written)
    assert (location.uri, location.for_spark) == ("hdfs:///x", "hdfs:///x")
    assert location.parent == Location.of("hdfs:/") and location.parent / "x" == location
    assert location.parent.contains(location) and not location.parent.contains(Location.of("hdfs://other/x"))


@pytest.mark.parametrize("written", REFUSED, ids=ascii)
def test_an_address_that_means_nothing_is_refused_with_the_cause(written, refused, tmp_path):
    sources = [{"name": "raw", "path": "raw"}]
    commands = [["plan", written], ["report", written], ["init", "raw", "--output", written]]
    commands += [["plan", "--input", "raw", "--output", written]]
    for command in commands:
        assert REFUSED[written] in refused(*command)
    if written.isascii():
        for stage in ({"job": "encode", "tokenizer": written}, {"job": "clean", "input": f"{written}/table"}):
            recipe = write_recipe(tmp_path, [{"job": "ingest"}, stage], sources=sources)
            assert REFUSED[written] in refused("plan", recipe)
    assert {path.name for path in tmp_path.iterdir()} <= {"raw", "recipe.yaml"}


@pytest.mark.parametrize("name", ["notes:v2", "2026-01-01T10:00/x", "./hdfs:/x"])
def test_a_colon_may_be_part_of_a_name(name, tmp_path):
    assert Location.of(name).uri == str(tmp_path / name)


def test_an_address_that_pathlib_has_changed_is_refused():
    with pytest.raises(tokenmill.UserError, match="Pass a string"):
        tokenmill.Workspace(Path("hdfs://namenode/x"))


def test_labels_are_a_local_file(demo, refused, tmp_path):
    assert "not on this machine" in refused("sample", demo, "clean", "--csv", "hdfs:/labels.csv")
    main(["sample", str(demo), "clean", "--csv", f"file:{tmp_path}/labels.csv"])
    assert (tmp_path / "labels.csv").exists()
