"""Writing a table a few shards to a commit, so that a rerun does only what is missing."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.runtime.stage import Stage
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.commits import delete_shards, own_snapshot, replace_rows, replace_table
from tokenmill.tables.snapshots import Snapshot

log = logging.getLogger(__name__)

_SHARDS_PER_CORE = 4
_BYTES_PER_CORE = 10**9


@dataclass(frozen=True)
class Wanted:
    """A shard as it should be."""

    stamp: str
    size: int  # of its input, in bytes
    rows: int | None = None


def missing_shards(snapshot: Snapshot | None, fingerprint: str, wanted: dict[int, Wanted]) -> list[int]:
    present = snapshot.shards if snapshot and snapshot.fingerprint == fingerprint else {}
    return [
        number
        for number, shard in wanted.items()
        if number not in present
        or present[number].stamp != shard.stamp
        or shard.rows not in (None, present[number].rows)
    ]


def _batches(stage: Stage[Any], missing: list[int], wanted: dict[int, Wanted]) -> Iterator[list[int]]:
    """A commit costs seconds and a crash loses one, so each takes enough to keep every core busy, and no more."""
    batch: list[int] = []
    size = 0
    for number in missing:
        if limit := stage.recipe.written.shards_per_commit:
            is_full = len(batch) == limit
        else:
            cores = stage.recipe.engine.cores
            is_full = len(batch) >= _SHARDS_PER_CORE * cores or size + wanted[number].size > _BYTES_PER_CORE * cores
        if batch and is_full:
            yield batch
            batch, size = [], 0
        batch.append(number)
        size += wanted[number].size
    if batch:
        yield batch


def sync_shards(
    stage: Stage[Any],
    table: Location,
    fingerprint: str,
    wanted: dict[int, Wanted],
    build: Callable[[list[int]], DataFrame],
    source: Snapshot | None = None,
) -> Snapshot:
    """Make the table hold just the wanted shards, calling `build` for those it lacks. That may read `source`."""
    before = own_snapshot(table)
    is_fresh = before is None or before.fingerprint != fingerprint
    missing = missing_shards(before, fingerprint, wanted)
    if table == stage.output:
        missing = sorted({*missing, *stage.refill})
    if source:
        source.require_text(missing)
    if before and not is_fresh and (unwanted := [number for number in before.shards if number not in wanted]):
        delete_shards(stage.spark, table, unwanted)
    done = 0
    for batch in _batches(stage, missing, wanted):
        stamps = F.create_map(*(F.lit(part) for number in batch for part in (number, wanted[number].stamp)))
        rows = build(batch).withColumn("stamp", stamps[F.col("shard")])
        stage.confirm_hold()
        if is_fresh and not done:
            partitions: list[str] = [name for name in ("kept", "shard") if name in rows.columns]
            replace_table(rows, table, fingerprint, partitions, stage.code_checksum)
        else:
            replace_rows(rows, table, f"shard IN ({','.join(map(str, batch))})")
        done += len(batch)
        what = "shards" if table == stage.output else "shards of keys"
        log.info("%s: wrote %d of %d %s", stage.name, done, len(missing), what)
    after = Snapshot.of(table)
    assert after is not None
    return after


def shards_after(source: Snapshot, fingerprint: str, decisions: dict[int, str] | None = None) -> dict[int, Wanted]:
    """The shards of a table made from `source`: one row for each that it kept."""
    return {
        number: Wanted(
            stamp=digest(fingerprint, shard.stamp, shard.kept_rows, (decisions or {}).get(number)),
            size=source.sizes[number],
            rows=None if source.is_foreign else shard.kept_rows,
        )
        for number, shard in source.live_shards.items()
    }


def require_every_row(written: Snapshot, wanted: dict[int, Wanted]) -> None:
    for number, shard in wanted.items():
        rows = written.shards[number].rows if number in written.shards else 0
        if shard.rows not in (None, rows):
            raise RuntimeError(
                f"Shard {number} had {shard.rows:,} documents, and the job gave {rows:,} rows for it. "
                "A job returns every row once, and sets `drop_reason` on those it rejects."
            )
