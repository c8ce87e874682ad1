"""The rate limit and the token budget that all of a stage's requests share."""

import threading
import time


class Stopped(Exception):
    """The stage is ending, so nothing more is sent."""


class Pace:
    """Spaces requests evenly, and holds all of them back while a server has asked for a pause."""

    def __init__(self, per_minute: float | None, stopping: threading.Event) -> None:
        self._interval = 60 / per_minute if per_minute else 0
        self._stopping = stopping
        self._queue, self._lock = threading.Lock(), threading.Lock()
        self._next = 0.0

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    def wait_for_turn(self) -> None:
        with self._queue:
            while not self._stopping.wait(max(0, self._next - time.monotonic())):
                if time.monotonic() >= self._next:
                    return self.pause(self._interval)
        raise Stopped


class Budget:
    """A request sets aside the most that it can cost, and gives back what it did not use."""

    def __init__(self, limit: int | None, spent: int) -> None:
        self.spent = spent
        self._limit = limit
        self._reserved = 0
        self._settled = threading.Condition()

    def reserve(self, tokens: int) -> bool:
        with self._settled:
            while self._limit and self.spent + self._reserved + tokens > self._limit:
                if self.spent + tokens > self._limit:
                    return False
                self._settled.wait()
            self._reserved += tokens
            return True

    def settle(self, reserved: int, used: int) -> None:
        with self._settled:
            self._reserved -= reserved
            self.spent += used
            self._settled.notify_all()
