"""Whether any step's cost grows faster than a run of characters: python -m benchmarks.long_runs [STEP]...

A cell is a step, a run and its setting. It fails if a byte costs over twice as much at ten times the length.
"""

import argparse
import ctypes
import functools
import gc
import os
import resource
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.long_run_steps import Work, make_models, steps
from benchmarks.long_run_texts import CLASSES, PROSE, SETTINGS, text_of
from tokenmill.cli.console import print_table
from udfs.records.isolation import ParserFailed, isolated

_MOST_GROWTH = 2
# Below this, what is measured is the processor's caches and the allocator.
_LEAST_SECONDS_PER_BYTE = 20e-9
_MOST_TRIES = 4
_SECONDS_PER_MB = 300


def _cpu_seconds() -> float:
    """While a time-out is set, Linux moves `time.process_time` only once in several milliseconds."""
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def _seconds_for(size: int) -> float:
    return max(_SECONDS_PER_MB * size / 1e6, 30)


@dataclass(frozen=True)
class Step:
    """Its cells run in a child process, so that one that never ends can be stopped."""

    name: str
    models: Path

    @functools.cache  # noqa: B019 (the child keeps it for the next cell)
    def work(self) -> Work:
        work = steps(self.models)[self.name]()
        work(PROSE)
        gc.freeze()
        return work

    def __call__(self) -> None:
        self.work()

    def cost(self, text: str) -> float:
        """In CPU-seconds for each byte."""
        started = _cpu_seconds()
        self.work()(text)
        return (_cpu_seconds() - started) / len(text.encode())

    def growth(self, unit: str, setting: str, size: int) -> tuple[float, float]:
        """The least of several tries counts, since noise only adds. Gives the growth, and the longer text's cost."""
        short, long = text_of(unit, setting, size // 10), text_of(unit, setting, size)
        before, after = self.cost(short), float("inf")
        for _ in range(_MOST_TRIES):
            before, after = min(before, self.cost(short)), min(after, self.cost(long))
            growth = after / max(before, _LEAST_SECONDS_PER_BYTE)
            if growth <= _MOST_GROWTH:
                break
        return growth, after

    def memory(self, unit: str, size: int) -> float:
        """The most bytes that it takes at once, for each byte of text."""
        text, status = text_of(unit, "bare", size), Path("/proc/self/status")
        ctypes.CDLL(None).malloc_trim(0)  # or the step could reuse, unseen, what an earlier one freed
        Path("/proc/self/clear_refs").write_text("5")  # sets the peak back to what is now in use
        before = status.read_text()
        self.work()(text)
        low, high = (int(lines.partition("VmHWM:")[2].split()[0]) for lines in (before, status.read_text()))
        return 1024 * (high - low) / size


def weigh(step: Step, units: list[str], size: int) -> dict[str, object]:
    row: dict[str, object] = {"step": step.name}
    for unit in units:
        try:
            row[ascii(unit)] = round(isolated(step.memory, unit, size, seconds=_seconds_for(size), prepare=step))
        except (ParserFailed, ValueError) as error:
            row[ascii(unit)] = str(error)
    return row


def measure(step: Step, units: list[str], size: int) -> dict[str, object]:
    cells: dict[str, tuple[float, float]] = {}
    failures, seconds = 0, _seconds_for(size)
    for unit in units:
        for setting in SETTINGS:
            cell, fault = f"{unit!a} {setting}", None
            try:
                growth, cost = cells[cell] = isolated(step.growth, unit, setting, size, seconds=seconds, prepare=step)
                if growth > _MOST_GROWTH:
                    fault = f"{growth:.1f} times the cost for each byte, {cost * size:.3f} seconds"
            except (ParserFailed, ValueError) as error:
                fault = str(error)
            if fault:
                failures += 1
                print(f"FAILED {step.name}, {cell}: {fault}", flush=True)
    print(f"{step.name}: {failures} of {len(units) * len(SETTINGS)} cells failed", flush=True)
    growths, costs = zip(*cells.values() or [(0, 0)], strict=True)
    slowest = max(cells, key=lambda cell: cells[cell][1], default="")
    row = {"step": step.name, "failed": failures, "most growth": round(max(growths), 1), "slowest": slowest}
    return row | {"its seconds per MB": round(max(costs) * 1e6, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="the start of a step's name; all by default")
    parser.add_argument("--size", type=int, default=300_000, help="the longer text's bytes")
    parser.add_argument("--run", action="append", help="what to repeat; by default, each class of character")
    parser.add_argument("--memory", action="store_true", help="measure peak memory instead; needs Linux")
    args = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    units = args.run or list(dict.fromkeys(unit for units in CLASSES.values() for unit in units))
    with tempfile.TemporaryDirectory() as scratch:
        names = [name for name in steps(Path(scratch)) if name.startswith(tuple(args.steps or [""]))]
        if not names:
            parser.error(f"the steps are {', '.join(steps(Path(scratch)))}")
        make_models(Path(scratch))
        rows = [(weigh if args.memory else measure)(Step(name, Path(scratch)), units, args.size) for name in names]
    title = "Bytes of memory for each byte" if args.memory else f"{len(units)} runs"
    print_table(f"{title}, in texts of up to {args.size:,} bytes", rows)
    sys.exit(any(row.get("failed") for row in rows))


if __name__ == "__main__":
    # The child finds `Step` by its module's name.
    from benchmarks import long_runs

    long_runs.main()
