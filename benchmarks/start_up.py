"""The demo beside a bare Spark that makes as many commits, and a rerun: python -m benchmarks.start_up"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.meter import cpu_seconds_by_stage
from benchmarks.publish import publish
from tokenmill.spark.session import Engine
from tokenmill.storage.bundled import EXAMPLES

_TRIES = 2


def bare_spark(folder: str, tables: int, commits: int, is_tuned: bool) -> None:
    """One row to a table, and no Python worker. The commits beyond those set a property, as ours do."""
    engine = Engine(log_file=Path(folder, "log"), is_small=is_tuned)
    engine.fit_to(0 if is_tuned else None)
    for number in range(tables):
        engine.spark.range(1).write.format("delta").save(f"{folder}/{number}")
    for number in range(commits - tables):
        engine.spark.sql(f"ALTER TABLE delta.`{folder}/{number}` SET TBLPROPERTIES ('done' = 'yes')")


def _row(title: str, commands: list[list[str]]) -> dict[str, object]:
    tries = []
    for command in commands:
        began = time.monotonic()
        tries.append((sum(cpu_seconds_by_stage(command).values()), time.monotonic() - began))
    return {"Run": title, "CPU-seconds": round(min(tries)[0], 1), "Seconds": round(min(tries)[1], 1)}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = [sys.executable, "-m", "tokenmill", "run", str(EXAMPLES / "demo.yaml"), "--output"]
        demos = [[*run, f"{scratch}/demo-{number}"] for number in range(_TRIES)]
        rows = [_row("The demo", demos), _row("The demo again, with nothing to do", demos)]
        logs = list(Path(scratch, "demo-0").glob("*/*/_delta_log"))
        tables, commits = len(logs), sum(len(list(log.glob("0*.json"))) for log in logs)
        for title, is_tuned in (("Tokenmill's settings for small inputs", True), ("its usual compilers", False)):
            calls = (f"bare_spark('{scratch}/{is_tuned}-{n}', {tables}, {commits}, {is_tuned})" for n in range(_TRIES))
            commands = [[sys.executable, "-c", f"from benchmarks.start_up import bare_spark; {call}"] for call in calls]
            rows.append(_row(f"A bare Spark, {commits} commits to {tables} tables, with {title}", commands))
    publish("start-up", rows)


if __name__ == "__main__":
    main()
