import base64
import collections
import functools
import gzip
import importlib
import io
import lzma
import random
import re
import zlib

import pytest
from fastwarc.stream_io import BrotliWriter
from hypothesis import given
from hypothesis import strategies as st

from udfs.readers.files import read_records
from udfs.readers.pages import EXTRACTORS
from udfs.readers.warc import read_warc
from udfs.records.records import InputFile, ReadOptions

TEXT = "The river runs under the bridge, and the willows on its banks are in leaf."
PAGE = f"<html><body><p>{TEXT}</p></body></html>".encode()


def record(content, kind="response", content_type="application/http; msgtype=response", more="", url="http://a.test/"):
    header = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nContent-Type: {content_type}\r\n{more}"
    return f"{header}Content-Length: {len(content)}\r\n\r\n".encode() + content + b"\r\n\r\n"


def response(body=PAGE, *headers, status="200 OK", content_type="text/html", more=""):
    lines = [f"HTTP/1.1 {status}", f"Content-Type: {content_type}", *headers, "", ""]
    return record("\r\n".join(lines).encode() + body, more=more)


def numbered(count):
    """Records that gzip cannot shrink much, so that there is room to damage them."""
    noise = (base64.b64encode(random.Random(number).randbytes(1500)) for number in range(count))
    return [response(b"%d %s" % pair, content_type="text/plain") for pair in enumerate(noise)]


def file_of(content):
    return InputFile("crawl.warc", lambda: io.BytesIO(content))


def read(content, **options):
    return list(read_records(file_of(content), ReadOptions(**{"extractor": "tokenmill"} | options)))


def outcomes(content, **options):
    return [record.drop_reason or record.text.split()[0] for record in read(content, **options)]


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:10], body[10:], b""))


def brotli(body):
    class Kept(io.BytesIO):
        def close(self):
            pass

    with BrotliWriter(packed := Kept()) as writer:
        writer.write(body)
    return packed.getvalue()


def test_every_record_but_bookkeeping_gives_a_row():
    archive = [
        record(b"software: x", "warcinfo", "application/warc-fields"),
        record(b"GET / HTTP/1.1\r\n\r\n", "request"),
        response(),
        response(status="404 Not Found"),
        response(b"\x89PNG", content_type="image/png"),
        response(b"%PDF-1.4 mislabelled"),
        response(b"<urlset><url>a</url></urlset>", content_type="text/xml"),
        record(b"", "revisit"),
        record(b"no status line"),
        record(b"x", "novelty"),
        record(b"wget's log", "resource", "text/plain", url="metadata://gnu.org/software/wget/warc/wget.log"),
    ]
    assert [(row.number, row.drop_reason, bool(row.error)) for row in read(b"".join(archive))] == [
        (3, None, False),
        (4, "http_status", False),
        (5, "not_text", False),
        (6, "not_text", False),
        (7, "not_text", False),
        (8, "warc_revisit", False),
        (9, "invalid_http", True),
        (10, "invalid_warc", True),
    ]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(PAGE), ["Transfer-Encoding: chunked"]),
        (gzip.compress(PAGE), ["Content-Encoding: gzip"]),
        (gzip.compress(PAGE[:30]) + gzip.compress(PAGE[30:]), ["Content-Encoding: gzip"]),
        (chunked(gzip.compress(PAGE)), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (zlib.compress(PAGE), ["Content-Encoding: deflate"]),
        (zlib.compress(PAGE)[2:-4], ["Content-Encoding: deflate"]),
        (brotli(PAGE), ["Content-Encoding: br"]),
        (gzip.compress(PAGE), []),
        (gzip.compress(PAGE), ["Content-Encoding: deflate"]),
        (PAGE, ["Transfer-Encoding: chunked"]),
        *((PAGE, [f"Content-Encoding: {coding}"]) for coding in ("gzip", "br", "deflate", "zstd", "UTF-8", "none")),
        (PAGE, ["Set-Cookie: " + "x" * 50_000]),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, list) else "",
)
def test_a_body_is_read_whether_or_not_its_headers_are_right(body, headers):
    assert [row.text for row in read(response(body, *headers))] == [TEXT]


@pytest.mark.parametrize("charset", ["gb2312", '"GBK"', "nonsense"])
def test_charsets_are_read_as_browsers_read_them(charset):
    text = "河水从桥下流过，岸边的柳树已经发芽。镕字不在最早的字符集里。" * 3
    assert read(response(f"<p>{text}".encode("gbk"), content_type=f"text/html; charset={charset}"))[0].text == text


