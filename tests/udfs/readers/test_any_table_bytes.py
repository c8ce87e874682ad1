"""No bytes make a reader of rows raise, give nothing, or give something else the next time."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readings import COMPRESSORS, rows_of

ROWS = [{"id": number, "text": f'中文 "{number}"\nnext', "x": {"y": [1.5, None]}} for number in range(4)]


def parquet():
    stream = io.BytesIO()
    pairs = pa.array([[("k", 1)]] * 4, pa.map_(pa.string(), pa.timestamp("ns")))
    pq.write_table(pa.Table.from_pylist(ROWS).append_column("m", pairs), stream, row_group_size=2, compression="none")
    return stream.getvalue()


SAMPLES = {
    "a.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS).encode(),
    "a.json": json.dumps({"v": 1, "data": ROWS}, indent=1).encode(),
    "a.csv": 'Title\nid,text,x\n1,"中文 ""a""\nb",2\n2,c,3\n'.encode("gbk"),
    "a.tsv": 'id\ttext\n1\t"a\n2\tb\n'.encode("utf-16"),
    "a.parquet": parquet(),
}
TOKENS = [*(bytes([byte]) for byte in b'{}[]",:;\t\n\r\\ \0\xff1'), b'"text"', b"text", b"sep=", b"null", b"\\ud800"]
NOISE = st.binary(max_size=30) | st.lists(st.sampled_from(TOKENS), max_size=30).map(b"".join)


@st.composite
def harmed(draw, content):
    for _ in range(draw(st.integers(0, 3))):
        start, noise = draw(st.integers(0, len(content))), draw(NOISE)
        content = content[:start] + noise + content[start + draw(st.sampled_from([0, len(noise), len(content)])) :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_any_bytes_give_rows(name, data):
    content = data.draw(NOISE | harmed(SAMPLES[name]))
    if suffix := data.draw(st.just("") | st.sampled_from(list(COMPRESSORS))):
        content = data.draw(harmed(COMPRESSORS[suffix](content)))
    limit = data.draw(st.sampled_from([10**6, 30]))
    rows = rows_of(name + suffix, content, max_record_bytes=limit)
    assert rows
    assert rows == rows_of(name + suffix, content, max_record_bytes=limit)
    assert len({row["id"] for row in rows}) == len(rows)
    for row in rows:
        assert isinstance(json.loads(row["meta"]), dict)
        assert row["drop_reason"] or (row["text"].strip() and not row["error"])
        # Any other exception would be a fault of the reader, passed off as one of the file.
        assert row["drop_reason"] != "unreadable_file" or "data is corrupt" in row["error"]


def test_real_files_are_read_without_damage(real_data):
    fields = ("text", "content", "contents", "raw_content", "main_content", "text_show", "review")
    counts = {"zh-thucnews.csv": 750, "zh-hotel-reviews.csv.gz": 5825, "en-redpajama-v2.parquet": 32}
    counts |= {"multi-oscar.jsonl.zst": 48, "en-c4-wimbd.json.gz": 750, "zh-ccnet-chinesewebtext.jsonl": 75}
    for name, count in counts.items():
        rows = rows_of(name, next(real_data.glob(f"*/{name}")).read_bytes(), text_fields=fields)
        assert [row["error"] for row in rows] == [None] * count
