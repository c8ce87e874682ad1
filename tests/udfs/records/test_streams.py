import io
import json
import random
import struct
import zlib

import pytest

from tests.readings import COMPRESSORS, outcomes, rows_of
from udfs.cleaning.text import Cleaner
from udfs.records.decompression import zstd
from udfs.records.records import InputFile
from udfs.records.streams import StorageError, open_bytes

SIMPLIFIED = ["河水从桥下流过，岸边的柳树已经发芽。", "明天上午我们在图书馆开会。", "这家饭店的菜很好吃。"]
TRADITIONAL = ["颱風過後，街道上到處都是落葉。", "我們明天在圖書館開會。", "這家飯店的菜很好吃。"]
GERMAN = ["Die Bäckerei öffnet früh am Morgen.", "Über die Brücke fährt ein Zug.", "Das kostet fünf Euro für Schüler."]
FRENCH = ["Le café est fermé le lundi après-midi.", "L’été dernier, nous étions à la mer.", "Ça coûte 5 € la pièce."]
RUSSIAN = ["Вчера весь день шёл сильный дождь.", "Мы встретимся завтра у входа в парк."]
JAPANESE = ["駅の前で友達を待っています。", "明日は雨が降るでしょう。"]


def lines(texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


def table(texts):
    return "id,text\n" + "".join(f'1,"{text}"\n' for text in texts)


FORMATS = {"a.jsonl": lines, "a.csv": table, "a.json": lambda texts: f"[{lines(texts).strip().replace(chr(10), ',')}]"}
TEXTS = [f"{number} {random.Random(number).randbytes(40).hex()}" for number in range(4000)]


class Trickle(io.BytesIO):
    def read(self, size=-1):
        return super().read(min(size, 777))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("texts", "encoding"),
    [
        *((SIMPLIFIED, name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk")),
        (TRADITIONAL, "big5"),
        (TRADITIONAL, "gbk"),
        (["plain"], "utf-16-le"),
        (["中文"], "gbk"),
        (["中文"], "big5"),
    ],
)
def test_the_encoding_is_found(name, texts, encoding):
    assert outcomes(name, FORMATS[name](texts).encode(encoding)) == texts


@pytest.mark.parametrize(("texts", "encoding"), [(GERMAN, "cp1252"), (FRENCH, "cp1252"), (JAPANESE, "cp932")])
def test_a_code_page_is_found_in_csv_and_asked_for_in_json(texts, encoding):
    assert outcomes("a.csv", table(texts).encode(encoding)) == texts
    content = lines(texts).encode(encoding)
    assert all("set the source's `encoding`" in row["error"] for row in rows_of("a.jsonl", content))
    assert outcomes("a.jsonl", content, encoding=encoding) == texts


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("suffix", ["", *COMPRESSORS])
def test_an_ascii_start_decides_nothing(name, suffix):
    texts = TEXTS[:2000] + SIMPLIFIED
    content = COMPRESSORS.get(suffix, bytes)(FORMATS[name](texts).encode("gbk"))
    assert outcomes(name + suffix, content, storage=Trickle) == texts


@pytest.mark.parametrize(("name", "encoding"), [("a.jsonl", None), ("a.json", None), ("a.csv", "utf-8")])
@pytest.mark.parametrize("texts", [SIMPLIFIED, ["中文", "你好"], GERMAN, FRENCH, RUSSIAN])
def test_a_bad_byte_anywhere_in_a_text_costs_only_its_record(name, encoding, texts):
    content = FORMATS[name](texts).encode()
    start = content.index(texts[0].encode())
    for place in range(start, start + len(texts[0].encode())):
        for byte in (b"\xe9", b"\xff"):
            read = outcomes(name, content[:place] + byte + content[place:], encoding=encoding)
            assert read == ["<invalid_encoding>", *texts[1:]]


@pytest.mark.parametrize(("encoding", "bad"), [("gbk", b"\xff"), ("utf-16", b"\x00\xd8")])
def test_a_bad_byte_in_another_encoding_costs_only_its_record(encoding, bad):
    content = table(["?", *SIMPLIFIED * 3]).encode(encoding).replace(b"?\0" if len(bad) == 2 else b"?", bad, 1)
    assert outcomes("a.csv", content, encoding=encoding) == ["<invalid_encoding>", *SIMPLIFIED * 3]


def test_cleaning_repairs_a_damaged_utf8_table_that_was_taken_for_windows_1252():
    read = outcomes("a.csv", table(GERMAN).encode().replace(b"Morgen", b"Morgen\xe9"))
    assert [Cleaner().clean(text, "prose")[0] for text in read[1:]] == GERMAN[1:]


def test_a_bad_byte_in_ascii_json_is_damage():
    assert outcomes("a.jsonl", b'{"text": "one"}\n{"text": "b\xe9ta \xff\xfe"}\n') == ["one", "<invalid_encoding>"]


def test_a_document_that_declares_a_charset_does_not_speak_for_the_file():
    texts = ["<meta charset=gbk>", "é"]
    assert outcomes("a.jsonl", lines(texts)) == texts


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_streams_end_to_end_are_all_read_whatever_the_name(suffix):
    compress, content = COMPRESSORS[suffix], lines(SIMPLIFIED).encode("gbk")
    stored = compress(content[:3]) + compress(b"") + compress(content[3:]) + bytes(8)
    assert outcomes("a.jsonl", stored) == outcomes(f"a.jsonl{suffix}", content) == SIMPLIFIED


def test_zstd_with_skippable_frames_and_a_long_window():
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    frame = compressor.compress(lines(["one"]).encode()) + compressor.flush()
    skippable = struct.pack("<II", 0x184D2A50, 4) + b"skip"
    assert outcomes("a.jsonl.zst", (skippable + frame) * 2 + skippable) == ["one", "one"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_gzip_file_gives_every_whole_record(name):
    stored = COMPRESSORS[".gz"](FORMATS[name](TEXTS).encode())
    for length in (200, len(stored) * 2 // 3, len(stored) - 3):
        whole = (
            zlib.decompressobj(31)
            .decompress(stored[:length])
            .count({"a.jsonl": b"}", "a.json": b"}"}.get(name, b'"\n'))
        )
        assert outcomes(f"{name}.gz", stored[:length]) == [*TEXTS[:whole], "<truncated_file>"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize(("harm", "reason"), [("cut", "truncated_file"), ("corrupt", "unreadable_file")])
def test_damage_to_a_later_stream_is_reported_whatever_the_storage(suffix, harm, reason):
    first, second = (COMPRESSORS[suffix](lines(texts).encode()) for texts in (TEXTS[:1500], TEXTS[1500:1510]))
    stored = first + (second[:12] if harm == "cut" else second[:4] + b"\xff" * 60)
    assert outcomes(f"a.jsonl{suffix}", stored) == [*TEXTS[:1500], f"<{reason}>"]
    assert rows_of(f"a.jsonl{suffix}", stored) == rows_of(f"a.jsonl{suffix}", stored, storage=Trickle)


def test_every_record_before_a_fault_within_a_stream_survives():
    compressor = zlib.compressobj(wbits=31)
    stored = compressor.compress(lines(TEXTS[:700]).encode()) + compressor.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 99
    assert outcomes("a.jsonl.gz", stored) == [*TEXTS[:700], "<unreadable_file>"]


def test_a_bzip2_block_that_fails_its_check_gives_nothing():
    stored = bytearray(COMPRESSORS[".bz2"](lines(TEXTS[:50]).encode()))
    stored[10] ^= 1
    assert outcomes("a.jsonl.bz2", bytes(stored)) == ["<unreadable_file>"]


@pytest.mark.parametrize("name", [*FORMATS, "a.parquet"])
@pytest.mark.parametrize("unit", [b"\n", b"a", b'{"text": "a"}\n'])
def test_a_bomb_is_refused_before_it_makes_records(name, unit):
    (row,) = rows_of(f"{name}.zst", zstd.compress(unit * (2**23 // len(unit))) * 400)
    assert "unpacks to over" in row["error"]


def test_a_repetitive_book_is_no_bomb():
    assert outcomes("a.jsonl.zst", zstd.compress(lines(["a" * 30_000_000]).encode())) == ["a" * 30_000_000]


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_stream_seeks(suffix):
    content = lines(TEXTS).encode()
    with open_bytes(InputFile("a", lambda: Trickle(COMPRESSORS.get(suffix, bytes)(content)))) as stream:
        assert stream.seek(-5, io.SEEK_END) == len(content) - 5
        assert stream.read() == content[-5:]
        stream.seek(300_000)
        assert stream.read(9) == content[300_000:300_009]
        stream.seek(0)
        assert stream.read() == content


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_failure_of_the_storage_is_not_taken_for_damage(name, suffix, monkeypatch):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell() > 20_000:
                raise OSError("connection reset")
            return super().read(size)

    monkeypatch.setattr("udfs.records.streams._BUFFER_BYTES", 4096)
    with pytest.raises(StorageError, match="connection reset"):
        rows_of(name, COMPRESSORS.get(suffix, bytes)(FORMATS[name](["é", *TEXTS]).encode()), storage=Failing)
