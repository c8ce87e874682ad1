"""A function in a file beside the recipe, as a stage."""

import re
import shutil

import pytest

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import rows_of, write_jsonl, write_recipe
from tokenmill import UserError
from tokenmill.cli import main
from tokenmill.recipe.file import read_recipe
from tokenmill.runtime import pipeline
from tokenmill.runtime.recipes import build_recipe
from tokenmill.runtime.submissions import Submission, submitted_recipe

DOCUMENTED = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "own-jobs.md").read_text(), re.DOTALL)[1]
STAGE = {"job": "apply_function", "name": "mine", "function": "mine.py:judge", "columns": {"words": "int"}}
TEXTS = {"short": "Too short.", "long": "word " * 60}


@pytest.fixture
def recipe(tmp_path):
    folder = tmp_path / "project"
    write_jsonl(tmp_path / "a.jsonl", [{"id": id, "text": text} for id, text in TEXTS.items()])
    folder.mkdir()
    (folder / "mine.py").write_text(DOCUMENTED)
    sources = [{"name": "a", "path": str(tmp_path / "a.jsonl")}]
    return write_recipe(folder, [{"job": "ingest"}, STAGE], sources=sources, workspace=str(tmp_path / "out"))


@pytest.fixture
def apply(tmp_path, monkeypatch, no_spark):
    monkeypatch.chdir(tmp_path)

    def run(body, texts=("Some text.",), **keys):
        (tmp_path / "mine.py").write_text(f"def judge(text):\n    {body}\n")
        return tokenmill.apply([STAGE | keys], texts)

    return run


def verdicts(tmp_path):
    rows = rows_of(tmp_path / "out" / "tables" / "mine", "source_id")
    return {id: (row["drop_reason"], row["words"]) for id, row in rows.items()}


def test_it_works_in_try_run_and_submit_and_an_edit_redoes_it(spark, recipe, tmp_path, capsys, refused):
    mine = recipe.with_name("mine.py")
    main(["try", str(recipe)])
    assert re.search(r"mine +too_few_words +dropped +1", capsys.readouterr().out)
    assert tokenmill.run(recipe) == ["ingest", "mine"] and tokenmill.run(recipe) == []
    assert verdicts(tmp_path) == {"short": ("too_few_words", 2), "long": (None, 60)}
    applied = tokenmill.apply(recipe, TEXTS.values())
    assert list(zip(applied["drop_reason"], applied["words"], strict=True)) == [verdicts(tmp_path)[id] for id in TEXTS]

    # Of the same size and in the same second, which Python's own cache would not notice.
    mine.write_text(DOCUMENTED.replace("50", "70"))
    main(["plan", str(recipe)])
    assert "run: its code changed" in capsys.readouterr().out
    assert tokenmill.run(recipe) == ["mine"] and verdicts(tmp_path)["long"] == ("too_few_words", 60)

    mine.write_text(DOCUMENTED.replace('"words"', '"wrods"'))
    assert "returned the key 'wrods'" in refused("run", recipe)

    mine.write_text(DOCUMENTED.replace("50", "2"))
    main(["submit", str(recipe), "--profile", "local"])
    assert verdicts(tmp_path) == {"short": (None, 2), "long": (None, 60)} and tokenmill.run(recipe) == []


@pytest.mark.parametrize("function", ["checks/code.py:judge", "checks.code:judge"])
def test_what_it_imports_from_beside_it_counts_and_travels(recipe, tmp_path, no_spark, function):
    (checks := recipe.parent / "checks").mkdir()
    source = "from bounds import LEAST" if ".py" in function else "from .bounds import LEAST"
    (checks / "code.py").write_text(f"def judge(text):\n    {source}\n    return {{'words': LEAST}}\n")

    def built(least):
        (checks / "bounds.py").write_text(f"LEAST = {least}\n")
        stages = build_recipe(*read_recipe(str(recipe)), overrides={"mine.function": function}).stages
        pipeline.check(stages[1])
        return stages[1]

    first, second = built(1), built(2)
    assert first.job.context(first) != second.job.context(second)
    (submission := Submission.of(second)).store()
    shutil.rmtree(recipe.parent)
    there = submitted_recipe(submission.file).stages[1]
    assert there.code.checksum == second.code.checksum and there.code.load().judge("") == {"words": 2}


def test_it_may_edit_drop_add_or_do_nothing(apply):
    body = (
        "return {'a': None, 'b': {'text': 'B'}, 'c': {'drop_reason': 'no', 'share': 1, 'tone': 'dry'}}.get(text[0], {})"
    )
    frame = apply(body, ["a", "bbb", "c", "d"], columns={"share": "float", "tone": ["dry", "warm"]})
    assert frame[["text", "drop_reason", "tone", "changes"]].values.tolist() == [
        ["a", None, None, None],
        ["B", None, None, {"mine": 2}],
        ["c", "no", "dry", None],
        ["d", None, None, None],
    ]
    assert frame["share"].fillna(0).tolist() == [0, 0, 1.0, 0]


def test_an_exception_costs_one_document_and_names_its_line(apply, caplog):
    frame = apply("return {'words': 6 // len(text)}", ["", "abc"])
    assert frame["drop_reason"].tolist() == ["processing_failed", None] and frame["words"][1] == 2
    assert frame["error"][0].startswith("ZeroDivisionError") and frame["error"][0].endswith("(mine.py, line 2)")
    assert "1 of 2 rows have an `error`" in caplog.text
    with pytest.raises(FileNotFoundError):
        apply("open('missing.txt')")


def test_an_installed_module_serves_too(apply):
    with pytest.raises(UserError, match=r"returned 'Some Text.'. It must return a dict"):
        apply("pass", function="string:capwords")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_file_as_editors_save_it(apply, tmp_path, encoding):
    source = "# coding: gbk\r\n" * (encoding == "gbk") + "def judge(text):\r\n\treturn {'drop_reason': '太短'}\r\n"
    (tmp_path / "我的 rules.PY").write_bytes(source.encode(encoding))
    assert apply("pass", function="我的 rules.PY:judge")["drop_reason"].tolist() == ["太短"]


@pytest.mark.parametrize(
    ("body", "keys", "message"),
    [
        ("pass", {"function": "mine.py"}, "FILE.py:NAME"),
        ("pass", {"function": "yours.py:judge"}, "yours.py is not a file"),
        ("pass", {"function": "no.such:judge"}, "there is no module 'no.such'"),
        ("pass", {"function": "mine.py:jugde"}, "Did you mean 'judge'"),
        ("return (", {}, "mine.py is not valid Python.*line 2"),
        ("pass\nimport no_such_module", {}, r"cannot be imported.*no_such_module.*\(mine.py, line 3\)"),
        ("pass\ndef judge(text, url): pass", {}, "must take one argument"),
        ("return False", {}, "returned False. It must return a dict, or None"),
        ("return {'words': 'two'}", {}, "returned 'two' for `words`, whose type is int"),
        ("return {'words': 1.5}", {}, "returned 1.5 for `words`"),
        ("return {'drop_reason': True}", {}, "returned True for `drop_reason`"),
        ("return {'tone': 'wet'}", {"columns": {"tone": ["dry"]}}, "returned 'wet' for `tone`"),
        ("pass", {"columns": {"Lang": "str"}}, "there is a column 'lang' already"),
        ("pass", {"columns": {"a b": "str"}}, "cannot name a column"),
        ("pass", {"columns": {"a": "integer"}}, "int, float, bool, str, or a list of labels"),
    ],
)
def test_mistakes(apply, body, keys, message):
    with pytest.raises(UserError, match=message):
        apply(body, **keys)
