import importlib
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from udfs.records.isolation import ParserFailed, isolated

PARSERS = """
import os, time

def spin(seconds=1e9):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def compile_slowly():
    spin(0.3)

def chatter(text):
    print("noise")
    os.write(1, b"more noise")
    return text

def fail():
    class Unpicklable(Exception):
        pass
    raise Unpicklable("bad page")

def need_library():
    import a_library_that_is_not_installed

def die():
    os._exit(3)
"""


@pytest.fixture
def parsers(tmp_path, monkeypatch):
    (tmp_path / "stub_parsers.py").write_text(PARSERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("stub_parsers")
    del sys.modules["stub_parsers"]


def test_one_child_serves_call_after_call():
    assert isolated(os.getpid, seconds=5) == isolated(os.getpid, seconds=5) != os.getpid()


def test_large_values_and_printing_do_not_disturb_the_replies(parsers):
    assert isolated(parsers.chatter, "页" * 10**6, seconds=5) == "页" * 10**6


def test_threads_get_their_own_replies():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: isolated(str, number, seconds=5), range(99))) == list(map(str, range(99)))


@pytest.mark.parametrize(
    ("function", "argument", "reason", "message"),
    [
        (os._exit, 3, "parser_crash", "ended with status 3"),
        (signal.raise_signal, signal.SIGSEGV, "parser_crash", "ended with status -11"),
        (sum, range(10**15), "parser_timeout", "more than 0.05 seconds"),
        (time.sleep, 1000, "parser_timeout", "more than 0.05 seconds"),
    ],
)
def test_a_crash_or_a_hang_costs_one_call(function, argument, reason, message):
    with pytest.raises(ParserFailed, match=message) as failure:
        isolated(function, argument, seconds=0.05)
    assert failure.value.reason == reason
    assert isolated(abs, -1, seconds=5) == 1


def test_an_exception_comes_back_as_a_value_error(parsers):
    with pytest.raises(ValueError, match=r"^Unpicklable: bad page$"):
        isolated(parsers.fail, seconds=5)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_is_limited():
    with pytest.raises(ValueError, match="ran out of memory"):
        isolated(bytearray, 5 * 2**30, seconds=5)


def test_preparing_is_off_the_clock(parsers):
    assert isolated(abs, -1, seconds=0.1, prepare=parsers.compile_slowly) == 1


def test_a_broken_installation_is_not_the_records_fault(parsers, tmp_path):
    with pytest.raises(ImportError, match="a_library_that_is_not_installed"):
        isolated(parsers.need_library, seconds=5)
    with pytest.raises(ImportError, match="bad page"):
        isolated(abs, 1, seconds=5, prepare=parsers.fail)
    with pytest.raises(ImportError, match="status 3"):
        isolated(abs, 1, seconds=5, prepare=parsers.die)
    (tmp_path / "stub_parsers.py").unlink()
    with pytest.raises(ImportError, match="stub_parsers"):
        isolated(parsers.spin, seconds=5)
