"""The demo by one spark-submit for each stage, from the packed environment, with no disk in common."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

import tokenmill
from tests.cluster.services import DIST, SPARK_HOME, TOOLS, kill_tree, wait_for
from tests.conftest import ROOT
from tests.tokenmill.runtime.test_own_jobs import JOB_WITH_A_UDF
from tokenmill.cli import main
from tokenmill.spark.profiles import QUICK_JVM
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

pytestmark = pytest.mark.cluster

SMALL = {
    "spark.executor.cores": 1,
    "spark.executor.memory": "1g",
    "spark.driver.memory": "1g",
    "spark.driver.memoryOverhead": "1g",
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.ui.enabled": "false",
    "spark.databricks.delta.snapshotPartitions": 1,
}


def upload(folder, target):
    for file in (file for file in folder.rglob("*") if file.is_file()):
        if not (copy := Location(target) / str(file.relative_to(folder))).exists():
            with file.open("rb") as source, copy.create() as stream:
                shutil.copyfileobj(source, stream)


def submit_command(root, tmp_path, *options, **conf):
    """The sources are on the server. The recipe and its rules are files of this machine's."""
    upload(ROOT / "examples" / "demo", f"{root}/demo")
    recipe = (ROOT / "examples" / "demo.yaml").read_text().replace("path: demo/", f"path: {root}/demo/")
    (tmp_path / "recipe.yaml").write_text(recipe.replace("rules: fineweb", "rules: own.yaml"))
    shutil.copy(ROOT / "conf" / "rules" / "fineweb.yaml", tmp_path / "own.yaml")
    settings = [word for key, value in (SMALL | conf).items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "tokenmill", "submit", tmp_path / "recipe.yaml", "--output", f"{root}/out"]
    return [*command, *options, *settings]


def submit_to_yarn(hadoop, root, tmp_path, *options):
    upload(DIST, f"{hadoop}/dist")
    passed = ["JAVA_HOME", "SPARK_LOCAL_IP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    conf = {f"spark.yarn.appMasterEnv.{name}": os.environ[name] for name in passed if name in os.environ}
    conf |= {f"spark.executorEnv.{name}": os.environ[name] for name in passed[:2]}
    conf |= {"spark.yarn.jars": f"local:{SPARK_HOME}/jars/*", "spark.yarn.report.interval": "300ms"}
    conf |= {"spark.dynamicAllocation.enabled": "false", "spark.executor.instances": 1}
    command = submit_command(root, tmp_path, "--profile", "yarn", "--dist", f"{hadoop}/dist", *options, **conf)
    with (tmp_path / "log").open("w") as log:
        assert subprocess.run(command, stdout=log, stderr=log).returncode == 0, (tmp_path / "log").read_text()[-3000:]


def check_workspace(root, local_shards, tmp_path, capsys):
    assert Location(f"{root}/out/exports/export/manifest.json").read_json()["shards"] == local_shards
    main(["verify", f"{root}/out"])
    main(["why", f"{root}/out", "https://example.org/untidy"])
    main(["run", str(tmp_path / "recipe.yaml"), "--output", f"{root}/out"])
    main(["report", f"{root}/out", "--output", str(tmp_path / "report.html")])
    told = capsys.readouterr().out
    assert "is intact" in told and "in the stream" in told and told.count("already done") == 9


@pytest.mark.parametrize("storage", ["hadoop", "bucket"])
def test_yarn_in_cluster_mode(storage, hadoop, local_shards, tmp_path, request, capsys):
    root = f"{request.getfixturevalue(storage)}/yarn"
    submit_to_yarn(hadoop, root, tmp_path)
    check_workspace(root, local_shards, tmp_path, capsys)


def test_a_function_and_a_job_beside_the_recipe_reach_yarn_and_gc_frees_hdfs(hadoop, tmp_path):
    (tmp_path / "wording.py").write_text("REASON = 'loud'")
    (tmp_path / "mine.py").write_text("def shout(text):\n    return {'text': text.upper()} if 'tide' in text else None")
    (tmp_path / "loud.py").write_text(JOB_WITH_A_UDF)
    root = f"{hadoop}/own"
    stages = "stages=[{job: ingest}, {job: apply_function, function: 'mine.py:shout'}, {job: loud}]"
    submit_to_yarn(hadoop, root, tmp_path, "--set", stages, "--gc")
    workspace = tokenmill.Workspace(f"{root}/out")
    counts = workspace.rules().set_index("rule")["documents"]
    assert counts["loud"] == counts["apply_function"] > 0
    table = Snapshot.of(Location(f"{root}/out/tables/ingest"))
    folders = {file.location.parent for file in table.files}
    assert table.emptied and {file for folder in folders for file, _ in folder.children()} == {
        file.location for file in table.files
    }


@pytest.mark.parametrize("storage", ["hadoop", "bucket"])
def test_standalone_with_a_worker_killed_in_mid_stage(storage, standalone, local_shards, tmp_path, request, capsys):
    root = f"{request.getfixturevalue(storage)}/standalone"
    conf = {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2}
    conf |= {"spark.scheduler.maxRegisteredResourcesWaitingTime": "10s"}
    command = submit_command(root, tmp_path, "--profile", "standalone", "--master", standalone.url, **conf)
    # Every application unpacks the environment anew, so the later stages use one that is installed on the workers.
    first = ["--stage", "ingest", "--dist", DIST]
    rest = ["--set", f"spark.pyspark.python={TOOLS / 'environment' / 'bin' / 'python'}"]
    with (tmp_path / "log").open("w") as log:
        run = subprocess.Popen([*command, *first], stdout=log, stderr=log)

    def worker_in_a_task():
        """Python starts under a worker only when one of its tasks needs it."""
        for worker in standalone.workers:
            if any("python" in child.name() for child in psutil.Process(worker.pid).children(recursive=True)):
                return worker
        return run.poll() is not None

    try:
        victim = wait_for(worker_in_a_task, "A task's start", 600)
        assert run.poll() is None, (tmp_path / "log").read_text()[-3000:]
        kill_tree(victim.pid)
        assert run.wait() == 0, (tmp_path / "log").read_text()[-3000:]
    finally:
        kill_tree(run.pid)
    assert "Lost executor" in (tmp_path / "log").read_text() and standalone.state()["aliveworkers"] == 1
    command += [*rest, "--set", "spark.cores.max=1"]
    with (tmp_path / "log").open("a") as log:
        assert subprocess.run(command, stdout=log, stderr=log).returncode == 0, (tmp_path / "log").read_text()[-3000:]
    check_workspace(root, local_shards, tmp_path, capsys)
