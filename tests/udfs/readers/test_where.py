import io
import sqlite3
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.readers.files import READERS
from udfs.readers.where import apply_where, compile_where
from udfs.records.records import InputFile, ReadOptions, Record

ROW = {
    "Score": 3.5,
    "lang": "en",
    "count": "10",
    "zip": "01234",
    "flag": "True",
    "none": None,
    "nan": float("nan"),
    "title": "It's 50%_off\nnow",
    "metadata": {"Year": 2021, "tags": ["a", "b"]},
    "packed": '{"year": 1999}',
    "a.b": 1,
    "page count": 7,
    "分数": 4,
    "date": "2024-03-10T12:00:00Z",
    "binary": b"en",
}


@pytest.mark.parametrize(
    "expression",
    [
        "score >= 3 and lang in ('en', 'zh')",
        'SCORE BETWEEN 3 AND 3.5 AND lang == "en"',
        "metadata.year > 2020 and metadata['year'] = 2021 and packed.year < 2000 and a.b = 1",
        "count > 9 and count > '9' and count = 10.0 and count in (10, 11) and count > `page count`",
        "zip = '01234' and zip != '1234' and zip = 1234",
        "flag and flag = true and flag is true and none is not true",
        "none is null and none.inner is null and absent is null and nan is null and lang is not null",
        "none > 1 or 分数 > -1",
        "not (none > 1 and score > 9)",
        "none <=> null and lang is distinct from none",
        "title like 'It''s%now' and title not like 'it%' and title ilike 'it_s%'",
        r"title like '%50\%\_%' and title not like '%5\%%' and title like '%0!%%' escape '!'",
        r"title rlike '\\d+%' and title not rlike '^now'",
        "length(lang) = 2 and upper(lang) = 'EN' and lower(flag) = 'true' and coalesce(none, absent, 2) = 2",
        "startswith(lang, 'e') and endswith(lang, 'n') and contains(title, 'off') and `binary` = 'en'",
        "array_contains(metadata.tags, 'b') and size(metadata.tags) = 2",
        "count / 4 = 2.5 and -count % 3 = -1 and abs(score * 2 - 9) + 1 = 3 and count / 0 is null",
        "cast(score as int) = 3 and cast(score as string) = '3.5' and cast(date as date) = date '2024-03-10'",
        "date > '2024-03-10 11:00:00' and date < '2024-03-10 13:00:00' and date > '2024-03' and date >= '2024-01-01'",
        " or ".join(f"count = {number}" for number in range(1500)),
    ],
    ids=lambda expression: expression[:40],
)
def test_what_holds(expression):
    assert compile_where(expression)(ROW) is True
    assert compile_where(f"not ({expression})")(ROW) is False


@pytest.mark.parametrize(
    "expression", ["none = 1", "none like '%'", "none in (1)", "lang in ('zh', null)", "lang > 1", "metadata = 'a'"]
)
def test_null_is_neither_true_nor_false(expression):
    assert not compile_where(expression)(ROW)
    assert not compile_where(f"not ({expression})")(ROW)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "not an SQL condition"),
        ("score >", "goes wrong at `>`"),
        ("score => 3", "SQL|not supported"),
        ("lang = 'en", "quote left open"),
        ("lang in (en, zh)", "put text in single quotes"),
        ("lang in ()", "not supported"),
        ("lang in (select 1)", "not supported"),
        ("a = 1; b = 2", "not supported"),
        ("__import__('os') = a", "the functions are abs"),
        ("1 < score < 3", "use AND or BETWEEN"),
        ("lang != null", "use IS NULL"),
        ('"page count" > 3 and a = 1', "backticks"),
        ("score + 1", "not a condition"),
        ("a rlike '('", "not a regular expression"),
        ("a > date '31/01/2024'", "write dates as"),
        ("(" * 2000 + "a" + ")" * 2000, "not an SQL condition|nests too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_expression_says_why(expression, message):
    with pytest.raises(ValueError, match=message):
        compile_where(expression)


def test_like_does_not_backtrack():
    assert not compile_where("text like '%a%a%a%a%a%a%b'")({"text": "a" * 100_000})


def reasons(where, content, format="jsonl"):
    options = ReadOptions(text_fields=("content",), url_fields=("metadata.url",), where=where)
    records = READERS[format](InputFile("a", lambda: io.BytesIO(content.encode())), options)
    return [apply_where(record, options).drop_reason for record in records]


def test_each_way_to_fail_has_its_reason():
    table = 'content,score\na,3\nb,2\nc,\nd,"3,5"\ne,1,2\n'
    assert reasons("score >= 3", table, "csv") == [None, "where", "where", "where_wrong_type", "invalid_csv"]
    assert reasons("scroe >= 3", table, "csv")[0] == "where_missing_field"
    assert reasons("day > '2024-01-01'", "content,day\na,31/01/1999\n", "csv") == ["where_wrong_type"]


def test_fields_taken_out_of_meta_answer_to_both_their_names():
    line = '{"ID": 12, "Content": "words", "text": "", "metadata": {"url": "https://example.org"}}'
    assert reasons("id > 9 and content = 'words' and metadata.url like 'https:%'", line) == [None]
    assert reasons("source_id = '12' and text = 'words' and url like 'https:%'", line) == [None]


def test_a_record_of_any_format_can_be_tested():
    options = ReadOptions(where="status = 200 and url is null and length(text) > 3")
    records = [Record(1, text=text, meta={"status": 200}) for text in ("long enough", "no")]
    assert [apply_where(record, options).drop_reason for record in records] == [None, "where"]


def test_importing_it_loads_no_parser():
    code = "import sys, udfs.readers.where; assert not {'sqlglot', 'pyarrow'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


NUMBERS = st.sampled_from(["a", "b", "1", "2", "a + b", "coalesce(a, 0)"])
TESTS = st.one_of(
    st.builds("a {} {}".format, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), NUMBERS),
    st.builds("b {} between {} and {}".format, st.sampled_from(["", "not"]), NUMBERS, NUMBERS),
    st.builds("s {} like '{}'".format, st.sampled_from(["", "not"]), st.text("xy%_", max_size=5)),
    st.sampled_from(["a is null", "s is not null", "a in (1, 2)", "b not in (1, null)", "s in ('x', 'xy')", "s < 'y'"]),
)
CONDITIONS = st.recursive(
    TESTS,
    lambda inner: (
        st.builds("not ({})".format, inner) | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=5,
)
SMALL = st.none() | st.integers(0, 3)


@given(CONDITIONS, st.lists(st.tuples(SMALL, SMALL, st.none() | st.text("xy", max_size=4)), min_size=5, max_size=9))
def test_it_agrees_with_sqlite(expression, rows):
    database = sqlite3.connect(":memory:")
    for row in rows:
        kept = database.execute(f"select 1 from (select ? as a, ? as b, ? as s) where {expression}", row).fetchall()
        assert compile_where(expression)(dict(zip("abs", row, strict=True))) == bool(kept)
    database.close()
