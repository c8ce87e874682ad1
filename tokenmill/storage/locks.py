"""One writer for each stage. A lock is freed when its holder ends, however that happens.

On disk it is the system's file lock. S3 and HDFS have none, so there it is a lease: each contender leaves a claim and
then looks for others, so two can never both see none. The holder renews its claim; one that stands still has lapsed.
"""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from tokenmill.errors import UserError
from tokenmill.storage.location import Location

log = logging.getLogger(__name__)

RENEW_SECONDS, LAPSE_SECONDS = 5.0, 60.0


def _busy(holder: str) -> UserError:
    return UserError(f"Another run is at work ({holder or 'it is just starting'}). Wait for it to end, or stop it.")


@contextlib.contextmanager
def _file_lock(path: Path, holder: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with path.open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.seek(0)
                raise _busy(file.read()) from None
            # The last holder may have removed the file since it was opened.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    file.truncate(0)
                    print(holder, end="", file=file, flush=True)
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


class Lease:
    def __init__(self, folder: Location, holder: str) -> None:
        self.folder, self.holder, self.claim = folder, holder, folder / uuid.uuid4().hex
        self.renewed, self.is_lost, self.renewing = time.monotonic(), False, threading.Lock()

    def _claims(self) -> dict[Location, float]:
        """With their times by the server's clock."""
        return {file: info.mtime_ns / 1e9 for file, info in self.folder.children() if not file.name.startswith(".")}

    def _write(self) -> None:
        began = time.monotonic()
        self.claim.write_bytes(self.holder.encode())
        self.renewed = began

    def take(self) -> None:
        first_seen: dict[Location, float] = {}
        while True:
            self._write()
            others = self._claims()
            now = others.pop(self.claim)
            for claim in [claim for claim, written in others.items() if now - written > LAPSE_SECONDS]:
                claim.delete()
                del others[claim]
            if not others:
                return
            self.claim.delete()
            for claim, written in others.items():
                with contextlib.suppress(FileNotFoundError):
                    if claim not in first_seen:
                        log.info("waiting to see whether %s still runs", claim.read_bytes().decode())
                    if first_seen.setdefault(claim, written) != written:
                        raise _busy(claim.read_bytes().decode())
            # Two that began together must not meet again.
            time.sleep(RENEW_SECONDS * random.SystemRandom().uniform(0.2, 0.8))
            self.claim = self.folder / uuid.uuid4().hex

    def renew(self) -> None:
        """A process may stall, or lose the network, for longer than a claim lasts. Another may then have taken over."""
        with self.renewing:
            last = self.renewed
            self.is_lost = self.is_lost or not self.claim.exists()
            if not self.is_lost:
                self._write()
                self.is_lost = time.monotonic() - last > LAPSE_SECONDS and len(self._claims()) > 1

    def confirm(self) -> None:
        if time.monotonic() - self.renewed > 2 * RENEW_SECONDS:
            self.renew()
        if self.is_lost:
            raise UserError("This run stalled, and another took the stage over. It writes no more.")


@contextlib.contextmanager
def _leased(folder: Location, holder: str, on_loss: Callable[[], object]) -> Iterator[Lease]:
    lease, ended = Lease(folder, holder), threading.Event()

    def keep() -> None:
        while not ended.wait(RENEW_SECONDS):
            # The next renewal tries again, and `confirm` raises what persists.
            with contextlib.suppress(OSError, RuntimeError):
                lease.renew()
            if lease.is_lost:
                on_loss()

    keeper = threading.Thread(target=keep, daemon=True)
    try:
        lease.take()
        keeper.start()
        yield lease
    finally:
        ended.set()
        if keeper.is_alive():
            keeper.join()
        lease.claim.delete()


@contextlib.contextmanager
def locked(scratch: Location, stage: str, on_loss: Callable[[], object] = lambda: None) -> Iterator[Callable[[], None]]:
    """Hold the stage that has this scratch folder. The function that is given out raises if the hold was lost."""
    place = scratch.parent / f".{scratch.name}.lock"
    holder = f"stage '{stage}', process {os.getpid()} on {socket.gethostname()}"
    if place.is_local:
        with _file_lock(Path(place.uri), holder):
            yield lambda: None
    else:
        with _leased(place, holder, on_loss) as lease:
            yield lease.confirm
