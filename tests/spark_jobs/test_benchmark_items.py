import csv
import gzip
import io
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_jobs.lib.contamination.items import Benchmark, read_items
from tests.workspaces import write_jsonl
from tokenmill import UserError
from tokenmill.recipe.settings import validated
from tokenmill.storage.location import Location

ROWS = [
    ('Read this.\nWho said "no; never",\nand when?', "Ann", "Bo"),
    ("河水从哪里流过？", "桥下", "山上"),
    ("Why?", "1", "2"),
]


def items(folder, path, **keys):
    recipe = SimpleNamespace(base=Location.of(folder), workspace=Location.of(folder / "out"))
    return read_items(validated(Benchmark, {"name": "quiz", "path": str(path), **keys}, ""), recipe)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_every_format_gives_the_same_items(tmp_path):
    records = [{"Question": question, "choices": choices} for question, *choices in ROWS]
    write_jsonl(tmp_path / "a.jsonl", records)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_text(as_csv([("question", "A", "B"), *ROWS]), "utf-8-sig")
    for path, fields in [("a.jsonl", "choices"), ("a.parquet", "choices"), ("a.csv", "A B")]:
        assert [item.parts for item in items(tmp_path, path, fields=["question", *fields.split()])] == ROWS
        assert [item.parts for item in items(tmp_path, path)] == [row[:1] for row in ROWS]
    assert [item.parts for item in items(tmp_path, "a.parquet", fields="choices")] == [row[1:] for row in ROWS]


@pytest.mark.parametrize(("start", "delimiter"), [("", ","), ("", ";"), ("", "\t"), ("sep=;\r\n", ";")])
def test_a_folder_of_csv_without_headers_loses_no_first_row(tmp_path, start, delimiter):
    (tmp_path / "README.md").write_text("A quiz.")
    for subject in ("art", "law"):
        (tmp_path / f"{subject}.csv.gz").write_bytes(
            gzip.compress((start + as_csv(ROWS, delimiter=delimiter)).encode())
        )
    found = items(tmp_path, ".", fields=[1, 2, 3])
    assert [item.parts for item in found] == ROWS * 2
    assert found[3].name == "law.csv.gz#1" and items(tmp_path, "l*.gz", fields=[1, 2, 3]) == found[3:]


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("a.jsonl", ["qestion"], "a.jsonl has no field 'qestion'. Did you mean 'question'"),
        ("a.jsonl", ["question", "anser"], "no field 'anser'. Did you mean 'answer'"),
        ("bare.csv", ["question"], "column numbers"),
        ("bare.csv", [0], "numbered from 1"),
        ("bare.csv", [1, 9], "no field 'column_9'"),
        ("broken.jsonl", ["question"], "broken.jsonl#2"),
        ("empty.jsonl", ["question"], "holds no item"),
        ("absent.jsonl", ["question"], "Benchmark 'quiz': .*absent.jsonl does not exist"),
    ],
)
def test_what_would_leave_items_unsought_is_refused(tmp_path, path, fields, message):
    write_jsonl(tmp_path / "a.jsonl", [{"question": "Why?", "answer": "So."}])
    (tmp_path / "bare.csv").write_text(as_csv(ROWS))
    (tmp_path / "broken.jsonl").write_text('{"question": "Why?"}\n{"question": "Wh\n{"question": "How?"}\n')
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(UserError, match=message):
        items(tmp_path, path, fields=fields)


@pytest.mark.parametrize(
    ("path", "fields", "count"),
    [("mmlu", [1, 2, 3, 4, 5], 10785), ("cmmlu", ["question", "A"], 8981), ("humaneval.jsonl.gz", None, 164)],
)
def test_published_benchmarks_are_read_whole(real_data, path, fields, count):
    assert len(items(real_data / "benchmarks", path, fields=fields)) == count
