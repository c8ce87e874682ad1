"""Putting into words why a stage runs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokenmill.storage.location import Location
from tokenmill.tables.receipts import Basis, Receipt
from tokenmill.tables.snapshots import Snapshot

_VALUE_CHARS, _NAMED = 80, 3


class Reason(str):
    """A reason whose `cause`, for later stages to quote, is not just its own words."""

    cause: str | None

    def __new__(cls, words: str, cause: str | None) -> Reason:
        reason = super().__new__(cls, words)
        reason.cause = cause
        return reason


def following(words: str, cause: str | None) -> Reason:
    """One that lies in an earlier stage. `cause` is the one at the start of the chain."""
    return Reason(f"{words} ({cause})" if cause else words, cause)


def cause_of(stage: str, reason: str) -> str | None:
    """What the stages after this one give as their reason."""
    return reason.cause if isinstance(reason, Reason) else f"{stage}: {reason}"


def joined(stage: str, reasons: Sequence[str]) -> Reason:
    """Later stages quote the first."""
    return Reason("; ".join(reasons), cause_of(stage, reasons[0]))


def some_of(names: Sequence[str], most: int = _NAMED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _spelt(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_CHARS else f"{text[:_VALUE_CHARS]}..."


def _change(key: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _change(f"{key}.{inner}", old.get(inner), new.get(inner))
    elif old != new:
        are_lists = isinstance(old, list) and isinstance(new, list)
        if not (are_lists and max(len(json.dumps(old)), len(json.dumps(new))) > _VALUE_CHARS):
            yield f"{key} went from {_spelt(old)} to {_spelt(new)}"
        elif len(old) == len(new):
            yield from list(_change(key, dict(enumerate(old)), dict(enumerate(new))))[:_NAMED]
        else:
            before, now = ({json.dumps(item): item for item in items} for items in (old, new))
            gained, lost = ([a[item] for item in a if item not in b] for a, b in ((now, before), (before, now)))
            parts = [f"{verb} {_spelt(items)}" for verb, items in (("gained", gained), ("lost", lost)) if items]
            yield f"{key} went from {len(old):,} to {len(new):,} entries" + "".join(f", {part}" for part in parts)


def changed_values(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Each of the old keys that has another value now, with both values."""
    return [words for key, value in old.items() for words in _change(key, value, new.get(key))]


def changed_basis(old: Basis, new: Basis) -> list[str]:
    files = [name for name, checksum in new.assets.items() if old.assets.get(name, checksum) != checksum]
    return [
        *_change("the job's version", old.version, new.version),
        *_change("the seed", old.seed, new.seed),
        *(f"the content of {name} changed" for name in files),
    ]


def changed_input(receipt: Receipt, output: Location, table: Snapshot) -> list[str]:
    if receipt.input_state == table.state:
        return []
    if (before := Location.of(receipt.input or "nothing", output)) != table.location:
        return [f"its input went from {before.name} to {table.location.name}"]
    if made := table.receipt:
        return [following(f"it follows {made.stage}", made.cause)]
    return [f"the table {table.location} changed"]
