"""The locks that one run has: those of the stages that it reads, until it ends, and that of the one it writes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from tokenmill.storage.location import Location
from tokenmill.storage.locks import locked


class Holds(contextlib.AbstractContextManager["Holds"]):
    """A stage goes by its scratch folder, and by its name in messages."""

    def __init__(self, on_loss: Callable[[], object] = lambda: None) -> None:
        self._on_loss = on_loss
        self._reading: dict[Location, tuple[contextlib.ExitStack, Callable[[], None]]] = {}

    def __exit__(self, *error: object) -> None:
        with contextlib.ExitStack() as all_locks:
            while self._reading:
                all_locks.push(self._reading.popitem()[1][0])

    def read(self, scratch: Location, stage: str) -> None:
        """Keep other runs from writing the stage. Where we may not leave a lock, reading is still allowed."""
        if scratch not in self._reading:
            lock = contextlib.ExitStack()
            with contextlib.suppress(OSError):
                self._reading[scratch] = lock, lock.enter_context(locked(scratch, stage, self._on_loss, shared=True))

    @contextlib.contextmanager
    def writing(self, scratch: Location, stage: str) -> Iterator[Callable[[], None]]:
        """Have the stage alone, and go on reading it afterwards. What is given out raises if any hold was lost."""
        if scratch in self._reading:
            self._reading.pop(scratch)[0].close()
        with locked(scratch, stage, self._on_loss) as confirm_own:

            def confirm() -> None:
                for confirm_one in [confirm_own, *(confirm for _, confirm in self._reading.values())]:
                    confirm_one()

            yield confirm
        self.read(scratch, stage)
