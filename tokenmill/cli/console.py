"""What a person sees: progress while a run goes on, and its funnel afterwards."""

from __future__ import annotations

import contextlib
import logging
import sys
import time
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from py4j.protocol import Py4JError
from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from tokenmill.runtime.pipeline import Outcome
from tokenmill.spark.session import Engine
from tokenmill.tables.receipts import Receipt, tokens_kept
from tokenmill.tables.topics import survival

# In a pipe a row stays on one line, for the sake of `grep`, unless it is absurdly long.
_PIPED_WIDTH, _WIDEST_ROW = 200, 2000
_MOST_ROWS, _TOPICS_SHOWN = 20, 10
# The details of `mix` and `export` whose `tokens` add up to the stream.
_STREAM_TABLES = ("Mixture", "Export")


def _console(piped_width: int = _PIPED_WIDTH) -> Console:
    # Names and messages are users' text: brackets in them are not markup.
    width = None if sys.stdout.isatty() else piped_width
    return Console(markup=False, emoji=False, highlight=False, width=width)


def _printable(value: object) -> str:
    text = f"{value:,}" if isinstance(value, int | float) else "" if value is None else str(value)
    text = "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
    # Spelt out before a table's columns are measured.
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        is_number = any(isinstance(row[name], int | float) for row in rows)
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_printable, row.values()))
    console = _console(_WIDEST_ROW)
    console.print(f"\n{_printable(title)}", style="bold")
    console.print(table)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(_printable(line))


def print_document(heading: str, text: str, chars: int) -> None:
    console = _console()
    console.print(f"\n{_printable(heading)}", style="bold", soft_wrap=True)
    for line in text[:chars].split("\n"):
        console.print(f"  {_printable(line.expandtabs(4))}", soft_wrap=True)
    if len(text) > chars:
        console.print(f"  ... and {len(text) - chars:,} more characters", style="dim")


def megabytes(size: int) -> float:
    return round(size / 1e6, 1 if size >= 1e6 else 3)


def _tokens_out(receipt: Receipt, encoded: Receipt | None) -> dict[str, object]:
    if encoded is None:
        return {}
    if not receipt.tallies:
        rows = (row for title in _STREAM_TABLES for row in receipt.details.get(title, ()))
        return {"tokens out": sum(row.get("tokens") or 0 for row in rows) or None}
    tokens, is_counted = tokens_kept(receipt, encoded)
    return {"tokens out": tokens if is_counted else f"~{tokens:,}"}


def _funnel_row(outcome: Outcome, encoded: Receipt | None) -> dict[str, object]:
    receipt = outcome.receipt
    counts = {
        "docs in": receipt.total("documents", "kept", "dropped"),
        "docs out": receipt.total("documents", "kept"),
        "MB in": megabytes(receipt.total("bytes_in", "kept", "dropped")),
        "MB out": megabytes(receipt.total("bytes_out", "kept")),
    }
    return {
        "stage": receipt.stage,
        **(counts if receipt.tallies else dict.fromkeys(counts)),
        **_tokens_out(receipt, encoded),
        "top reasons": receipt.top_reasons(),
        "seconds": receipt.seconds if outcome.ran else "done",
    }


def _losses(receipts: list[Receipt]) -> list[dict[str, object]]:
    """For each source, the documents that each stage dropped."""
    dropped = {receipt.stage: receipt.by_source("dropped") for receipt in receipts}
    # A source that a later stage adds is counted where it first appears.
    first = ChainMap(*(dict(receipt.by_source("kept", "dropped")) for receipt in receipts))
    return [
        {"source": source, "docs in": count} | {stage: lost[source] for stage, lost in dropped.items() if lost.total()}
        for source, count in sorted(first.items(), key=lambda item: item[0] or "")
    ]


def print_funnel(outcomes: Iterable[Outcome]) -> None:
    outcomes = list(outcomes)
    counted = [outcome.receipt for outcome in outcomes if outcome.receipt.tallies]
    for receipt in (outcome.receipt for outcome in outcomes):
        changes = [{"rule": rule, "documents": count} for rule, count in receipt.by_rule("changed")]
        for title, rows in {"Text changed": changes, **receipt.details}.items():
            cut = f" (the first {_MOST_ROWS} of {len(rows):,} in the receipt)" if len(rows) > _MOST_ROWS else ""
            print_table(f"{receipt.stage}: {title}{cut}", rows[:_MOST_ROWS])
    if any(receipt.total("documents", "dropped") for receipt in counted):
        print_table("Documents dropped, by source", _losses(counted))
    print_table("Topics that lost most (`tokenmill topics` has all)", survival(counted)[:_TOPICS_SHOWN])
    encoded = next((receipt for receipt in counted if any(t.tokens and t.bytes_out for t in receipt.tallies)), None)
    print_table("Funnel", [_funnel_row(outcome, encoded) for outcome in outcomes])


class _Progress(logging.Handler):
    """Prints what the runtime logs, and on a terminal keeps Spark's count of tasks below it."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine = engine
        self.console = _console()
        self.started = time.monotonic()

    def _clock(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        return f"{minutes:3d}:{seconds:02d}"

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        message = f"{self._clock()}  {'warning: ' if is_warning else ''}{_printable(record.getMessage())}"
        self.console.print(message, style="yellow" if is_warning else None, soft_wrap=True)

    def __rich__(self) -> Text:
        if self.engine.session is None:
            return Text()
        try:
            tracker = self.engine.session.sparkContext.statusTracker()
            active = [info for number in tracker.getActiveStageIds() if (info := tracker.getStageInfo(number))]
        except (Py4JError, OSError):  # the JVM is gone, which the stage will report
            return Text()
        done, total = sum(info.numCompletedTasks for info in active), sum(info.numTasks for info in active)
        return Text(f"{self._clock()}  {f'{done} of {total} tasks' if total else 'working'}", style="dim")


@contextlib.contextmanager
def showing_progress(engine: Engine, live: bool = True) -> Iterator[None]:
    logger, progress = logging.getLogger("tokenmill"), _Progress(engine)
    logger.setLevel(logging.INFO)
    logger.addHandler(progress)
    ticking = Live(progress, console=progress.console, transient=True, refresh_per_second=1)
    try:
        with ticking if live and progress.console.is_terminal else contextlib.nullcontext():
            yield
    finally:
        logger.removeHandler(progress)
