"""No command that reads a table aborts as it exits."""

import subprocess
import sys
from collections import Counter

import pytest

from tests.workspaces import rows_of
from tokenmill.cli import main


def commands(demo, tmp_path):
    return {
        "sample": ["sample", str(demo), "filter_rules"],
        "why": ["why", str(demo), min(rows_of(demo / "tables" / "encode"))],
        "report": ["report", str(demo), "--output", str(tmp_path / "report.html")],
    }


@pytest.mark.faults
@pytest.mark.parametrize("name", ["sample", "why", "report"])
def test_a_hundred_calls_exit_with_0(name, demo, tmp_path):
    command = [sys.executable, "-m", "tokenmill", *commands(demo, tmp_path)[name]]
    assert Counter(subprocess.run(command, capture_output=True).returncode for _ in range(100)) == {0: 100}


def test_arrows_threads_are_given_no_file_system_that_is_written_in_python(demo, tmp_path, monkeypatch):
    """That is the cause, and the abort itself is a matter of chance."""
    calls = commands(demo, tmp_path).values()
    monkeypatch.setattr("pyarrow.fs.PyFileSystem", lambda handler: pytest.fail(f"Arrow was given {handler}"))
    for command in calls:
        main(command)
