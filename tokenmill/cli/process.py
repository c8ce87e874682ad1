"""What a command owes its terminal: any encoding, a pipe that closes, and Ctrl-C at any moment.

It is in force before anything slow is imported, so it imports only the standard library.
"""

import contextlib
import io
import locale
import logging
import os
import select
import signal
import socketserver
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

INTERRUPTED = "tokenmill: interrupted. A rerun goes on from the last commit."
# For a JVM to remove its temporary files, and to give back its executors.
_GRACE_SECONDS = 10
_SHOW_CURSOR = b"\x1b[?25h"


def _name_files_in_utf8() -> None:
    """Arrow and Delta spell paths in UTF-8, but Python and the JVM follow the locale that they were started in."""
    if locale.getencoding().lower().replace("-", "") != "utf8":
        os.environ["LC_ALL"] = "C.UTF-8"
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.environ.setdefault("PYTHONIOENCODING", sys.stdout.encoding)
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _parents() -> dict[int, int]:
    """Of every process that runs. Where there is no /proc, a JVM ends by itself when it finds its driver gone."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            state, parent, *_ = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if state != b"Z":
                found[int(folder.name)] = int(parent)
    return found


def _signal_descendants(number: int, known: set[int]) -> set[int]:
    """PySpark makes its JVM deaf to Ctrl-C, and says which process that is only once it has started.

    `known` are those found before, which may have lost their parent since.
    """
    parents = _parents()
    family = known.intersection(parents) | {os.getpid()}
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    family.remove(os.getpid())
    for process in family:
        with contextlib.suppress(OSError):
            os.kill(process, number)
    return family


class _Interrupts:
    """The first Ctrl-C stops Spark, while KeyboardInterrupt unwinds the command. A second ends everything at once.

    Signals are read from Python's wake-up pipe, since PySpark replaces the handler and py4j may replace the exception.
    """

    def __init__(self) -> None:
        self.count = 0
        self._stopping: set[int] = set()
        self._main_thread = threading.get_ident()
        self._ending = threading.Lock()
        # While the JVM starts, descriptor 2 is its log.
        self._terminal = os.dup(2)
        reading, self._writing = os.pipe()
        os.set_blocking(self._writing, False)
        signal.set_wakeup_fd(self._writing)
        signal.signal(signal.SIGURG, lambda *_: None)
        sys.unraisablehook = self._unraisable
        self._watcher = threading.Thread(target=self._watch, args=(reading,), daemon=True)
        self._watcher.start()

    def _watch(self, reading: int) -> None:
        while number := os.read(reading, 1):
            if number[0] == signal.SIGINT:
                self.count += 1
                if self.count > 1:
                    self.end(grace=0)
                self._stopping = _signal_descendants(signal.SIGTERM, set())
                # A signal that comes just before a blocking call is not handled until another interrupts that call.
                time.sleep(0.1)
                signal.pthread_kill(self._main_thread, signal.SIGURG)

    def _unraisable(self, unraisable: Any) -> None:
        """Python cannot raise from a finalizer, of which py4j has many."""
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            self.end()
        elif not self.count:
            sys.__unraisablehook__(unraisable)

    def came(self) -> bool:
        """Stops watching."""
        signal.set_wakeup_fd(-1)
        os.close(self._writing)
        self._watcher.join()
        return self.count > 0

    def end(self, grace: float = _GRACE_SECONDS) -> NoReturn:
        try:
            with self._ending, contextlib.suppress(OSError):
                if os.isatty(1):
                    os.write(1, _SHOW_CURSOR + b"\n")
                os.write(self._terminal, f"{INTERRUPTED}\n".encode())
                deadline = time.monotonic() + grace
                self._stopping = _signal_descendants(signal.SIGTERM, self._stopping)
                while self._stopping.intersection(_parents()) and time.monotonic() < deadline:
                    time.sleep(0.05)
                self._leave()
        finally:
            self._leave()

    def _leave(self) -> NoReturn:
        """Python's own exit would wait for threads that talk to the JVM or to a server."""
        try:
            _signal_descendants(signal.SIGKILL, self._stopping)
        finally:
            os._exit(1)


def _hush_lost_connections() -> None:
    """When a JVM ends, py4j logs a traceback for each call, and PySpark's server of accumulators prints one."""
    logging.getLogger().addFilter(lambda record: Path(record.pathname).parent.name != "py4j")
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    report = socketserver.BaseServer.handle_error

    def handle_error(*arguments: Any) -> None:
        if not isinstance(sys.exception(), EOFError | ConnectionError):
            report(*arguments)

    socketserver.BaseServer.handle_error = handle_error  # type: ignore[method-assign, assignment]


def _reader_has_left() -> bool:
    watched = select.poll()
    watched.register(1, 0)
    return bool(watched.poll(0))


@contextlib.contextmanager
def as_a_command() -> Iterator[None]:
    """For code that has the whole process to itself."""
    interrupts = _Interrupts()
    try:
        try:
            _name_files_in_utf8()
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            _hush_lost_connections()
            yield
        finally:
            try:
                print(end="", flush=True)
            finally:
                signal.signal(signal.SIGINT, lambda *_: None)
                if interrupts.came():
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                    interrupts.end()
                signal.signal(signal.SIGINT, signal.SIG_DFL)
    except KeyboardInterrupt:
        interrupts.end()
    except BrokenPipeError:
        if not _reader_has_left():
            raise
        # Or Python would try to write the rest as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
