"""Writing Delta tables, a few shards to a commit, so that a rerun does only what is missing."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill.errors import UserError
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import FORMAT_VERSION, Receipt
from tokenmill.tables.snapshots import COMPLETE, FINGERPRINT, FORMAT, Snapshot, side_file

if TYPE_CHECKING:
    from tokenmill.runtime.stage import Stage

log = logging.getLogger(__name__)

_SHARDS_PER_CORE = 4
_BYTES_PER_CORE = 10**9
_RETENTION = "interval 30 days"
# Statistics on other columns would copy the start of some documents into the log.
_STATISTICS = ("stamp", "source")


@dataclass(frozen=True)
class Wanted:
    """A shard as it should be."""

    stamp: str
    size: int  # of its input, in bytes
    rows: int | None = None


def _identifier(table: Location) -> str:
    return f"delta.`{table.for_spark.replace('`', '``')}`"


def own_snapshot(table: Location) -> Snapshot | None:
    """The table that a stage is about to write, unless it is somebody else's."""
    snapshot = Snapshot.of(table)
    if snapshot and snapshot.is_foreign:
        raise UserError(f"{table} is a Delta table that Tokenmill did not write, so it will not replace it.")
    return snapshot


def replace_table(rows: DataFrame, table: Location, fingerprint: str, partitions: list[str]) -> None:
    """Replace rows, schema and properties in one commit. The old rows stay within reach of time travel."""
    properties = {
        FORMAT: str(FORMAT_VERSION),
        FINGERPRINT: fingerprint,
        "delta.dataSkippingStatsColumns": ",".join(name for name in _STATISTICS if name in rows.columns),
        "delta.logRetentionDuration": _RETENTION,
        "delta.deletedFileRetentionDuration": _RETENTION,
    }
    writer = rows.writeTo(_identifier(table)).using("delta")
    for key, value in properties.items():
        writer = writer.tableProperty(key, value)
    if partitions:
        writer = writer.partitionedBy(*map(F.col, partitions))
    writer.createOrReplace()


def replace_rows(rows: DataFrame, table: Location, where: str) -> None:
    """Dynamic partition overwrite would leave the old `kept=true` files of a shard that now keeps nothing."""
    rows.write.format("delta").option("replaceWhere", where).mode("overwrite").save(table.for_spark)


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
        stage.spark.sql(f"DELETE FROM {_identifier(table)} WHERE shard IN ({','.join(map(str, unwanted))})")
    done = 0
    for batch in _batches(stage, missing, wanted):
        stamps = F.create_map(*(F.lit(part) for number in batch for part in (number, wanted[number].stamp)))
        rows = build(batch).withColumn("stamp", stamps[F.col("shard")])
        stage.confirm_hold()
        if is_fresh and not done:
            replace_table(rows, table, fingerprint, [name for name in ("kept", "shard") if name in rows.columns])
        else:
            replace_rows(rows, table, f"shard IN ({','.join(map(str, batch))})")
        done += len(batch)
        what = "shards" if table == stage.output else "shards of keys"
        log.info("%s: wrote %d of %d %s", stage.name, done, len(missing), what)
    after = Snapshot.of(table)
    assert after is not None
    return after


def attach(table: Location, files: dict[str, bytes]) -> dict[str, str]:
    """Store small files beside a table, and return their checksums by name."""
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, content in files.items():
        if not (target := side_file(table, "files", checksums[name])).exists():
            target.write_bytes(content)
    return checksums


def seal(stage: Stage[Any], receipt: Receipt) -> Receipt:
    """Mark the stage's table as finished. The property is the commit; the receipt only has to be there first."""
    side_file(stage.output, "receipts", f"{receipt.made_from}.json").write_json(receipt.model_dump())
    stage.spark.sql(f"ALTER TABLE {_identifier(stage.output)} SET TBLPROPERTIES ('{COMPLETE}' = '{receipt.made_from}')")
    return receipt
