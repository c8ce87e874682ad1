import decimal
import gzip
import io
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readings import documents, outcomes, rows_of
from udfs.records.streams import StorageError


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, **options)
    return stream.getvalue()


NANOS = pa.timestamp("ns")
KEY = uuid.UUID(int=7)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pa.array([1], NANOS), "1970-01-01 00:00:00.000000001"),
        (pa.array([1000], pa.timestamp("ms", "Nowhere/Known")), "1970-01-01 00:00:01.000Z"),
        (pa.array([{"at": [1]}], pa.struct([("at", pa.list_(NANOS))])), {"at": ["1970-01-01 00:00:00.000000001"]}),
        (pa.array([3_000_000], pa.date32()), "10183-09-21"),
        (pa.array([1], pa.time64("ns")), "00:00:00.000000001"),
        (pa.array([5], pa.duration("ns")), "5"),
        (pa.array([decimal.Decimal("1.50")]), "1.50"),
        (pa.array([float("nan")]), None),
        (pa.array([b"\xff\x00"]), "/wA="),
        (pa.array(["en"]).dictionary_encode(), "en"),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), {"a": 1}),
        (pa.array([[(1, 1)]], pa.map_(pa.int8(), NANOS)), {"1": "1970-01-01 00:00:00.000000001"}),
        (pa.array([[(b"\xff", 1)]], pa.map_(pa.binary(), pa.int8())), [{"key": "/w==", "value": 1}]),
        (pa.array([[([1], 2)]], pa.map_(pa.list_(pa.int8()), pa.int8())), [{"key": [1], "value": 2}]),
        (pa.array([[0.5, 1]], pa.list_(pa.float32(), 2)), [0.5, 1]),
        (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        (pa.array([None]), None),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_any_type_goes_into_meta(column, value):
    assert documents("a.parquet", parquet({"Text": ["words"], "x": column})) == [(None, "words", None, {"x": value})]


def test_binary_text_and_ids():
    content = parquet({"text": ["中文".encode(), b"\xff", None], "id": [b"\xff\x01", b"b", b"c"]})
    assert outcomes("a.parquet", content) == ["中文", "<invalid_encoding>", "<empty_text>"]
    assert rows_of("a.parquet", content)[0]["source_id"] == "ff01"


def test_a_string_that_is_not_utf8_costs_only_its_row():
    column = pa.array([b"one", b"tw\xff", b"three"]).view(pa.string())
    assert outcomes("a.parquet", parquet({"text": column})) == ["one", "<invalid_encoding>", "three"]


def test_repeated_names_lose_nothing():
    table = pa.Table.from_arrays([pa.array([cell]) for cell in "abc"], ["text", "n", "n"])
    assert documents("a.parquet", parquet(table)) == [(None, "a", None, {"n": "b", "n_2": "c"})]


def test_a_row_over_the_limit_costs_only_itself():
    content = parquet({"text": ["one", "x" * 5000, "three"]})
    assert outcomes("a.parquet", content, max_record_bytes=1000) == ["one", "<too_large>", "three"]


def test_a_book_fits_in_a_row():
    assert outcomes("a.parquet", parquet({"text": ["a" * 30_000_000]}, compression="zstd")) == ["a" * 30_000_000]


def test_ids_do_not_depend_on_how_the_file_was_written():
    columns = {"text": ["one", "two", "two"], "n": [1.5, None, None]}
    contents = parquet(columns), parquet(columns, row_group_size=1, compression="zstd"), gzip.compress(parquet(columns))
    ids = [[row["id"] for row in rows_of("a.parquet", content)] for content in contents]
    assert ids[0] == ids[1] == ids[2]
    assert len(set(ids[0])) == 3


@pytest.mark.parametrize("part", ["header", "data"])
def test_a_bad_row_group_costs_only_itself(part):
    texts = [f"text {number}" for number in range(6)]
    content = bytearray(parquet({"text": texts}, row_group_size=2, compression="none", write_page_checksum=True))
    start = pq.read_metadata(io.BytesIO(content)).row_group(1).column(0).dictionary_page_offset
    start = start if part == "header" else content.index(b"text 2")
    content[start : start + 4] = b"zzzz"
    assert outcomes("a.parquet", bytes(content)) == [*texts[:2], "<invalid_parquet>", *texts[4:]]
    rows = rows_of("a.parquet", bytes(content))
    assert rows[2]["error"] == "row group 2 is corrupt, which costs rows 3 to 4"
    assert rows[3]["origin"] == "a.parquet#5"


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (parquet({"text": ["one"]})[:-20], "<truncated_file>"),
        (b"PAR1" + b"junk" * 9 + b"PAR1", "<invalid_parquet>"),
        (b"version 1\noid sha256:0\n", "<invalid_parquet>"),
        (parquet({"text": pa.array([], pa.string())}), "<empty_file>"),
        (b"", "<empty_file>"),
    ],
    ids=["cut", "footer", "pointer", "no rows", "no bytes"],
)
def test_a_file_without_rows_says_why(content, outcome):
    assert outcomes("a.parquet", content) == [outcome]


def test_a_failure_of_the_storage_is_not_taken_for_a_bad_row_group():
    content = parquet({"text": [f"{number:0999}" for number in range(4000)]}, compression="none")

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if 0 < self.tell() < 3_000_000 and self.tell() > 1_500_000:
                raise OSError("connection reset")
            return super().read(size)

    with pytest.raises(StorageError, match="connection reset"):
        rows_of("a.parquet", content, storage=Failing)


def test_a_dictionary_cannot_make_a_bomb(monkeypatch):
    monkeypatch.setattr("udfs.records.decompression._ALLOWANCE", 10**6)
    column = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 10_000])
    rows = rows_of("a.parquet", parquet({"text": column}, store_schema=False, compression="zstd"))
    assert len(rows) < 200
    assert "unpacks to over" in rows[-1]["error"]


def test_no_wrong_byte_in_the_footer_ends_the_process():
    content = parquet({"text": ["one"], "n": [[1]]}, store_schema=False)
    for place in range(len(content) - pq.read_metadata(io.BytesIO(content)).serialized_size - 8, len(content)):
        assert rows_of("a.parquet", content[:place] + b"\0" + content[place + 1 :])
