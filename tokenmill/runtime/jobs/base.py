"""What all kinds of job have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Generic

from tokenmill.runtime.stage import S, Stage
from tokenmill.spark.session import SMALL_INPUT
from tokenmill.storage.digests import digest
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import Snapshot


@dataclass(frozen=True)
class Job(ABC, Generic[S]):
    settings: type[S]
    _: KW_ONLY
    # Raise it when the job's behaviour or a default changes: that redoes its stages.
    version: int = 1
    # Columns beyond the standard ones.
    needs: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()
    # Raises UserError for what is wrong with a stage, before any stage starts and without Spark.
    check: Callable[[Stage[S]], object] | None = None
    # What the rows depend on beyond the stage's own settings, as JSON values. It joins the fingerprint.
    context: Callable[[Stage[S]], object] | None = None

    folder: ClassVar[str] = "tables"
    reads: ClassVar[tuple[str, ...]] = ("documents",)
    writes: ClassVar[str] = "documents"
    # Whether it may stand where there is no table to read.
    input_is_optional: ClassVar[bool] = False
    # Whether it makes documents of its own, whose `source` is the stage's name.
    adds_source: ClassVar[bool] = False

    @abstractmethod
    def receipt(self, stage: Stage[S]) -> Receipt | None:
        """The receipt of the stage's output, if that is whole. It may be out of date."""

    @abstractmethod
    def run(self, stage: Stage[S]) -> Receipt:
        """Bring the stage's output up to date."""

    def outside_bytes(self, stage: Stage[S]) -> int | None:
        """The size of what it reads that no stage of the recipe wrote; None if its work does not follow from that."""
        if self.adds_source or stage.settings.other_tables():
            return None
        table = Snapshot.of(stage.input_table) if stage.input_table and not stage.producer else None
        return sum(table.sizes.values()) if table else 0

    def input_bytes(self, stage: Stage[S]) -> int | None:
        """The size of all that it reads, once its input is finished."""
        own = sum(stage.input.sizes.values()) if stage.producer else 0
        outside = self.outside_bytes(stage)
        return own + outside if outside is not None else own if own >= SMALL_INPUT else None

    def made_from(self, stage: Stage[S]) -> str:
        return digest(stage.fingerprint(), stage.settings_digest(), stage.input.state if stage.input_table else None)

    def reason_to_run(self, stage: Stage[S]) -> str | None:
        """Why the stage has work to do, or None if it is done. Its input must be finished."""
        receipt = self.receipt(stage)
        if receipt is None:
            return "it did not finish" if stage.output.exists() else "it has not run yet"
        if receipt.made_from == self.made_from(stage):
            return None
        now = stage.settings.model_dump(mode="json")
        if changed := [key for key, value in receipt.settings.items() if now.get(key) != value]:
            return f"{', '.join(changed)} changed"
        if receipt.fingerprint != stage.fingerprint():
            return "the seed, a model, an earlier stage or the job's version changed"
        return "its input changed"

    def main(self) -> None:
        """Run as a spark-submit script."""
        from tokenmill.cli.script import main

        main(self)
