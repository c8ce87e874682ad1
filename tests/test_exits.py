"""How a command ends: on Ctrl-C, with its JVM dead, into a closed pipe, and in a locale that is not UTF-8."""

import contextlib
import os
import pty
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.conftest import ROOT
from tests.workspaces import rows_of, write_jsonl, write_recipe

TOKENMILL = [sys.executable, "-m", "tokenmill"]
DEMO = ROOT / "examples" / "demo.yaml"
INTERRUPTED = "tokenmill: interrupted. A rerun goes on from the last commit.\n"
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
# A function that says when it is at work, and stays so.
WAITING = "import pathlib, time\ndef judge(text):\n    pathlib.Path({!r}).touch()\n    time.sleep(200)\n"
# Sends Ctrl-C as a module is first imported, or from a finalizer then.
AT_IMPORT = """
import os, runpy, signal, sys
class Finalized:
    def __del__(self):
        os.killpg(0, signal.SIGINT)
        for _ in range(10**6): pass
def hook(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        {action}
sys.addaudithook(hook)
runpy.run_module("tokenmill", run_name="__main__")
"""
FROM_PYTHON = """
import sys, tokenmill
try:
    tokenmill.run(sys.argv[1])
except RuntimeError as error:
    sys.exit(f"raised: {error}")
"""


@contextlib.contextmanager
def started(*command, **keys):
    """As a terminal starts it: in a process group of its own, and not deaf to Ctrl-C."""
    keys = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True} | keys
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **keys) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def jvms_of(process):
    found = []
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(other.pid) == process.pid and "org.apache.spark.deploy.SparkSubmit" in other.cmdline():
                found += [other] * (other.name() == "java" and "org.apache.spark.launcher.Main" not in other.cmdline())
    return found


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


def interrupted(process):
    os.killpg(process.pid, signal.SIGINT)
    process.wait(100)
    assert jvms_of(process) == []
    printed, told = process.communicate()
    assert (process.returncode, told) == (1, INTERRUPTED)
    return printed


def waiting_recipe(folder):
    write_jsonl(folder / "raw.jsonl", ["Some text."])
    (folder / "mine.py").write_text(WAITING.format(str(folder / "at-work")))
    stages = [{"job": "ingest"}, {"job": "apply_function", "function": "mine.py:judge"}]
    return write_recipe(folder, stages, sources=[{"name": "raw", "path": "raw.jsonl"}])


@pytest.mark.parametrize(
    ("command", "module", "action"),
    [
        ("plan", "pyarrow", "os.killpg(0, signal.SIGINT)"),
        ("plan", "pyspark", "Finalized()"),
        ("try", "udfs.functions.step", "os.killpg(0, signal.SIGINT)"),
    ],
    ids=["importing", "in-a-finalizer", "trying"],
)
def test_ctrl_c_without_spark_prints_one_line(command, module, action, tmp_path):
    recipe = waiting_recipe(tmp_path)
    with started(sys.executable, "-c", AT_IMPORT.format(module=module, action=action), command, recipe) as process:
        assert (*process.communicate(), process.returncode) == ("", INTERRUPTED, 1)


def test_ctrl_c_at_the_prompt_of_gc_prints_one_line(demo, tmp_path):
    ours, theirs = pty.openpty()
    with started(*TOKENMILL, "gc", shutil.copytree(demo, tmp_path / "out"), stdin=theirs) as process:
        printed = ""
        while not printed.endswith("[y/N] "):
            printed += process.stdout.read(1) or pytest.fail(printed)
        interrupted(process)
    os.close(ours), os.close(theirs)


@pytest.mark.java
@pytest.mark.parametrize("command", [["run"], ["submit", "--profile", "local"]], ids=["run", "submit"])
def test_ctrl_c_while_the_jvm_starts_leaves_none(command, tmp_path):
    with started(*TOKENMILL, *command, DEMO, "--output", tmp_path) as process:
        wait_for(lambda: jvms_of(process), process)
        interrupted(process)


@pytest.mark.java
def test_ctrl_c_in_a_stage_of_a_run_with_chinese_paths_in_an_ascii_locale(tmp_path):
    recipe = waiting_recipe(folder := tmp_path / "河")
    with started(*TOKENMILL, "run", recipe, env=os.environ | ASCII) as process:
        wait_for((folder / "at-work").exists, process)
        assert interrupted(process).endswith("apply_function: running, since it has not run yet\n")
    assert [row["text"] for row in rows_of(folder / "out" / "tables" / "ingest").values()] == ["Some text."]


@pytest.mark.java
@pytest.mark.parametrize(
    "command",
    [
        pytest.param([*TOKENMILL, "run"], id="run"),
        pytest.param(
            [sys.executable, ROOT / "spark_jobs" / "ingest.py", "--recipe"], id="script", marks=pytest.mark.faults
        ),
        pytest.param([sys.executable, "-c", FROM_PYTHON], id="python", marks=pytest.mark.faults),
    ],
)
def test_a_killed_jvm_is_one_plain_message(command, tmp_path):
    with started(*command, waiting_recipe(tmp_path)) as process:
        wait_for((tmp_path / "out" / "tables" / "ingest").exists, process)
        jvms_of(process)[0].kill()
        told = process.communicate()[1]
    assert (
        process.returncode == 1
        and "Stage 'ingest': Spark's JVM was killed" in told.splitlines()[-1 - ("run" in command)]
    )
    assert FROM_PYTHON in command or "Traceback" not in told


@pytest.mark.faults
def test_a_jvm_out_of_memory_says_what_to_raise(tmp_path):
    job = """
from pyspark.sql import functions as F
from tokenmill import CorpusJob, StageSettings
def keys(documents, stage):
    return documents.select("id", "shard", F.repeat("text", 15 * 10**7).alias("key"))
job = CorpusJob(StageSettings, keys=keys, decide=lambda keys, stage: keys)
"""
    (tmp_path / "hungry.py").write_text(job)
    write_jsonl(tmp_path / "raw.jsonl", ["Some text."])
    stages, sources = [{"job": "ingest"}, {"job": "hungry"}], [{"name": "raw", "path": "raw.jsonl"}]
    recipe = write_recipe(tmp_path, stages, sources=sources, spark={"spark.driver.memory": "1g"})
    done = subprocess.run([*TOKENMILL, "run", recipe], capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 2, done.stderr
    assert done.stderr.startswith("tokenmill: Stage 'hungry': Spark ran out of memory. Give it more")


@pytest.mark.parametrize("command", ["verify", "sample"])
def test_a_closed_pipe_ends_a_command_quietly(command, demo):
    reading, writing = os.pipe()
    os.close(reading)
    with started(*TOKENMILL, command, demo, *["clean"] * (command == "sample"), stdout=writing) as process:
        assert (process.communicate()[1], process.returncode) == ("", 1)
    os.close(writing)


@pytest.mark.parametrize(
    "locale", [ASCII, {"PYTHONIOENCODING": "ascii"}, {"PYTHONIOENCODING": "latin-1"}], ids=["C", "ascii", "latin-1"]
)
def test_what_the_terminal_cannot_show_is_spelt_out(locale, demo):
    """The demo's workspace has a Chinese name."""
    for command in (["sample", demo, "clean", "--language", "zh"], ["verify", demo]):
        done = subprocess.run([*TOKENMILL, *command], env=os.environ | locale, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        assert (rb"\u3002" if "sample" in command else rb"\u5de5\u4f5c") in done.stdout
