import pytest

import tokenmill
from tests.workspaces import rows_of, write_jsonl, write_recipe
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

PAGE = (
    "<html><head>{}</head><body><article><p>{} runs under the bridge, and the willows are green.</p></article>{}</body>"
)
CC_LINK = '<a rel="license" href="https://creativecommons.org/licenses/by/4.0/">Licence</a>'


@pytest.fixture(scope="module")
def workspace(spark, tmp_path_factory):
    """It is exported once, and then again with a filter that comes after masking."""
    folder = tmp_path_factory.mktemp("licenses")
    records = [
        {"id": "free", "url": "http://example.org/u/1"},
        {"id": "masked", "url": "http://example.org/u/li@example.com"},
        {"id": "namesake", "url": "http://example.org/u/wei@example.com"},
        {"id": "copyleft", "license": "GPL-3.0+"},
        {"id": "noncommercial", "license": "CC BY-NC 4.0"},
        {"id": "named"},
    ]
    write_jsonl(folder / "data.jsonl", [record | {"text": f"The text of {record['id']}."} for record in records])
    (folder / "web").mkdir()
    pages = {"noai": ('<meta name="robots" content="noai">', CC_LINK), "linked": ("", CC_LINK), "silent": ("", "")}
    for name, (head, foot) in pages.items():
        (folder / "web" / f"{name}.html").write_text(PAGE.format(head, name, foot))
    (folder / "list.txt").write_text("example.org/u/li@example.com\r\ndata:named\r\nnowhere.example\r\n", "utf-16")
    sources = [{"name": "data", "path": "data.jsonl", "license": "MIT"}, {"name": "web", "path": "web"}]
    start, export = [{"job": "ingest"}, {"job": "clean", "pii": True}], {"job": "export", "format": "jsonl"}
    rules = {"allow": ["MIT", "CC-BY"], "deny": "GPL", "page_licenses": True, "takedown": "list.txt"}
    tokenmill.run(write_recipe(folder, [*start, export], sources=sources))
    tokenmill.run(write_recipe(folder, [*start, {"job": "filter_licenses", **rules}], sources=sources))
    return folder / "out"


def test_each_document_gets_its_reason(workspace):
    rows = rows_of(workspace / "tables" / "filter_licenses", "source_id")
    assert {name: (row["license"], row["drop_reason"]) for name, row in rows.items()} == {
        "free": ("MIT", None),
        "masked": ("MIT", "takedown"),
        "namesake": ("MIT", None),
        "copyleft": ("GPL-3.0-or-later", "license_denied"),
        "noncommercial": ("CC-BY-NC-4.0", "license_not_allowed"),
        "named": ("MIT", "takedown"),
        "noai.html": ("CC-BY-4.0", "opt_out_robots"),
        "linked.html": ("CC-BY-4.0", None),
        "silent.html": (None, "license_missing"),
    }


def test_the_receipt_names_the_shards_that_hold_takedowns(workspace):
    receipt = Snapshot.of(Location.of(workspace / "tables" / "filter_licenses")).receipt
    shards = receipt.details["Shards that hold takedowns"]
    content = b"".join((workspace / shard["shard"]).read_bytes() for shard in shards)
    assert sum(shard["documents"] for shard in shards) == 2 and b"of masked" in content and b"of named" in content
    assert receipt.details["Documents by licence"][0] == {"license": "MIT", "kept": 2, "dropped": 2}
    assert "1 of 3 takedown entries match no document in the tables (lines 3)" in receipt.warnings[0]
    assert "li@example.com" not in receipt.model_dump_json()


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ({}, {"deny": ["GLP-3.0"]}, "deny: 'GLP-3.0' is not one SPDX id"),
        ({}, {"takedown": "table.csv"}, "line 1 of table.csv is not one entry"),
        ({"license": "ours"}, {}, "Name a licence of your own as LicenseRef-NAME"),
    ],
)
def test_refusals_come_before_spark(source, settings, message, tmp_path, refused, no_spark):
    (tmp_path / "table.csv").write_text("url;date\nexample.org;2024-01-31\n")
    stages = [{"job": "ingest"}, {"job": "filter_licenses", **settings}]
    assert message in refused(
        "run", write_recipe(tmp_path, stages, sources=[{"name": "a", "path": "table.csv", **source}])
    )
