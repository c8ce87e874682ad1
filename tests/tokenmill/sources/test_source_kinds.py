"""Delta tables, crawl lists and repositories as sources: what is listed, what is read, and what is read again."""

import base64
import gzip
import http.server
import json
import struct
import threading

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from spark_jobs.ingest import require_reachable
from tests.repositories import APACHE, MIT, column, ingest, write_files
from tokenmill import UserError
from tokenmill.recipe.sources import Source
from tokenmill.runtime.jobs.source import grouped_files
from tokenmill.runtime.layout import describe, pack
from tokenmill.runtime.pipeline import check
from tokenmill.runtime.recipes import build_recipe
from tokenmill.sources.listing import list_files
from tokenmill.storage import downloads
from tokenmill.storage.location import Location
from udfs.records.streams import StorageError

_TO_Z85 = bytes.maketrans(
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


def listed(path, **keys):
    return list_files(Source(name="data", path=str(path), **keys), Location("/"), Location("/nowhere"))


def layout(folder, before=None, **keys):
    """Each shard's stamp and files, in a run that follows the one that made `before`."""
    document = {"sources": [{"name": "data", "path": str(folder), **keys}], "stages": [{"job": "ingest"}]}
    (stage,) = build_recipe(document, Location("/"), "/nowhere").stages
    packed = {number: [["data", name] for name in names] for number, (_, names) in (before or {}).items()}
    shards = pack(grouped_files(stage), packed, 1)
    return {number: (describe(stage, files), [file.name for file in files]) for number, files in shards.items()}


def texts(path, **keys):
    return sorted(row["drop_reason"] or row["text"] for row in ingest(path, **keys).values())


def test_a_change_to_a_repository_redoes_it_whole_and_no_other(tmp_path):
    write_files(tmp_path, {"a/x.py": "x\n", "a/y.py": "y\n", "b/z.py": "z\n"})
    first = layout(tmp_path, kind="code")
    assert [names for _, names in first.values()] == [["a/x.py", "a/y.py"], ["b/z.py"]]
    stamps = {first[0][0]}
    for text in (MIT, APACHE):
        later = layout(write_files(tmp_path, {"a/LICENSE": text}), first, kind="code")
        assert later[1] == first[1] and later == layout(tmp_path, kind="code")
        stamps.add(later[0][0])
    assert len(stamps) == 3


def test_repositories_that_become_one_share_a_shard(tmp_path):
    first = layout(write_files(tmp_path, {"a/x.py": "x\n", "b/z.py": "z\n"}), kind="code")
    later = layout(write_files(tmp_path, {".git/HEAD": ""}), first, kind="code")
    assert len(first) == 2 and later == layout(tmp_path, kind="code") and len(later) == 1


def test_joining_needs_a_source_of_code(tmp_path):
    with pytest.raises(UserError, match="needs `kind: code`"):
        layout(tmp_path, join_files=True)


def test_a_wrong_condition_is_refused_before_any_file_is_read(tmp_path):
    source = {"name": "data", "path": str(write_files(tmp_path, {"a.txt": "a"})), "where": "score >"}
    (stage,) = build_recipe({"sources": [source], "stages": [{"job": "ingest"}]}, Location("/"), "/nowhere").stages
    with pytest.raises(UserError, match="Source 'data': where: "):
        check(stage)


@pytest.fixture
def table(tmp_path):
    rows = {"text": list("abcd"), "site name": ["x y/50%中"] * 3 + [None], "year": [2020] * 3 + [2021]}
    write_deltalake(tmp_path / "a 表", pa.table(rows), partition_by=["year", "site name"])
    return tmp_path / "a 表"


def commit(table, *actions):
    number = DeltaTable(table).version() + 1
    (table / "_delta_log" / f"{number:020}.json").write_text("\n".join(map(json.dumps, actions)))


def logged(table, kind):
    actions = map(json.loads, (table / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    return [action[kind] for action in actions if kind in action]


def protocol(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def test_a_tables_rows_have_their_partition_values(table):
    rows = sorted((row["text"], row["site name"], row["year"]) for row in ingest(table.parent).values())
    assert rows == [*((text, "x y/50%中", 2020) for text in "abc"), ("d", None, 2021)]
    assert texts(table, where="year > 2020") == ["d", "where", "where", "where"]


def test_an_append_adds_shards_and_changes_none(table):
    first = layout(table)
    write_deltalake(table, pa.table({"text": ["e"], "site name": ["z"], "year": [1999]}), mode="append")
    later = layout(table, first)
    assert len(later) == 3 and first.items() <= later.items() and texts(table) == list("abcde")


def test_deleted_rows_do_not_come_back_by_any_path(table):
    DeltaTable(table).delete("text = 'b'")
    assert texts(table) == texts(table / "**/*.parquet") == list("acd")
    assert texts(table / "year=2020") == texts(table / "year=*0") == list("ac")


def delete_second_row(table, added):
    # The Delta protocol's 64-bit Roaring bitmap, of one bucket with one container that holds row 1.
    bitmap = struct.pack("<IQI IIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    inline = base64.b85encode(bitmap, pad=True).translate(_TO_Z85).decode()
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": len(bitmap), "cardinality": 1}
    removed = {"remove": {"path": added["path"], "dataChange": True}}
    commit(table, protocol("deletionVectors"), removed, {"add": added | {"deletionVector": vector}})


def test_a_deletion_vector_is_honoured(table):
    before = layout(table)
    (added,) = (action for action in logged(table, "add") if "2020" in action["path"].split("/")[0])
    delete_second_row(table, added)
    assert texts(table) == list("acd")
    assert [before[number] == shard for number, shard in layout(table, before).items()] == [False, True]


@pytest.mark.parametrize("text", ["", "x" * 2000], ids=["empty", "too large"])
def test_a_deleted_row_that_was_no_document_is_gone_too(tmp_path, text):
    write_deltalake(tmp_path, pa.table({"text": ["a", text, "c"]}))
    delete_second_row(tmp_path, *logged(tmp_path, "add"))
    assert texts(tmp_path, settings={"max_record_size": 1000}) == list("ac")


def test_a_table_that_cannot_be_read_rightly_is_refused(table):
    commit(table, protocol("fromTheFuture"))
    with pytest.raises(UserError, match="fromTheFuture"):
        listed(table)


def wet(text):
    head = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Type: text/plain\r\nContent-Length: {len(text)}\r\n\r\n"
    return gzip.compress(f"{head}{text}\r\n\r\n".encode())


CRAWL = {"crawl-data/0/a.warc.wet.gz": wet("first page"), "crawl-data/1/b 2.warc.wet.gz": wet("second page")}


@pytest.fixture
def paths(tmp_path):
    return write_files(tmp_path, {"wet.paths.gz": gzip.compress("\r\n\r\n".join(CRAWL).encode())}) / "wet.paths.gz"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content, fault = CRAWL.get(self.path[1:].replace("%20", " ")), next(self.server.faults, None)
        if content is None or fault == "busy":
            return self.send_error(503 if content else 404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.knows_ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : 40 if fault == "cut" else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "RETRY_SECONDS", (0, 0, 0))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.knows_ranges = [], iter(()), True
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_list_gives_the_same_rows_from_a_folder_and_a_server(tmp_path, paths, server):
    mirror = write_files(tmp_path / "mirror", CRAWL | {"crawl-data/unlisted.wet.gz": wet("other")})
    rows = ingest(paths, base=str(mirror))
    assert column(rows, "text") == dict(
        zip((f"{name}#1" for name in CRAWL), ("first page", "second page"), strict=True)
    )
    assert ingest(paths, base=server.url) == rows


def test_listing_makes_no_request(tmp_path, server):
    write_files(tmp_path, {"warc.paths": "".join(f"crawl-data/{number}.warc.gz\n" for number in range(9000))})
    assert len(listed(tmp_path, base=server.url)) == 9000 and server.requests == []


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_a_busy_server_or_a_broken_connection_loses_nothing(paths, server, knows_ranges):
    server.faults, server.knows_ranges = iter(["busy", "cut", "busy"]), knows_ranges
    assert texts(paths, base=server.url) == ["first page", "second page"]


def test_a_server_that_keeps_failing_is_not_a_damaged_file(paths, server):
    server.faults = iter(["cut"] * 99)
    with pytest.raises(StorageError, match="closed early"):
        ingest(paths, base=server.url)


def test_a_wrong_base_is_named_before_the_work_starts(tmp_path, paths, server):
    with pytest.raises(UserError, match=r"Check `base`.*404"):
        require_reachable(listed(paths, base=server.url + "wrong"))
    assert len(server.requests) == 1
    with pytest.raises(UserError, match=r"line 1: .*a\.warc\.wet\.gz is not there"):
        listed(paths, base=str(tmp_path))
    with pytest.raises(UserError, match="Set `base`"):
        listed(paths)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"../a.warc.gz", "line 1: .* not a path under"),
        (b"\n", "lists no file"),
        (gzip.compress(b"a", mtime=0)[:-4], "damaged"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        listed(write_files(tmp_path, {"warc.paths.gz": content}), base=str(tmp_path))
