"""A source's `where` runs in Python and that of `select_documents` in Spark. One condition means one thing."""

import random
import re

import pytest
from pyspark.sql import functions as F

from spark_jobs.lib.scoring.conditions import columns_in
from udfs.readers.where import compile_where

WORDS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "aB ",
    "b_a",
    "50%",
    "it's",
    "a\nb",
    "a\\b",
    "é",
    "É",
    "ß",
    "İ",
    "ſ",
    "Σ",
    "河流",
    "😀",
]
COLUMNS = {
    "a bigint": [-7, -1, 0, 1, 2, 3, 10, 2**40],
    "b int": [-3, 1, 2, 7],
    "x double": [-2.5, 0.0, 0.1, 0.3, 1.0, 3.0, 1e7, 1e-4],
    "s string": WORDS,
    "t string": WORDS,
    "digits string": ["0", "007", "-3", " 10 ", "+2"],
    "word string": ["true", "F", "yes", "No", "y", "n", "1", " 0"],
    "day string": ["2024-01-31", "2024-02-01 10:00:00", "1999-12-31T23:59:59"],
    "flag boolean": [True, False],
    "tags array<string>": [[], ["a"], ["A", "ab"], ["b", None]],
    "inner struct<year:int>": [{"year": 2}, {"year": None}],
}
# Each <name> is replaced by one of its forms.
GRAMMAR = {
    "whole": "a | b | -a | abs(a) | a % b | a + b | a * b | b - 1 | length(<text>) | size(tags) | inner.year | "
    "inner['year'] | coalesce(a, b, 0) | cast(x as int) | cast(flag as int) | cast(digits as bigint)",
    "number": "<whole> | <whole> | x | a / b | x * 2 - b | x % b | abs(x) | cast(a as double) | "
    "cast(digits as float) | cast(x as decimal) | coalesce(x, a)",
    "constant": "0 | 1 | 2 | -1 | 3.0 | 0.3 | 1e7 | 2.5",
    "text": "s | t | s | lower(s) | upper(t) | coalesce(s, t) | cast(flag as string)",
    "quoted": r"'' | 'a' | 'A' | 'ab' | 'it''s' | 'it\'s' | 'a\nb' | 'a\\b' | 'é' | 'ss' | '河' | 'true' | " + '"a"',
    "pattern": r"'%' | '_' | 'a%' | '%b' | '%a%b%' | 'a_b' | '%\_%' | '%\%' | 'é' | 's' | 'i%' | '__' | 'a\\\\b' | 'σ'",
    "relation": "= | == | != | <> | < | <= | > | >= | <=>",
    "maybe": " | not",
    "test": "<number> <relation> <constant> | <number> <relation> <number> | <text> <relation> <quoted> | "
    "<text> <relation> <text> | <number> <maybe> between <constant> and <number> | <whole> <maybe> in (1, 2, 10) | "
    "a <maybe> in (1, null) | <text> <maybe> in (<quoted>, <quoted>) | <text> <maybe> like <pattern> | "
    "<text> <maybe> ilike <pattern> | s like '%!%' escape '!' | <text> <maybe> rlike '^a.?[bB]' | "
    "<number> is <maybe> null | <text> is <maybe> distinct from <text> | flag | flag is <maybe> true | "
    "flag is <maybe> false | flag = cast(word as boolean) | word = true | startswith(<text>, <quoted>) | "
    "endswith(<text>, <text>) | contains(<text>, <quoted>) | array_contains(tags, <quoted>) | "
    "digits <relation> <whole> | cast(<whole> as string) <relation> s | "
    "cast(day as date) <relation> date '2024-02-01' | day <relation> timestamp '2024-01-31 00:00:00'",
    "condition": "<test> | <test> | not <test> | <test> and <test> | <test> or <test> and <test> | "
    "not (<test> or <test>)",
}
CORNERS = (
    "word = true",
    "s ilike '_'",
    "s ilike 's'",
    "cast(x as decimal) in (-3, 0)",
    "cast(x * 5 as decimal(12, 1)) = 0.5",
    "cast(cast(b as double) as string) = '2.0'",
)


def written(name, draw):
    return re.sub(r"<(\w+)>", lambda part: written(part[1], draw), draw.choice(GRAMMAR[name].split(" | ")))


def test_python_and_spark_agree(spark):
    """On typed rows. Where the two differ by design is in the next test."""
    draw = random.Random(0)
    rows = [{name.split()[0]: draw.choice([*values, None]) for name, values in COLUMNS.items()} for _ in range(100)]
    conditions = sorted({*(written("condition", draw) for _ in range(300)), *CORNERS})
    table = spark.createDataFrame([tuple(row.values()) for row in rows], ", ".join(COLUMNS)).coalesce(1)
    answers = [truths for (truths,) in table.select(F.expr(f"array({', '.join(conditions)})")).collect()]
    for place, condition in enumerate(conditions):
        # A record is kept where the condition is true, so it is null where its negation keeps the record out too.
        holds, fails = compile_where(condition), compile_where(f"not ({condition})")
        assert {field.split(".")[0] for field in holds.fields} == columns_in(condition)
        for row, truths in zip(rows, answers, strict=True):
            assert (holds(row), fails(row)) == (truths[place] is True, truths[place] is False), (condition, row)


def test_a_source_reads_text_as_a_file_means_it(spark):
    """CSV has only text, and pandas writes NaN for null. A table's columns have types, which Spark goes by."""
    row = {"ten": "10", "day": "2024-01-01T09:00", "x": float("nan")}
    conditions = ["ten > '9'", "day < '2024-01-01 10:00'", "x is null"]
    assert all(compile_where(condition)(row) for condition in conditions)
    assert not any(spark.createDataFrame([row]).selectExpr(*conditions).first())


def test_both_refuse_what_is_no_condition_in_the_same_words():
    for condition in ("", "a >", "a = 'b", "a = 1; b = 2", "select 1"):
        with pytest.raises(ValueError, match="SQL condition") as for_a_stage:
            columns_in(condition)
        with pytest.raises(ValueError, match=re.escape(str(for_a_stage.value))):
            compile_where(condition)
