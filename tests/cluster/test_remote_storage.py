"""Files and locks on real servers."""

import concurrent.futures
import random
import subprocess
import sys
import threading
import time

import pytest

from tokenmill import UserError
from tokenmill.storage import locks
from tokenmill.storage.location import Location

pytestmark = pytest.mark.cluster


@pytest.fixture(params=["hadoop", "bucket"])
def folder(request, tmp_path):
    return Location(request.getfixturevalue(request.param)) / tmp_path.name


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 1.0)
    monkeypatch.setattr(locks, "LAPSE_SECONDS", 5.0)


def test_a_file_appears_whole_or_not_at_all(folder):
    file, content = folder / "a 文件 #1 100%.bin", random.Random(0).randbytes(3 * 10**6)
    with pytest.raises(ZeroDivisionError), file.create() as stream:
        stream.write(content)
        raise ZeroDivisionError
    assert not file.exists() and folder.children() == []
    file.write_bytes(b"old")
    file.write_bytes(content)
    with file.open() as stream:
        stream.seek(2 * 10**6)
        assert (stream.read(10), stream.size()) == (content[2 * 10**6 :][:10], len(content))
    assert [(child, info.size) for child, info in folder.children()] == [(file, len(content))]
    assert file.read_bytes() == content and not (file / "below").exists()
    folder.delete()
    assert not file.exists()


def test_no_two_hold_a_stage_at_once(folder, quick_leases):
    inside, start = threading.Semaphore(1), threading.Barrier(4)

    def contend(_):
        start.wait()
        try:
            with locks.locked(folder / "clean", "clean"):
                assert inside.acquire(blocking=False)
                time.sleep(4)
                inside.release()
                return "held"
        except UserError as error:
            return str(error)[:22]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(contend, range(4))) == {"held", "Another run is at work"}


def test_the_stage_of_a_killed_run_is_taken_over(folder, quick_leases):
    script = "import os, sys; from tokenmill.storage import location, locks\n"
    script += "with locks.locked(location.Location(sys.argv[1]), 'clean'): os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script, str(folder / "clean")]).returncode == 9
    [(claim, _)] = (folder / ".clean.lock").children()
    with locks.locked(folder / "clean", "clean") as confirm:
        confirm()
        assert not claim.exists()
