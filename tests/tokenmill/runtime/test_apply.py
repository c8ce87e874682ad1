"""`tokenmill.apply` on what people hold. tests/test_released.py holds its rows equal to those of a run."""

import datetime
import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import rows_of, write_table
from tokenmill import UserError

PROSE = "The ferryman sat in the door of his hut, and told each traveller that the water would fall. " * 2 + "It did."
STAGES = [{"job": "clean"}, {"job": "filter_rules", "overrides": {"all": {"basic_min_chars": 20}}}]
EMAIL = "li.wei@example.com"


def test_strings_give_a_row_each_in_order(no_spark):
    frame = tokenmill.apply(STAGES, iter(["Hi.", f"\u200b{PROSE}", " ", None, f"{PROSE} \ud83d"]))
    assert frame["drop_reason"].tolist() == ["basic_min_chars", None, "empty_text", "empty_text", None]
    assert frame["text"].tolist()[:2] == ["Hi.", PROSE] and frame["kept"].tolist() == [False, True, False, False, True]
    assert (frame["changes"][1], frame["lang"][1]) == ({"zero_width": 3}, "en")
    assert frame["basic_chars"].isna().tolist() == [False, False, True, True, False]
    assert len(tokenmill.apply(STAGES, PROSE)) == 1 and list(tokenmill.apply(STAGES, [])) == list(frame)


def test_it_needs_no_java():
    code = "import tokenmill; print(*tokenmill.apply([{'job': 'clean'}], [' ', 'Hi.'])['drop_reason'])"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"JAVA_HOME": "/nowhere"}, capture_output=True)
    assert (done.stdout, done.stderr) == (b"empty_text None\n", b"")


def test_a_frame_keeps_its_index_and_its_own_columns(no_spark):
    own = {"id": [7, 7], "when": pd.to_datetime(["2024-01-31", None]), "label": pd.Categorical(["a", "b"])}
    frame = pd.DataFrame(
        {**own, "meta": [{"a": 1}, None], "text": pd.array(["Hi.", PROSE], "string")}, index=["x", "x"]
    )
    result = tokenmill.apply(STAGES, frame)
    pd.testing.assert_frame_equal(result[[*own, "meta"]], frame[[*own, "meta"]])
    assert result["drop_reason"].tolist() == ["basic_min_chars", None] and "drop_reason" not in frame


def test_a_masked_number_rounds_no_other(no_spark):
    frame = pd.DataFrame({"text": ["Hello", "Hello"], "tel": [13812345678, 2**62 + 1]})
    assert tokenmill.apply([{"job": "clean", "pii": True}], frame)["tel"].tolist() == [pd.NA, 2**62 + 1]


def test_one_call_after_another_equals_one_call(no_spark):
    texts = ["Hi.", f"\u200b{PROSE}", " "]
    together, apart = tokenmill.apply(STAGES, texts), tokenmill.apply(STAGES[1:], tokenmill.apply(STAGES[:1], texts))
    pd.testing.assert_frame_equal(apart.drop(columns="changes"), together.drop(columns="changes"))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(["Hi.", PROSE, " ", "a\u200b"]), st.sampled_from("ab")), max_size=9), st.data()
)
def test_a_row_does_not_depend_on_its_batch(rows, data):
    stages = [STAGES[0] | {"sources": ["a"], "action": "flag"}, STAGES[1]]
    schema = pa.schema({"text": pa.large_string(), "source": pa.string()})
    table = pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)
    cut = pa.Table.from_batches(table.to_batches(data.draw(st.integers(1, 3))), schema)
    result = tokenmill.apply(stages, cut)
    assert result == tokenmill.apply(stages, table)
    assert result["flags"].to_pylist() == [["empty_text"] * (s == "a" and text == " ") for text, s in rows]


def test_nested_columns_are_masked_as_in_a_run(spark, tmp_path):
    when = datetime.datetime(2024, 1, 31, tzinfo=datetime.UTC)
    table = pa.table(
        {
            "id": ["a", "b"],
            "text": ["Hello", "Hello"],
            "posts": [[{"by": EMAIL, "at": when, "phone": 13812345678}], None],
            "notes": pa.array([[(1, EMAIL)], [(2, "none")]], pa.map_(pa.int32(), pa.string())),
        }
    )
    stage = {"job": "clean", "pii": True}
    masked = tokenmill.apply([stage], table).select(table.column_names).to_pylist()
    assert masked[0]["posts"] == [{"by": "<EMAIL>", "at": when, "phone": None}]
    assert masked[0]["notes"] == [(1, "<EMAIL>")] and masked[1] == table.to_pylist()[1]
    assert (
        tokenmill.apply([stage], spark.createDataFrame(table)).toArrow().select(table.column_names).to_pylist()
        == masked
    )
    tokenmill.run({"stages": [stage | {"input": write_table(tmp_path / "in", table)}]}, output=tmp_path / "out")
    rows = rows_of(tmp_path / "out" / "tables" / "clean")
    assert [{name: rows[id][name] for name in table.column_names} for id in "ab"] == masked


def test_a_recipe_says_what_it_skips_and_what_touches_no_row(no_spark, caplog):
    frame = tokenmill.apply(ROOT / "examples" / "demo.yaml", ["Hi.\u200b"])
    assert frame["text"].tolist() == ["Hi."] and frame["kept"].all()
    assert [message.partition(",")[0] for message in caplog.messages] == [
        "filter_rules: acts on no row",
        *(f"{name}: skipped" for name in ("dedup_exact", "dedup_minhash", "encode")),
    ]
    pages = pd.DataFrame({"text": ["Hi.", "Hi."], "source": ["web", "books"]})
    assert tokenmill.apply(ROOT / "examples" / "demo.yaml", pages)["kept"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("stages", "data", "message"),
    [
        ([{"job": "dedup_exact"}], ["a"], "'dedup_exact' needs all documents at once, so `apply` cannot run it"),
        ([{"job": "claen"}], ["a"], "Did you mean 'clean'"),
        ([{"job": "filter_rules", "rules": "finweb"}], ["a"], "Did you mean 'fineweb'"),
        ([{"job": "encode"}], ["a"], "No train_tokenizer stage comes before it"),
        (STAGES, pd.DataFrame({"Text": ["a"]}), "no column `text`. Did you mean 'Text'"),
        (STAGES, pd.DataFrame({"text": ["a", "b"], "odd": [1, "x"]}), "`odd` does not hold values of one type"),
        (STAGES, pa.table({"text": [["a"]]}), "`text` must hold string"),
        (STAGES, [{"text": "a"}], "one is dict"),
        (STAGES, {"text": ["a"]}, "not dict"),
    ],
)
def test_mistakes(stages, data, message, no_spark):
    with pytest.raises(UserError, match=message):
        tokenmill.apply(stages, data)
