"""A version's folder while it is being written."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from tokenmill.exports.manifests import Entry
from tokenmill.storage.location import Location
from udfs.exporting.shard_files import ShardFiles

# A finished shard's entry waits here for the manifest, so that a rerun need not write the shard again.
_ENTRIES = "_entries"
_MOST_LICENSES = 1000


@dataclass(frozen=True)
class Folder:
    """Shards are numbered in training order. Those from `for_training` on are for validation."""

    location: Location
    for_training: int
    has_validation: bool

    def write_shard(self, number: int, write: Callable[[ShardFiles], dict[str, Any]]) -> None:
        # Readers that are given a folder search the folders in it too, so the two splits lie side by side.
        split = ("train/" if number < self.for_training else "validation/") if self.has_validation else ""
        with ShardFiles(lambda path: (self.location / path).create(), f"{split}shard-{number:05d}") as files:
            counts = write(files)
        (self.location / _ENTRIES / f"{number}.json").write_json(files.entry() | counts)

    def finished(self) -> dict[int, Location]:
        entries = (file for file, info in (self.location / _ENTRIES).children() if info.extension == "json")
        return dict(sorted((int(file.name.removesuffix(".json")), file) for file in entries))

    def collect(self) -> tuple[dict[int, Entry], dict[int, Entry]]:
        """The entries for training and those for validation, once every shard is written."""
        entries = {number: file.read_json() for number, file in self.finished().items()}
        (self.location / _ENTRIES).delete()
        training = {number: entry for number, entry in entries.items() if number < self.for_training}
        return training, {number: entry for number, entry in entries.items() if number not in training}

    def add_file(self, name: str, content: bytes, role: str = "") -> dict[str, str]:
        (self.location / name).write_bytes(content)
        return {f"{role}path": name, f"{role}sha256": hashlib.sha256(content).hexdigest()}


def by_license(rows: DataFrame, amount: Column) -> dict[str, int]:
    """The sums of `amount`, largest first. The rarest of very many licences are summed as `other`."""
    sums = rows.groupBy(F.coalesce("license", F.lit("unknown")).alias("name")).agg(F.sum(amount).alias("amount"))
    largest = dict(map(tuple, sums.orderBy(F.desc("amount"), "name").take(_MOST_LICENSES)))
    if len(largest) == _MOST_LICENSES and (rest := rows.agg(F.sum(amount)).collect()[0][0] - sum(largest.values())):
        largest["other"] = largest.get("other", 0) + rest
    return largest
