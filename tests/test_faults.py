"""Runs that are killed at seeded moments, or that fill the disk, end with the same shards: make test-faults"""

import contextlib
import os
import random
import shlex
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import tokenmill
from tests.cluster.services import kill_tree
from tests.conftest import ROOT
from tests.workspaces import manifest_of, read_export
from tokenmill.storage.location import Location
from tokenmill.tables.workspace import stage_outputs

pytestmark = pytest.mark.faults

RECIPE = ROOT / "examples" / "demo.yaml"
RUN = [sys.executable, "-m", "tokenmill", "run", str(RECIPE), "--set", "shards_per_commit=2", "--output"]
# Every stage loses its driver once or twice. These have Python workers that can be caught at work.
WITH_WORKERS = ["ingest", "clean", "filter_rules", "dedup_exact", "dedup_minhash", "encode", "export"]
DRIVERS = [*WITH_WORKERS, "tok", "mix", "ingest", "dedup_minhash", "export", "clean"]
MOMENTS = [*(("driver", stage) for stage in DRIVERS), *(("worker", stage) for stage in WITH_WORKERS)]


def files_of(workspace, stage):
    """`os.walk` does not mind a folder that vanishes."""
    return {
        (folder, name) for top in workspace.glob(f"*/{stage}") for folder, _, names in os.walk(top) for name in names
    }


def workers_of(run):
    """The daemon's children have its command line. A zombie has none, and must not hide them."""
    with contextlib.suppress(psutil.Error):
        family = psutil.Process(run.pid).children(recursive=True)
        named = [process for process in family if "udfs.daemon" in process.as_dict(["cmdline"], ad_value=[])["cmdline"]]
        return [process for process in named if process.parent() in named]


@pytest.mark.parametrize("seed", range(len(MOMENTS)), ids=lambda seed: f"{seed}-{'-in-'.join(MOMENTS[seed])}")
def test_a_kill(seed, demo, tmp_path):
    (victim, stage), workspace = MOMENTS[seed], shutil.copytree(demo, tmp_path / "out")
    stages = list(stage_outputs(Location.of(workspace)))
    # A moment is the appearance of so many of the stage's files, which does not depend on the machine's speed.
    moment = random.Random(seed).randint(1, len(files_of(workspace, stage)) - 1)
    for later in (folder for name in stages[stages.index(stage) :] for folder in workspace.glob(f"*/{name}")):
        shutil.rmtree(later)
    with subprocess.Popen([*RUN, workspace], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        seen, workers = set(), None
        while len(seen) < moment and not workers:
            assert run.poll() is None, "the run ended before its moment"
            if victim == "worker":
                workers = workers_of(run)
            else:
                seen |= files_of(workspace, stage)
            time.sleep(0.05 if victim == "worker" else 0.01)
        if victim == "worker":
            time.sleep(random.Random(seed).uniform(0, 0.1))
            workers[0].kill()
            told = run.communicate()[1]
            assert run.returncode == 0 or "A rerun goes on from the last commit" in told
        else:
            # Only Python dies in every other case. Its JVM then has to notice, and may still be writing.
            kill_tree(run.pid) if seed % 2 else run.kill()
    tokenmill.run(RECIPE, output=workspace)
    assert manifest_of(workspace)["shards"] == manifest_of(demo)["shards"]
    assert read_export(workspace) == read_export(demo)


def test_a_full_disk(demo, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounting = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=700k none {shlex.quote(str(disk))}"
    if not shutil.which("unshare") or subprocess.run([*mounting, mount], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small file system")
    script = f"{mount}; {shlex.join([*RUN, f'{disk}/out'])}; status=$?; cp -a disk/out .; exit $status"
    full = subprocess.run([*mounting, script], cwd=tmp_path, capture_output=True, text=True)
    assert full.returncode == 1 and "No space left on device" in full.stderr and "Traceback" not in full.stderr
    assert "ingest" not in tokenmill.run(RECIPE, output=tmp_path / "out")
    assert manifest_of(tmp_path / "out")["shards"] == manifest_of(demo)["shards"]
    assert read_export(tmp_path / "out") == read_export(demo)
