"""One stage of a recipe: a job, its settings, and what the job's functions may ask of the run."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tokenmill.errors import UserError
from tokenmill.recipe.settings import Settings
from tokenmill.storage.assets import Asset, Fetched, assets_in, fetch, local_copy
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import Details, Receipt
from tokenmill.tables.snapshots import Snapshot

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from tokenmill.runtime.jobs.base import Job
    from tokenmill.runtime.recipes import Recipe

S = TypeVar("S", bound=Settings)


@dataclass(eq=False)
class Stage(Generic[S]):
    """What a job's functions are handed. It stays on the driver: a UDF takes the values it needs, not the stage.

    `name`, `settings`, `seed`, `spark`, `materialize` and `warn` are public API.
    """

    name: str
    job_name: str
    job: Job[S]
    settings: S
    recipe: Recipe
    input_table: Location | None
    output: Location
    keys_table: Location
    scratch: Location
    warnings: list[str] = field(default_factory=list)
    # Small tables for people, of what only the run itself can know.
    details: Details = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    fetched: dict[Asset, Fetched] = field(default_factory=dict)
    # Shards to write again, since a later stage needs the text that `gc` removed.
    refill: set[int] = field(default_factory=set)
    # Raises if another run has taken the stage over. It is called before each commit.
    confirm_hold: Callable[[], None] = lambda: None

    @property
    def seed(self) -> int:
        return self.recipe.seed

    @property
    def spark(self) -> SparkSession:
        return self.recipe.engine.spark

    def warn(self, message: str) -> None:
        """Tell the user, now and whenever this stage's result is shown."""
        self.warnings.append(message)

    def materialize(self, rows: DataFrame) -> DataFrame:
        """Compute `rows` once, into files that outlive a lost executor and are removed when the stage ends."""
        folder = self.scratch_folder().for_spark
        rows.write.parquet(folder)
        return self.spark.read.schema(rows.schema).parquet(folder)

    def scratch_folder(self) -> Location:
        return self.scratch / uuid.uuid4().hex

    @property
    def earlier(self) -> list[Stage[Any]]:
        return self.recipe.stages[: self.recipe.stages.index(self)]

    @property
    def producer(self) -> Stage[Any] | None:
        """The stage whose table this one reads."""
        return next((stage for stage in self.earlier if stage.output == self.input_table), None)

    @property
    def depends_on(self) -> list[Stage[Any]]:
        """The stages whose table or model this one reads."""
        sources = [self.producer, *map(self.trainer, assets_in(self.settings))]
        return list(dict.fromkeys(filter(None, sources)))

    def forget_input(self) -> None:
        """For when the table has been written since it was looked at."""
        vars(self).pop("input", None)

    @cached_property
    def input(self) -> Snapshot:
        """The table to read, which must be finished and hold something."""
        snapshot = Snapshot.of(self.input_table) if self.input_table else None
        if snapshot is None and not self.producer:
            raise UserError(f"{self.input_table} is not a Delta table.")
        if snapshot is None or not (snapshot.receipt or snapshot.is_foreign):
            maker = f"stage '{self.producer.name}'" if self.producer else "the stage that writes it"
            raise UserError(f"Its input, {self.input_table}, is unfinished. Run {maker} first.")
        if not snapshot.live_shards:
            receipt = snapshot.receipt
            cause = f"'{receipt.stage}' dropped every document ({receipt.top_reasons()})" if receipt else "it is empty"
            raise UserError(f"There is nothing to read in {self.input_table}: {cause}. No later stage was changed.")
        return snapshot

    def trainer(self, asset: Asset) -> Stage[Any] | None:
        """The earlier stage that makes this asset: the one it names, or else the last that runs the job it names."""
        trainers = [stage for stage in reversed(self.earlier) if stage.job.folder == "models"]
        named = [stage for stage in trainers if stage.name == asset.reference]
        return next(iter(named + [stage for stage in trainers if stage.job_name == asset.reference]), None)

    def fetch(self, asset: Asset) -> Fetched:
        """An asset's files, on the driver."""
        if asset not in self.fetched:
            if trainer := self.trainer(asset):
                if not (receipt := trainer.job.receipt(trainer)):
                    raise UserError(f"Its model, {trainer.output}, is unfinished. Run stage '{trainer.name}' first.")
                paths = {name: local_copy(trainer.output / name) for name in receipt.files}
                self.fetched[asset] = Fetched(paths, receipt.files)
            elif asset.reference == asset.trained_by:
                raise UserError(f"No {asset.trained_by} stage comes before it, and it names no model of its own.")
            else:
                self.fetched[asset] = fetch(asset, self.recipe.base)
        return self.fetched[asset]

    def ship(self, asset: Asset) -> Fetched:
        """An asset's files, in a form that a UDF can take along."""
        fetched = self.fetch(asset)
        fetched.ship(self.spark.sparkContext)
        return fetched

    def settings_digest(self, exclude: frozenset[str] = frozenset()) -> str:
        """The job and its settings. Defaults are left out, so that a release that adds a key redoes nothing."""
        used = [value for key, value in self.settings if key not in exclude]
        checksums = {asset: self.fetch(asset).checksum for asset in assets_in(used)}
        values = self.settings.model_dump(mode="json", exclude=set(exclude), exclude_defaults=True, context=checksums)
        return digest(self.job_name, self.job.version, values, sorted(checksums.values()))

    def fingerprint(self, exclude: frozenset[str] = frozenset()) -> str:
        """All that decides this stage's rows, apart from the documents themselves."""
        before = self.input.fingerprint if self.input_table else None
        context = self.job.context(self) if self.job.context else None
        return digest(self.settings_digest(self.settings.operational | exclude), context, self.seed, before)

    def receipt(self, state: str, **results: Any) -> Receipt:
        self.confirm_hold()
        source = self.input if self.input_table else None
        return Receipt(
            stage=self.name,
            job=self.job_name,
            settings=self.settings.model_dump(mode="json"),
            fingerprint=self.fingerprint(),
            made_from=self.job.made_from(self),
            state=state,
            input=source.location.relative_to(self.output) if source else None,
            input_state=source.state if source else None,
            lineage=source.lineage() if source else [],
            seconds=round(time.monotonic() - self.started, 1),
            warnings=self.warnings,
            details=self.details | results.pop("details", {}),
            **results,
        )
