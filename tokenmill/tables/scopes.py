"""Hashes of the documents that a model is trained on, kept by shard so that only new shards are read for them."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from tokenmill.recipe.settings import ScopedSettings, scope_values
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.documents import column_named, hash_sum, in_scope, kept_documents
from tokenmill.tables.receipts import FORMAT_VERSION
from tokenmill.tables.snapshots import Snapshot

_FILE = "documents.json"


def last_state_seen(keys: Location) -> str | None:
    """The state of its input at which the model with this folder of keys was last found to be up to date."""
    return (keys / _FILE).read_json()["input_state"] if (keys / _FILE).exists() else None


@dataclass
class ScopeHashes:
    folder: Location
    table: Snapshot
    scope: ScopedSettings
    columns: list[str] | None  # None for all

    def __post_init__(self) -> None:
        file, what = self.folder / _FILE, (scope_values(self.scope), self.columns)
        self._stored = file.read_json() if file.exists() else {"shards": {}}
        self._sums: dict[str, int] = dict(self._stored["shards"])
        self._keys = {
            number: digest(self.table.shards[number].stamp, self.table.shards[number].kept_rows, what)
            for number in self.table.shards_with(self.scope.sources)
        }

    def _unread(self) -> list[int]:
        return [number for number, key in self._keys.items() if key not in self._sums]

    @property
    def total(self) -> int | None:
        """It depends on no shard's number or stamp. None if some shard has to be read first."""
        return None if self._unread() else sum(self._sums[key] for key in self._keys.values())

    def read(self, spark: SparkSession) -> None:
        if not (shards := self._unread()):
            return
        documents = in_scope(kept_documents(spark, self.table, shards), self.scope)
        names = [name for name in self.columns or documents.columns if name not in ("shard", "stamp", "text")]
        # As JSON, since a hash of the columns themselves cannot tell which was null.
        sums = documents.groupBy("shard").agg(hash_sum("text", F.to_json(F.struct(*map(column_named, names)))))
        found = {shard: int(total) for shard, total in sums.collect()}
        self._sums |= {self._keys[number]: found.get(number, 0) for number in shards}

    def store(self) -> None:
        """Say that the model is up to date with the table."""
        sums = {key: self._sums[key] for key in self._keys.values() if key in self._sums}
        content = {"format_version": FORMAT_VERSION, "input_state": self.table.state, "shards": sums}
        if content != self._stored:
            (self.folder / _FILE).write_json(content)
