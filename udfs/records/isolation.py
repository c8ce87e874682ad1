"""Calling a parser in a child process, so that one that hangs or crashes costs a single record."""

import atexit
import contextlib
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_MEMORY_BYTES = 4 * 2**30
# The limit is on CPU time, so that a busy machine drops nothing. The clock only catches a parser that blocks.
_CLOCK_FACTOR = 10
_TIMEOUTS = (signal.SIGPROF, signal.SIGALRM)
# Sent when the child has imported what a call needs. A death before that is not the record's fault.
_READY = b"."


class ParserFailed(Exception):
    """`reason` is `parser_timeout` or `parser_crash`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class _Child:
    def __init__(self) -> None:
        self.made_for = (os.getpid(), list(sys.path))
        # BLAS reserves memory for a thread on every core, which would count toward the limit.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", __name__]
        # In a group of its own, a terminal's Ctrl-C does not reach it. It ends when its input does.
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, process_group=0
        )

    def is_usable(self) -> bool:
        return self.made_for == (os.getpid(), sys.path) and self.process.poll() is None

    def stop(self) -> None:
        if self.made_for[0] == os.getpid():  # a fork must leave its parent's child alone
            self.process.kill()
            with contextlib.suppress(BrokenPipeError), self.process:
                pass

    def call(self, request: bytes, seconds: float) -> tuple[Any, Exception | None]:
        assert self.process.stdin is not None and self.process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
        if self.process.stdout.read(1) != _READY:
            raise ImportError(f"The parser's process could not start: it ended with status {self.process.wait()}.")
        try:
            return pickle.load(self.process.stdout)  # type: ignore[no-any-return]
        except (EOFError, pickle.UnpicklingError):
            if -(status := self.process.wait()) in _TIMEOUTS:
                raise ParserFailed("parser_timeout", f"the parser took more than {seconds:g} seconds") from None
            raise ParserFailed("parser_crash", f"the parser's process ended with status {status}") from None


_child: _Child | None = None
_lock = threading.Lock()


@atexit.register
def _stop_child() -> None:
    global _child
    if _child is not None:
        _child.stop()
    _child = None


def isolated(
    function: Callable[..., T], *arguments: Any, seconds: float, prepare: Callable[[], object] | None = None
) -> T:
    """Call a module's function in a child that serves call after call. What it raises is a ValueError here.

    `prepare` runs once in each child, off the clock: the place for compiling. Its failure, and a missing library,
    say nothing about the record, and are an ImportError.
    """
    global _child
    request = pickle.dumps((function, arguments, seconds, prepare))
    with _lock:
        if _child is None or not _child.is_usable():
            _stop_child()
            _child = _Child()
        try:
            result, error = _child.call(request, seconds)
        except BaseException:  # after an interrupt, the next call would get this one's reply
            _stop_child()
            raise
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def _set_timers(seconds: float) -> None:
    """Neither signal has a handler, so each ends the process even in the middle of native code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _CLOCK_FACTOR)


def _reply(function: Callable[..., object], arguments: tuple[object, ...], seconds: float) -> bytes:
    _set_timers(seconds)
    try:
        return pickle.dumps((function(*arguments), None))
    except ImportError as error:
        return pickle.dumps((None, ImportError(str(error))))
    except MemoryError:  # its message would say how much happened to be left
        return pickle.dumps((None, ValueError("MemoryError: the parser ran out of memory")))
    except Exception as error:  # not every library's errors survive pickling
        return pickle.dumps((None, ValueError(f"{type(error).__name__}: {error}")))
    finally:
        _set_timers(0)


def _serve() -> None:
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints must not land among the replies
    for timeout in _TIMEOUTS:
        signal.signal(timeout, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    prepared = {None}
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            function, arguments, seconds, prepare = pickle.loads(request)
            if prepare not in prepared:
                prepare()
                prepared.add(prepare)
        except Exception as error:
            replies.write(_READY + pickle.dumps((None, ImportError(f"The parser could not be loaded: {error!r}"))))
        else:
            os.write(replies.fileno(), _READY)
            replies.write(_reply(function, arguments, seconds))
        replies.flush()


if __name__ == "__main__":
    _serve()
