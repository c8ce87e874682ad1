"""Runs in processes of their own: killed, on one core, and through spark-submit."""

import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import psutil
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT
from tests.workspaces import files_by_shard, manifest_of, rows_of, write_table
from tokenmill.spark.profiles import QUICK_JVM

pytestmark = pytest.mark.java
RECIPE = ROOT / "examples" / "demo.yaml"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def spark_submit(job, *arguments):
    command = ["spark-submit", "--master", "local[2]", "--driver-java-options", QUICK_JVM]
    command += [ROOT / "spark_jobs" / f"{job}.py", *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


def without_what_the_demo_lacks(folder):
    """For the Python path: it hides each dependency that `make demo` does not install."""
    listed = (ROOT / "examples" / "requirements.txt").read_text().splitlines()[1:]
    lacking = installed_with(["tokenmill"]) - installed_with(listed) - {"tokenmill"}
    assert {"kenlm", "fasttext", "scipy"} <= lacking
    folder.mkdir()
    for module, owners in metadata.packages_distributions().items():
        if module.isidentifier() and module[0] != "_" and lacking.issuperset(map(canonicalize_name, owners)):
            (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError(name={module!r})")
    return str(folder)


def installed_with(requirements):
    found, waiting = set(), list(requirements)
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in found and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            found.add(name)
            waiting += metadata.requires(name) or []
    return found


def test_a_killed_run_resumes_to_the_same_shards_by_spark_submit_and_on_one_core(demo, tmp_path):
    options = ["--output", tmp_path, "--set", "ingest.shard_size=1KB", "--set", "shards_per_commit=4"]
    command = [sys.executable, "-m", "tokenmill", "run", RECIPE, "--master", "local[1]", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        assert any("clean: wrote 4 of" in line for line in run.stdout)
        for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]:
            process.send_signal(signal.SIGKILL)
    committed = {stage: files_by_shard(tmp_path / "tables" / stage) for stage in ("ingest", "clean")}
    assert len(committed["clean"]) == 4 < len(committed["ingest"])

    early = spark_submit("filter_rules", "--recipe", RECIPE, *options)
    assert early.returncode == 2 and "unfinished. Run stage 'clean' first" in early.stdout + early.stderr
    assert spark_submit("clean", "--recipe", RECIPE, *options).returncode == 0
    bare = os.environ | {"PYTHONPATH": without_what_the_demo_lacks(tmp_path / "hidden")}
    rest = subprocess.run([*command, "--set", "shards_per_commit=null"], capture_output=True, text=True, env=bare)
    assert (rest.returncode, rest.stderr) == (0, "")
    assert "clean: already done" in rest.stdout and "WARN" not in rest.stdout

    for stage, files in committed.items():
        assert files.items() <= files_by_shard(tmp_path / "tables" / stage).items()
    assert manifest_of(tmp_path)["shards"] == manifest_of(demo)["shards"]
    # This run read its tables by their files' names, with the settings for small inputs. The demo's did neither.
    for table in (demo / "tables").iterdir():
        key, placing = "position" if table.name == "mix" else "id", dict.fromkeys(["shard", "stamp"])
        ours, theirs = (rows_of(folder / "tables" / table.name, key).values() for folder in (tmp_path, demo))
        assert {row[key]: row | placing for row in ours} == {row[key]: row | placing for row in theirs}


def test_a_job_runs_on_anyones_table(tmp_path):
    prose = "The ferryman sat in the door of his hut, and told each traveller that the water would fall. " * 3
    table = write_table(
        tmp_path / "theirs", [{"Text": text, "stars": n} for n, text in enumerate([prose, "Hi.", None])]
    )
    done = spark_submit("filter_rules", "--input", table, "--output", tmp_path / "ours", "--set", "action=flag")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = rows_of(tmp_path / "ours", "stars")
    assert [rows[stars]["flags"] for stars in range(3)] == [[], ["basic_min_chars"], ["basic_min_chars"]]
    assert rows[0]["lang"] == "en" and all(row["kept"] for row in rows.values())
