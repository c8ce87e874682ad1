import gzip
import random
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.repositories import MIT, jsonl_of, tar_of, zip_of
from udfs.readers import archives
from udfs.readers.files import read_rows
from udfs.readers.repositories import in_memory
from udfs.records import decompression
from udfs.records.records import ReadOptions

TEXTS = {f"{number}.txt": random.Random(number).randbytes(600).hex() for number in range(4)}
PACKED = {
    "a.tar": tar_of(TEXTS),
    "a.tar.gz": tar_of(TEXTS, "gz"),
    "a.zip": zip_of(TEXTS),
    "stored.zip": zip_of(TEXTS, zipfile.ZIP_STORED),
    "streamed.zip": zip_of(TEXTS, streamed=True),
}


def read(name, content, **options):
    """By origin within the archive, each row's drop reason or else its text."""
    rows = list(read_rows("data", in_memory(name, content), ReadOptions(**options)))
    assert len({row["id"] for row in rows}) == len(rows) > 0
    return {row["origin"].decode().removeprefix(name): row["drop_reason"] or row["text"].decode() for row in rows}


@pytest.mark.parametrize(("name", "pack"), [("a.tar", tar_of), ("a.zip", zip_of)])
def test_data_files_are_read_member_by_member(name, pack):
    files = {
        "rows.jsonl.gz": gzip.compress(jsonl_of({"text": "one"}, {"text": "two"}).encode()),
        "深/处 a.txt": "three",
        "inner.zip": zip_of({"b.txt": "four"}),
        "empty.txt": "",
        "photo.jpg": b"\xff\xd8",
        "__MACOSX/._a.txt": b"\0",
    }
    assert read(name, pack(files)) == {
        "/rows.jsonl.gz#1": "one",
        "/rows.jsonl.gz#2": "two",
        "/深/处 a.txt#1": "three",
        "/inner.zip/b.txt#1": "four",
        "/empty.txt#0": "empty_file",
        "/photo.jpg#0": "unsupported_format",
        "/__MACOSX/._a.txt#0": "hidden_file",
    }
    assert read(name, pack({})) == read(name, b"") == {"#0": "empty_file"}


