"""The job that reads files. It packs them into shards, and moves a file to another only to be with its group."""

from __future__ import annotations

import functools
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import ByteSize, Field
from pyspark.sql import DataFrame

from tokenmill.recipe.settings import Size, TolerantSettings
from tokenmill.recipe.sources import Source
from tokenmill.runtime.jobs.table import TableJob
from tokenmill.runtime.shards import Wanted, missing_shards, sync_shards
from tokenmill.runtime.stage import Stage
from tokenmill.sources.sampling import sampled_files
from tokenmill.sources.walk import SourceFile
from tokenmill.storage.digests import digest
from tokenmill.tables.commits import own_snapshot
from tokenmill.tables.documents import concluded
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import side_file


class SourceSettings(TolerantSettings):
    operational = TolerantSettings.operational | {"shard_size"}

    shard_size: Size = Field(ByteSize(2 * 10**9), description="New files are packed into shards of up to this size.")
    sample: float | None = Field(
        None, gt=0, lt=1, description="Read about this share of each source, as `--sample` does."
    )

    def for_trial(self, share: float) -> dict[str, Any]:
        return {"sample": share * (self.sample or 1)}


R = TypeVar("R", bound=SourceSettings)


@dataclass(frozen=True)
class Survey:
    """What `tokenmill init` learns of a source from a few of its records."""

    keys: dict[str, Any]  # that its entry in a recipe needs
    documents: int
    is_web: bool
    summary: str
    notes: list[str]


def _unit(file: SourceFile) -> tuple[str, bool, str]:
    return file.source, file.group is None, file.name if file.group is None else file.group


def pack(files: list[SourceFile], packed: dict[int, list[list[str]]], shard_size: int) -> dict[int, list[SourceFile]]:
    """Leave the files of `packed` (source and name, by shard) where they are, and give the others new shards."""
    places = {(source, name): number for number, names in packed.items() for source, name in names}
    units: dict[tuple[str, bool, str], list[SourceFile]] = defaultdict(list)
    for file in files:
        units[_unit(file)].append(file)
    shards: dict[int, list[SourceFile]] = defaultdict(list)
    number, size, source = max(packed, default=-1), 0, None
    for unit in units.values():
        if known := [places[file.source, file.name] for file in unit if (file.source, file.name) in places]:
            shards[min(known)] += unit
            continue
        unit_size = sum(file.size for file in unit)
        if unit[0].source != source or size + unit_size > shard_size:
            number, size, source = number + 1, 0, unit[0].source
        shards[number] += unit
        size += unit_size
    return dict(sorted(shards.items()))


def _state(file: SourceFile) -> tuple[object, ...]:
    in_group = () if file.group is None else (file.group, file.path, file.is_link)
    return file.source, file.name, file.size, file.modified, *in_group, *filter(None, [file.table, file.share])


def _describe(stage: Stage[Any], files: list[SourceFile]) -> str:
    """All that decides the rows of these files. Where they are mounted does not."""
    names = sorted({file.source for file in files})
    sources = [stage.recipe.sources[name].model_dump(exclude={"path", "base"}, exclude_defaults=True) for name in names]
    return digest(sources, sorted(map(_state, files)))


@functools.lru_cache(maxsize=1)
def grouped_files(stage: Stage[Any]) -> list[SourceFile]:
    if isinstance(stage.job, SourceJob) and stage.job.group:
        stage.job.group(stage.recipe.files, stage)
    share = stage.settings.sample
    return sampled_files(stage.recipe.files, share, stage.seed) if share else stage.recipe.files


@dataclass(frozen=True)
class SourceJob(TableJob[R]):
    """`read` gives at least one row for every file, with `input_bytes`. A damaged record has an `error`."""

    read: Callable[[dict[int, list[SourceFile]], Stage[R]], DataFrame]
    survey: Callable[[Source, list[SourceFile]], Survey] = field(kw_only=True)
    # The first records of one source, at most so many and about so many bytes of text, read in this process.
    first_rows: Callable[[list[SourceFile], int, int, Stage[R]], pa.Table] = field(kw_only=True)
    # Sets `group` and `path` on the files whose rows depend on each other.
    group: Callable[[list[SourceFile], Stage[R]], None] | None = field(default=None, kw_only=True)

    reads = ()

    def outside_bytes(self, stage: Stage[R]) -> int:
        return round(sum(file.size for file in stage.recipe.files) * (stage.settings.sample or 1))

    def made_from(self, stage: Stage[R]) -> str:
        return digest(stage.fingerprint(), stage.settings_digest(), _describe(stage, grouped_files(stage)))

    def reason_to_run(self, stage: Stage[R]) -> str | None:
        reason = super().reason_to_run(stage)
        if reason and (snapshot := own_snapshot(stage.output)):
            shards, wanted = self._layout(stage)
            files = sum(len(shards[number]) for number in missing_shards(snapshot, stage.fingerprint(), wanted))
            return f"{reason}: {files:,} of {len(stage.recipe.files):,} files to read"
        return reason

    def run(self, stage: Stage[R]) -> Receipt:
        shards, wanted = self._layout(stage)

        def build(numbers: list[int]) -> DataFrame:
            for number in numbers:
                names = [(file.source, file.name) for file in shards[number]]
                side_file(stage.output, "shards", f"{wanted[number].stamp}.json").write_bytes(
                    json.dumps(names).encode()
                )
            return concluded(self.read({number: shards[number] for number in numbers}, stage))

        return self.finish(stage, sync_shards(stage, stage.output, stage.fingerprint(), wanted, build))

    def _layout(self, stage: Stage[R]) -> tuple[dict[int, list[SourceFile]], dict[int, Wanted]]:
        snapshot, fingerprint = own_snapshot(stage.output), stage.fingerprint()
        present = snapshot.shards if snapshot and snapshot.fingerprint == fingerprint else {}
        lists = {number: side_file(stage.output, "shards", f"{shard.stamp}.json") for number, shard in present.items()}
        packed: dict[int, Any] = {number: file.read_json() if file.exists() else [] for number, file in lists.items()}
        shards = pack(grouped_files(stage), packed, stage.settings.shard_size)
        wanted = {
            number: Wanted(digest(fingerprint, _describe(stage, files)), sum(file.size for file in files))
            for number, files in shards.items()
        }
        return shards, wanted

    def review(self, stage: Stage[R], table: DataFrame, receipt: Receipt) -> None:
        super().review(stage, table, receipt)
        kept = receipt.by_source("kept")
        for source in stage.recipe.sources:
            if kept and source not in kept:
                reasons = ", ".join(sorted({str(tally.rule) for tally in receipt.tallies if tally.source == source}))
                receipt.warnings.append(f"Source '{source}' gave no document ({reasons}).")
