"""Calling a parser in a child process, so that one that hangs or crashes costs a single record."""

import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_MEMORY_BYTES = 4 * 2**30
# The limit is on CPU time, so that a busy machine drops nothing. The clock only catches a parser that blocks.
_CLOCK_FACTOR = 10

_child: subprocess.Popen[bytes] | None = None


class ParserFailed(Exception):
    """`reason` is `parser_timeout` or `parser_crash`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def _running_child() -> subprocess.Popen[bytes]:
    global _child
    if _child is None or _child.poll() is not None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", __name__]
        _child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    return _child


def isolated(function: Callable[..., T], *arguments: Any, seconds: float) -> T:
    """Call a module's function in a child that serves call after call. What it raises is a ValueError here."""
    child = _running_child()
    assert child.stdin is not None and child.stdout is not None
    try:
        pickle.dump((function, arguments, seconds), child.stdin)
        child.stdin.flush()
        result, error = pickle.load(child.stdout)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        child.communicate()
        if -child.returncode in (signal.SIGPROF, signal.SIGALRM):
            raise ParserFailed("parser_timeout", f"the parser took more than {seconds:g} seconds") from None
        raise ParserFailed("parser_crash", f"the parser's process ended with status {child.returncode}") from None
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def _set_timers(seconds: float) -> None:
    """Neither signal has a handler, so each ends the process even in the middle of native code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _CLOCK_FACTOR)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints must not land among the replies
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    while sys.stdin.buffer.peek(1):
        function, arguments, seconds = pickle.load(sys.stdin.buffer)
        _set_timers(seconds)
        try:
            reply = pickle.dumps((function(*arguments), None))
        except ImportError as error:
            reply = pickle.dumps((None, error))
        except Exception as error:  # not every library's errors survive pickling
            reply = pickle.dumps((None, ValueError(f"{type(error).__name__}: {error}")))
        _set_timers(0)
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    _serve()