@pytest.mark.parametrize(("in_header", "in_page"), [("; charset=utf-8", ""), ("", "<meta charset=utf-8>")])
def test_one_bad_byte_costs_one_character(in_header, in_page):
    body = f"{in_page}<p>河水".encode() + b"\xff</p>"
    assert read(response(body, content_type="text/html" + in_header))[0].text == "河水\ufffd"


@pytest.mark.parametrize(
    ("body", "header"),
    [(chunked(PAGE)[:-20], "Transfer-Encoding: chunked"), (gzip.compress(PAGE)[:-15], "Content-Encoding: gzip")],
    ids=["chunked", "gzip"],
)
def test_a_short_body_is_damage_unless_the_crawler_says_that_it_cut_it(body, header):
    assert outcomes(response(body, header)) == ["invalid_http"]
    (row,) = read(response(body, header, more="WARC-Truncated: length\r\n"))
    assert row.text.startswith("The river") and row.meta["truncated"] == "length"


@pytest.mark.parametrize(("pack", "coding"), [(gzip.compress, "gzip"), (zlib.compress, "deflate"), (brotli, "br")])
def test_a_bomb_is_refused(pack, coding):
    archive = response(pack(b"a" * 2 * 10**6), f"Content-Encoding: {coding}") + response()
    assert outcomes(archive, max_record_bytes=10**5) == ["too_large", "The"]


def test_an_archive_that_is_a_bomb_is_refused(monkeypatch):
    monkeypatch.setattr("udfs.records.decompression._ALLOWANCE", 0)
    assert outcomes(gzip.compress(b"a" * 10**7)) == ["too_large"]


def test_a_record_over_the_limit_is_skipped():
    assert outcomes(response(PAGE * 1000) + response(), max_record_bytes=10**4) == ["too_large", "The"]


def test_an_archive_in_a_record_is_not_read_as_records():
    assert outcomes(response(b"".join(numbered(2)), content_type="application/warc") + response()) == [
        "not_text",
        "The",
    ]


@pytest.mark.parametrize(
    ("pack", "reason"),
    [
        (lambda records: b"".join(map(gzip.compress, records)), "truncated_file"),
        (lambda records: gzip.compress(b"".join(records)), "truncated_file"),
        (lambda records: lzma.compress(b"".join(records)), "truncated_file"),
        (b"".join, "truncated_record"),
    ],
)
def test_truncation_is_not_silent(pack, reason):
    assert outcomes(pack(numbered(3))[:-500]) == ["0", "1", reason]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_no_cut_gives_a_short_document_or_goes_unnoticed(pack):
    first, second = map(pack, numbered(2))
    whole = [row.text for row in read(first + second)]
    for size in range(1, len(second) - 4, 7):
        rows = read(first + second[:size])
        assert [row.text for row in rows if not row.drop_reason] in (whole, whole[:1])
        assert rows[-1].error


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("size", [40, 900])
def test_records_after_a_cut_one_survive(pack, size):
    records = [pack(record) for record in numbered(4)]
    records[1] = records[1][:size]
    rows = read(b"".join(records))
    assert [row.text[0] for row in rows if not row.drop_reason] == ["0", "2", "3"]
    assert [row.number for row in rows if row.error] == [2]


@pytest.mark.parametrize("offset", [0, 12, 700, -6])
def test_a_corrupt_gzip_member_costs_its_own_record(offset):
    members = [bytearray(gzip.compress(record)) for record in numbered(3)]
    members[1][offset] ^= 0x55
    rows = read(b"".join(members))
    assert [row.drop_reason or row.text[0] for row in rows] == ["0", "corrupt_gzip", "2"]
    assert rows[1].error == f"the gzip member at byte {len(members[0]):,} is damaged"


def test_a_bad_checksum_after_a_long_record_still_condemns_it():
    member = bytearray(
        gzip.compress(response(random.Random(0).randbytes(10**5).hex().encode(), content_type="text/plain"))
    )
    member[-6] ^= 1
    assert outcomes(bytes(member) + gzip.compress(response())) == ["corrupt_gzip", "The"]


def test_records_before_damage_to_another_compression_survive():
    damaged = bytearray(lzma.compress(b"".join(numbered(40))))
    damaged[-2000] ^= 0x55
    *whole, last = outcomes(bytes(damaged))
    assert whole[:30] == [str(number) for number in range(30)] and last == "unreadable_file"