def test_names_are_only_labels(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    files = [("../up.txt", "a"), (f"{tmp_path}/b.txt", "b"), ("link.txt", None), ("c.txt", "c"), ("./c.txt", "c")]
    assert list(read("a.tar", tar_of(files)).values()) == ["a", "b", "link", "c", "c"]
    assert [path.name for path in tmp_path.rglob("*")] == ["here"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_zip_need_not_say_how_its_names_are_encoded(encoding):
    name = "中文资料/这是我们的第一个文件.txt".encode(encoding)
    content = zip_of({"x" * len(name): "text"}).replace(b"x" * len(name), name)
    assert read("a.zip", content) == {"/中文资料/这是我们的第一个文件.txt#1": "text"}


@pytest.mark.parametrize("name", PACKED)
def test_a_cut_archive_gives_its_whole_members_and_says_so(name):
    content, counts = PACKED[name], []
    end = len(content.rstrip(b"\0")) if name.endswith(".tar") else len(content)
    for size in sorted({*range(10, end, 97), *range(512, end, 512)}):
        *whole, last = read(name, content[:size]).values()
        assert whole == list(TEXTS.values())[: len(whole)] and last == "truncated_file"
        counts.append(len(whole))
    assert counts == sorted(counts) and {1, 2, 3} <= set(counts)


def test_a_cut_zip_is_not_taken_for_one_inside_it():
    content = zip_of({"a.txt": "outer", "b.zip": zip_of({"b.txt": "inner"}), "c.txt": "x" * 900}, zipfile.ZIP_STORED)
    assert list(read("a.zip", content[:-700]).values()) == ["outer", "inner", "truncated_file"]


def test_a_cut_repository_is_still_joined_under_its_license():
    content = tar_of({"LICENSE": MIT, "a.py": "x = 1\n", "b.py": "y = 2\n" * 900})[:4000]
    assert read("a.tar", content, kind="code", join_files=True) == {
        "/LICENSE#1": "license_file",
        "/a.py#1": "joined",
        "/b.py#0": "truncated_file",
        "/a#1": "==> a.py <==\nx = 1\n",
    }


def test_corruption_costs_a_zip_one_member_and_a_tar_the_rest():
    texts = list(TEXTS.values())
    spoilt = PACKED["stored.zip"].replace(texts[1][:9].encode(), b"corrupted")
    assert list(read("a.zip", spoilt).values()) == [texts[0], "unreadable_file", *texts[2:]]
    assert list(read("a.tar", PACKED["a.tar"].replace(b"2.txt", b"?.txt")).values()) == [*texts[:2], "unreadable_file"]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zips_rarer_methods_are_read(method):
    assert list(read("a.zip", zip_of(TEXTS, method)).values()) == list(TEXTS.values())


def test_a_large_member_goes_through_a_temporary_file(monkeypatch):
    monkeypatch.setattr(archives, "_IN_MEMORY_BYTES", 100)
    assert list(read("a.tar.gz", PACKED["a.tar.gz"]).values()) == list(TEXTS.values())


def test_a_member_over_the_record_limit_costs_only_itself():
    files = {"a.py": "x = 1\n" * 100, "b.bin": b"\0" * 600, "c.py": "y = 2\n"}
    rows = read("a.zip", zip_of(files), kind="code", max_record_bytes=100)
    assert list(rows.values()) == ["too_large", "binary_file", "y = 2\n"]


def test_a_bomb_is_refused_by_the_size_it_declares():
    bomb, header = tarfile.TarInfo("zeros.txt"), tarfile.TarInfo("long name")
    bomb.size, header.size, header.type = 2**32, 2**27, tarfile.GNUTYPE_LONGNAME
    for info, reason in ((bomb, "too_large"), (header, "unreadable_file")):
        assert list(read("a.tar", tar_of({"a.txt": "a"})[:1024] + info.tobuf()).values()) == ["a", reason]


def test_archives_within_archives_share_one_limit(monkeypatch):
    monkeypatch.setattr(decompression, "_ALLOWANCE", 0)
    inner = zip_of({"a.txt": "a " * 50_000})
    rows = list(read("a.zip", zip_of({"all.zip": zip_of({f"{n}.zip": inner for n in range(50)})})).values())
    assert rows[0].startswith("a a") and rows[-1] == "too_large" and sum(map(len, rows)) < 400_000


def test_compressed_members_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(decompression, "_ALLOWANCE", 10**6)
    member = gzip.compress(b"a " * 200_000)
    rows = list(read("a.tgz", tar_of({f"{n}.txt.gz": member for n in range(20)}, "gz")).values())
    assert [row[:9] for row in rows] == ["a a a a a", "a a a a a", "too_large"]


def test_nesting_has_a_limit():
    content = zip_of({"a.txt": "deep"})
    for expected in ("deep", "deep", "too_deep"):
        content = zip_of({"a.zip": content})
        assert list(read("a.zip", content).values()) == [expected]


@given(
    st.sampled_from(list(PACKED)),
    st.lists(st.tuples(st.integers(-400, 2700), st.binary(max_size=6)), max_size=4),
    st.sampled_from([{}, {"kind": "code"}, {"kind": "code", "join_files": True}]),
)
def test_no_damage_makes_the_reader_raise(name, changes, options):
    content = bytearray(PACKED[name])
    for offset, replacement in changes:
        content[offset : offset + 3] = replacement
    assert read(name, bytes(content), **options)


@given(st.text(min_size=1).filter(lambda name: "\0" not in name), st.binary(), st.booleans())
def test_any_file_of_a_repository_has_one_row(name, content, join_files):
    rows = read("a.tar", tar_of([("setup.py", "x = 1\n"), (name + "_", content)]), kind="code", join_files=join_files)
    assert len(rows) == 2 + join_files and "unreadable_file" not in rows.values()
