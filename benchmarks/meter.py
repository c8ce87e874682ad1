"""CPU-seconds of a process and everything it starts, the JVM and Python workers included, stage by stage."""

import contextlib
import re
import subprocess
import threading

import psutil

START_UP = "start-up"
_STAGE_BEGINS = re.compile(r"\] (\S+): running")
_POLL_SECONDS = 0.25


class _Tree:
    """Spark's Python daemon does not collect its workers' times, so each process is polled while it lives."""

    def __init__(self, pid: int) -> None:
        self.root = psutil.Process(pid)
        self.seconds: dict[psutil.Process, float] = {}
        self.lock = threading.Lock()

    def total(self) -> float:
        with self.lock:
            with contextlib.suppress(psutil.Error):
                for process in [self.root, *self.root.children(recursive=True)]:
                    with contextlib.suppress(psutil.Error):
                        self.seconds[process] = sum(process.cpu_times()[:2])
            return sum(self.seconds.values())


def cpu_seconds_by_stage(command: list[str]) -> dict[str, float]:
    """A stage lasts from the line that announces it, as `tokenmill run` prints them, to the next."""
    marks, stopped = {START_UP: 0.0}, threading.Event()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        tree = _Tree(process.pid)

        def poll() -> None:
            while not stopped.wait(_POLL_SECONDS):
                tree.total()

        threading.Thread(target=poll, daemon=True).start()
        for line in process.stdout or ():
            if begun := _STAGE_BEGINS.search(line):
                marks[begun[1]] = tree.total()
        end = tree.total()
        stopped.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    ends = [*list(marks.values())[1:], end]
    return {stage: until - since for (stage, since), until in zip(marks.items(), ends, strict=True)}
