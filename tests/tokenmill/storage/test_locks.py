"""Leases, here on disk. `make test-cluster` holds them on S3 and HDFS."""

import os
import time

import pytest

from tokenmill import UserError
from tokenmill.storage import locks
from tokenmill.storage.location import Location


def test_a_holder_that_stalled_and_was_replaced_writes_no_more(tmp_path):
    first, second = (locks.Lease(Location(str(tmp_path)), name) for name in ("first", "second"))
    first.take()
    os.utime(first.claim.uri, (0, time.time() - 2 * locks.LAPSE_SECONDS))
    first.renewed -= 2 * locks.LAPSE_SECONDS
    second.take()
    with pytest.raises(UserError, match="another took the stage over"):
        first.confirm()
    second.confirm()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["second"]


def test_a_holder_that_stalled_alone_goes_on(tmp_path):
    lease = locks.Lease(Location(str(tmp_path)), "only")
    lease.take()
    lease.renewed -= 2 * locks.LAPSE_SECONDS
    lease.confirm()
    assert not lease.is_lost


def test_a_claim_that_is_renewed_turns_others_away(tmp_path, monkeypatch):
    first, second = (locks.Lease(Location(str(tmp_path)), name) for name in ("first", "second"))
    first.take()
    monkeypatch.setattr(locks.time, "sleep", lambda _: first.renew())
    with pytest.raises(UserError, match=r"Another run is at work \(first\)"):
        second.take()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_readers_share_a_lease_and_turn_a_writer_away(tmp_path, monkeypatch):
    readers = [locks.Lease(Location(str(tmp_path)), "a reader", shared=True) for _ in range(2)]
    for reader in readers:
        reader.take()
    monkeypatch.setattr(locks.time, "sleep", lambda _: readers[1].renew())
    with pytest.raises(UserError, match=r"Another run is at work \(a reader\)"):
        locks.Lease(Location(str(tmp_path)), "a writer").take()
