"""A user's jobs, written against the public API alone."""

import re
import sys

import pytest

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import rows_of, write_recipe, write_table
from tokenmill.cli import main

DOCUMENTED = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "own-jobs.md").read_text(), re.DOTALL)[1]
JOB_WITH_A_UDF = """
import functools
import tokenmill
from pyspark.sql import functions as F
from wording import REASON

@functools.cache
def reason():
    return REASON

def judge(text):
    return reason() if text.isupper() else None

def process(documents, stage):
    return documents.withColumn("drop_reason", F.udf(judge)("text"))

job = tokenmill.DocumentJob(tokenmill.StageSettings, process, version=1)
"""
LOSING_JOB = """
import tokenmill
job = tokenmill.DocumentJob(tokenmill.StageSettings, lambda documents, stage: documents.where("id = 'a'"))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_jobs").mkdir()
    yield lambda name, code: (tmp_path / "my_jobs" / f"{name}.py").write_text(code)
    for name in [name for name in sys.modules if name.startswith("my_jobs")]:
        del sys.modules[name]


@pytest.fixture
def table(tmp_path):
    texts = {"a": "QUIET PLEASE", "b": "Quiet please", "c": "QUIET TOO"}
    rows = [{"id": id, "text": text, "source": "forum" if id < "c" else "news"} for id, text in texts.items()]
    return write_table(tmp_path / "theirs", rows)


def test_the_documented_job_runs_in_its_scope(spark, tmp_path, install, table):
    install("shouting", DOCUMENTED)
    stage = {"job": "my_jobs.shouting", "name": "calm", "input": table, "sources": ["forum"], "max_capitals": 0.5}
    assert tokenmill.run(write_recipe(tmp_path, [stage])) == ["calm"]
    rows = rows_of(tmp_path / "out" / "tables" / "calm")
    assert {id: (row["drop_reason"], row["capitals"]) for id, row in rows.items()} == {
        "a": ("max_capitals", 11 / 12),
        "b": (None, 1 / 12),
        "c": (None, None),
    }


def test_a_job_beside_the_recipe_is_found_and_an_edit_without_a_new_version_is_told_of(spark, tmp_path, table, caplog):
    (tmp_path / "jobs").mkdir()
    recipe = write_recipe(tmp_path, [{"job": "jobs.loud", "name": "loud", "input": table}])

    def edit(reason, version):
        (tmp_path / "wording.py").write_text(f"REASON = {reason!r}")
        (tmp_path / "jobs" / "loud.py").write_text(JOB_WITH_A_UDF.replace("version=1", f"version={version}"))
        caplog.clear()

    def outcome():
        return rows_of(tmp_path / "out" / "tables" / "loud")["a"]["drop_reason"], "`version` is still" in caplog.text

    edit("old", 1)
    assert tokenmill.run(recipe) == ["loud"] and outcome() == ("old", False)
    edit("new", 1)
    assert tokenmill.run(recipe) == [] and outcome() == ("old", True)
    # A run that leaves the old rows in place does not take them for the new code's.
    assert tokenmill.run(recipe, overrides={"loud.max_error_rate": 0.5}) == ["loud"]
    caplog.clear()
    main(["plan", str(recipe)])
    assert outcome() == ("old", True)
    edit("new", 2)
    assert tokenmill.run(recipe) == ["loud"] and outcome() == ("new", False)
    edit("far", 3)
    main(["submit", str(recipe), "--profile", "local"])
    assert outcome() == ("far", False) and tokenmill.run(recipe) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "mine.py does not define `job`"),
        ("job = 1 / 0", "ZeroDivisionError: division by zero (mine.py, line 1)"),
    ],
)
def test_a_file_that_gives_no_job_is_named(tmp_path, table, refused, source, message):
    (tmp_path / "mine.py").write_text(source)
    assert message in refused("plan", write_recipe(tmp_path, [{"job": "mine", "input": table}]))


def test_a_job_that_loses_rows_is_not_marked_as_finished(demo, tmp_path, install, caplog):
    install("losing", LOSING_JOB.replace("id = 'a'", "id < '8'"))
    recipe = write_recipe(tmp_path, [{"job": "my_jobs.losing", "input": str(demo / "tables" / "clean")}])
    with pytest.raises(RuntimeError, match="A job returns every row once"):
        tokenmill.run(recipe)
    # The shards that it did write would stay, so mending it takes a new version even now.
    install("losing", LOSING_JOB)
    main(["plan", str(recipe)])
    assert "the source of my_jobs.losing changed, but its `version` is still 1" in caplog.text


def test_a_table_whose_ids_repeat_is_refused(spark, tmp_path, refused):
    table = write_table(tmp_path / "theirs", [{"id": 7, "text": "a"}, {"id": 7, "text": "b"}])
    assert "2 rows" in refused("run", write_recipe(tmp_path, [{"job": "dedup_exact", "input": table}]))