def test_junk_between_records_gets_a_row():
    first, second = numbered(2)
    rows = read(b"junk" + first + b"more junk" * 20_000 + second + b"\0\0\r\n")
    assert [row.error or row.text[0] for row in rows] == [
        "4 bytes are not part of any record",
        "0",
        "180,000 bytes are not part of any record",
        "1",
    ]


@pytest.mark.parametrize("length", [b"-1", b"many", b"9" * 30, b"5", b"5000", b"9" * 12])
def test_a_wrong_length_costs_one_record(length):
    records = numbered(4)
    records[1] = re.sub(rb"Content-Length: \d+", b"Content-Length: " + length, records[1])
    rows = read(b"".join(records))
    assert [row.text[0] for row in rows if not row.error] == ["0", "2", "3"] and len(rows) == 4


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_wet_file_whose_line_ends_were_changed(line_end, mark):
    texts = ["第一行\n\n第二行\n", "one\ntwo\nthree\nfour\nfive\nsix\n"]
    wet = record(b"a: b\r\n" * 9, "warcinfo") + b"".join(
        record(text.encode(), "conversion", "text/plain") for text in texts
    )
    rows = read(mark + re.sub(rb"\r?\n", line_end, wet))
    assert [(row.drop_reason, row.text.split()) for row in rows] == [(None, text.split()) for text in texts]


def test_headers_and_tags_say_how_a_page_may_be_used():
    page = b'<meta name="robots" content="noarchive">' + PAGE
    (row,) = read(response(page, "X-Robots-Tag: noai", "X-Robots-Tag: CCBot: noindex", "TDM-Reservation: 1"))
    assert row.meta["robots"] == ["ccbot:noindex", "noai", "noarchive"] and row.meta["tdm_reservation"] is True
    assert read(response(b"text", "X-Robots-Tag: noai", content_type="text/plain"))[0].meta["robots"] == ["noai"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("os._exit(1)", "parser_crash"), ("sum(range(10**15))", "parser_timeout"), ("1 / 0", "extraction_failed")],
)
def test_a_page_that_ends_the_parser_costs_that_page(fault, reason, tmp_path, monkeypatch):
    source = f"import os\ndef extract(page, prose_only):\n    return {fault} if 'marked' in page.html else 'fine'"
    (tmp_path / f"stub_{reason}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(EXTRACTORS, "stub", importlib.import_module(f"stub_{reason}").extract)
    archive = response() * 4 + response(b"<p>marked") + response() * 5
    assert outcomes(archive, extractor="stub", parser_seconds=0.5) == ["fine"] * 4 + [reason] + ["fine"] * 5


@given(st.data(), st.booleans())
def test_no_damage_makes_the_reader_raise_or_vary(data, is_packed):
    records = [response(chunked(gzip.compress(PAGE)), "Transfer-Encoding: chunked"), *numbered(1), response()]
    archive = bytearray(b"".join(gzip.compress(record, mtime=0) if is_packed else record for record in records))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(archive)))
        archive[start : start + data.draw(st.integers(0, 300))] = data.draw(st.binary(max_size=20))
    first, second = (list(read_warc(file_of(bytes(archive)), ReadOptions(extractor="tokenmill"))) for _ in range(2))
    assert first and first == second


def count_types(path):
    """By a search of the bytes, which shares nothing with the reader."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return collections.Counter(re.findall(rb"\nWARC-Type: (response|conversion)\r?\n", content)).total()


@pytest.mark.parametrize("folder", ["crawl", "pages"])
def test_every_real_response_is_accounted_for(real_data, folder):
    paths = sorted((real_data / folder).glob("*.warc*"))
    assert paths
    for path in paths:
        file = InputFile(path.name, functools.partial(path.open, "rb"))
        rows = list(read_records(file, ReadOptions(extractor="tokenmill")))
        assert len(rows) == count_types(path), path.name
        assert {row.drop_reason for row in rows} <= {None, "not_text", "http_status"}, path.name
        pages = [row for row in rows if not row.drop_reason]
        assert sum(bool(row.text) for row in pages) >= 0.97 * len(pages), path.name
        if path.name.startswith("zh-"):
            assert len(pages) == len(rows) and all(row.text for row in rows), path.name
            assert not [row.number for row in rows if "\ufffd" in row.text and "\ufffd".encode() not in row.raw]
            assert sum(
                bool(re.search("[的是在中新]", row.text + row.meta.get("title", ""))) for row in rows
            ) >= 0.85 * len(rows), path.name
