"""A user's jobs, written against the public API alone."""

import re
import sys

import pytest

import tokenmill
from tests.conftest import ROOT
from tests.workspaces import rows_of, write_recipe, write_table

LOSING_JOB = """
import tokenmill
job = tokenmill.DocumentJob(tokenmill.StageSettings, lambda documents, stage: documents.where("id = 'a'"))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_jobs").mkdir()
    yield lambda name, code: (tmp_path / "my_jobs" / f"{name}.py").write_text(code)
    sys.modules.pop("my_jobs", None)


@pytest.fixture
def table(tmp_path):
    texts = {"a": "QUIET PLEASE", "b": "Quiet please", "c": "QUIET TOO"}
    rows = [{"id": id, "text": text, "source": "forum" if id < "c" else "news"} for id, text in texts.items()]
    return write_table(tmp_path / "theirs", rows)


def test_the_documented_job_runs_in_its_scope(spark, tmp_path, install, table):
    install("shouting", re.search(r"```python\n(.*?)```", (ROOT / "docs" / "own-jobs.md").read_text(), re.DOTALL)[1])
    stage = {"job": "my_jobs.shouting", "name": "calm", "input": table, "sources": ["forum"], "max_capitals": 0.5}
    assert tokenmill.run(write_recipe(tmp_path, [stage])) == ["calm"]
    rows = rows_of(tmp_path / "out" / "tables" / "calm")
    assert {id: (row["drop_reason"], row["capitals"]) for id, row in rows.items()} == {
        "a": ("max_capitals", 11 / 12),
        "b": (None, 1 / 12),
        "c": (None, None),
    }


def test_a_job_that_loses_rows_is_not_marked_as_finished(demo, tmp_path, install):
    install("losing", LOSING_JOB)
    recipe = write_recipe(tmp_path, [{"job": "my_jobs.losing", "input": str(demo / "tables" / "clean")}])
    with pytest.raises(RuntimeError, match="A job returns every row once"):
        tokenmill.run(recipe)


def test_a_table_whose_ids_repeat_is_refused(spark, tmp_path, refused):
    table = write_table(tmp_path / "theirs", [{"id": 7, "text": "a"}, {"id": 7, "text": "b"}])
    assert "2 rows" in refused("run", write_recipe(tmp_path, [{"job": "dedup_exact", "input": table}]))
