"""The commits that write a Delta table, and mark it as finished."""

from __future__ import annotations

import hashlib

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from tokenmill.errors import UserError
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import FORMAT_VERSION, Receipt
from tokenmill.tables.snapshots import CODE, COMPLETE, FINGERPRINT, FORMAT, Snapshot, side_file

_RETENTION = "interval 30 days"
# Statistics on other columns would copy the start of some documents into the log.
_STATISTICS = ("stamp", "source")


def _identifier(table: Location) -> str:
    return f"delta.`{table.for_spark.replace('`', '``')}`"


def own_snapshot(table: Location) -> Snapshot | None:
    """The table that a stage is about to write, unless it is somebody else's."""
    snapshot = Snapshot.of(table)
    if snapshot and snapshot.is_foreign:
        raise UserError(f"{table} is a Delta table that Tokenmill did not write, so it will not replace it.")
    return snapshot


def code_behind(table: Location, fingerprint: str) -> set[str | None]:
    """The checksum of the user's code that began the table, unless this fingerprint will replace its rows."""
    snapshot = own_snapshot(table)
    return {snapshot.properties.get(CODE)} if snapshot and snapshot.fingerprint == fingerprint else set()


def replace_table(
    rows: DataFrame, table: Location, fingerprint: str, partitions: list[str], code: str | None = None
) -> None:
    """Replace rows, schema and properties in one commit. The old rows stay within reach of time travel."""
    properties = {
        FORMAT: str(FORMAT_VERSION),
        FINGERPRINT: fingerprint,
        "delta.dataSkippingStatsColumns": ",".join(name for name in _STATISTICS if name in rows.columns),
        "delta.logRetentionDuration": _RETENTION,
        "delta.deletedFileRetentionDuration": _RETENTION,
    } | ({CODE: code} if code else {})
    writer = rows.writeTo(_identifier(table)).using("delta")
    for key, value in properties.items():
        writer = writer.tableProperty(key, value)
    if partitions:
        writer = writer.partitionedBy(*map(F.col, partitions))
    writer.createOrReplace()


def replace_rows(rows: DataFrame, table: Location, where: str) -> None:
    """Dynamic partition overwrite would leave the old `kept=true` files of a shard that now keeps nothing."""
    rows.write.format("delta").option("replaceWhere", where).mode("overwrite").save(table.for_spark)


def delete_shards(spark: SparkSession, table: Location, shards: list[int]) -> None:
    spark.sql(f"DELETE FROM {_identifier(table)} WHERE shard IN ({','.join(map(str, shards))})")


def attach(table: Location, files: dict[str, bytes]) -> dict[str, str]:
    """Store small files beside a table, and return their checksums by name."""
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, content in files.items():
        if not (target := side_file(table, "files", checksums[name])).exists():
            target.write_bytes(content)
    return checksums


def seal(spark: SparkSession, table: Location, receipt: Receipt) -> Receipt:
    """Mark the table as finished. The property is the commit; the receipt only has to be there first."""
    side_file(table, "receipts", f"{receipt.made_from}.json").write_json(receipt.model_dump())
    spark.sql(f"ALTER TABLE {_identifier(table)} SET TBLPROPERTIES ('{COMPLETE}' = '{receipt.made_from}')")
    return receipt
