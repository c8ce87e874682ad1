"""Jobs that train a model on a sample of the documents."""

from __future__ import annotations

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TypeVar

from pyspark.sql import DataFrame

from tokenmill.errors import UserError
from tokenmill.recipe.settings import ModelSettings, ScopedSettings
from tokenmill.runtime.reasons import changed_values
from tokenmill.runtime.stage import Job, Stage
from tokenmill.storage.assets import local_copy, remembered_checksum
from tokenmill.storage.digests import digest, file_checksum
from tokenmill.tables.documents import column_named, in_scope, kept_documents
from tokenmill.tables.receipts import MODEL_RECEIPT, Details, Receipt, read_receipt
from tokenmill.tables.scopes import ScopeHashes

log = logging.getLogger(__name__)

M = TypeVar("M", bound=ModelSettings)


@dataclass(frozen=True)
class ModelJob(Job[M]):
    """`train` writes the model's files straight into the local folder it is given."""

    train: Callable[[DataFrame, Stage[M], Path], Details | None]
    _: KW_ONLY
    # The columns that `train` gets beside `text` and `shard`, and so the only ones that can make it train again.
    # Unset, it gets all.
    columns: Callable[[M], Iterable[str]] | None = None
    # The sources that it learns from, where other settings than `sources` choose them.
    learns_from: Callable[[Stage[M]], list[str] | None] | None = None
    # What to warn of if the model is trained again: before that, and with the folder of the new one.
    replacing: Callable[[Stage[M], Path | None], list[str]] | None = None

    folder = "models"
    writes = "model"

    def damage(self, stage: Stage[M]) -> str | None:
        receipt = read_receipt(stage.output / MODEL_RECEIPT)
        for name, checksum in receipt.files.items() if receipt else ():
            if not (file := stage.output / name).exists():
                return f"its file {name} is missing"
            if remembered_checksum(local_copy(file)) != checksum:
                return f"its file {name} is not as it was written"
        return None

    def receipt(self, stage: Stage[M]) -> Receipt | None:
        return None if self.damage(stage) else read_receipt(stage.output / MODEL_RECEIPT)

    def scope(self, stage: Stage[M]) -> ScopedSettings:
        """The documents that it is trained on."""
        settings = stage.settings
        sources = self.learns_from(stage) if self.learns_from else None
        if sources is None:
            return settings
        chosen = [name for name in sources if name in (settings.sources or sources)]
        return settings.model_copy(update={"sources": sorted(chosen or settings.sources or ())})

    def _columns(self, stage: Stage[M]) -> list[str] | None:
        return sorted({"id", *self.columns(stage.settings)}) if self.columns else None

    def _hashes(self, stage: Stage[M]) -> ScopeHashes:
        return ScopeHashes(stage.keys_table, stage.input, self.scope(stage), self._columns(stage))

    def _trained_on(self, stage: Stage[M], hashes: ScopeHashes) -> str | None:
        if hashes.total is None:
            return None
        # The files beside a table, such as its tokenizer, say what its other columns mean.
        attached = stage.input.receipt.files if stage.input.receipt and not self.columns else {}
        settings = stage.settings_digest(stage.settings.operational)
        return digest(settings, stage.context(), stage.seed, attached, hashes.total)

    def _is_trained(self, stage: Stage[M], hashes: ScopeHashes) -> bool:
        receipt = self.receipt(stage)
        return bool(receipt and receipt.trained_on and receipt.trained_on == self._trained_on(stage, hashes))

    def replacement_notices(self, stage: Stage[M], new: Path | None = None) -> list[str]:
        return self.replacing(stage, new) if self.replacing else []

    def made_from(self, stage: Stage[M]) -> str:
        return digest(stage.fingerprint(), stage.input.state)

    def reason_to_run(self, stage: Stage[M]) -> str | None:
        if not (receipt := self.receipt(stage)):
            return super().reason_to_run(stage)
        if not stage.settings.frozen:
            reason = super().reason_to_run(stage)
            return None if reason and self._is_trained(stage, self._hashes(stage)) else reason
        if changes := changed_values(receipt.settings | {"frozen": True}, stage.settings.model_dump(mode="json")):
            raise UserError(f"The model is frozen, but {', '.join(changes)}. Undo that, or remove `frozen`.")
        return None

    def found_done(self, stage: Stage[M]) -> None:
        """Let `gc` know that the model has no more need of its input as that now is."""
        receipt = self.receipt(stage)
        with contextlib.suppress(UserError):  # A frozen model needs no finished input.
            if receipt and receipt.input_state != stage.input.state:
                self._hashes(stage).store()

    def _documents(self, stage: Stage[M]) -> DataFrame:
        scope = self.scope(stage)
        shards = stage.input.shards_with(scope.sources) if scope.sources else None
        documents = in_scope(kept_documents(stage.spark, stage.input, shards), scope)
        if documents.isEmpty():
            raise UserError("No kept document is in its `sources` and `languages`, so there is nothing to train on.")
        columns = self._columns(stage)
        return documents.select("text", "shard", *map(column_named, columns)) if columns else documents

    def run(self, stage: Stage[M]) -> Receipt:
        hashes = self._hashes(stage)
        if not stage.settings.frozen:
            hashes.read(stage.spark)
        if self._is_trained(stage, hashes) and (receipt := self.receipt(stage)):
            hashes.store()
            stage.is_unchanged = True
            return receipt
        documents = self._documents(stage)
        for notice in self.replacement_notices(stage):
            log.warning("%s: %s", stage.name, notice)
        with tempfile.TemporaryDirectory() as folder:
            details = self.train(documents, stage, Path(folder))
            stage.warnings += self.replacement_notices(stage, Path(folder))
            stage.confirm_hold()
            files = {path.name: file_checksum(path) for path in sorted(Path(folder).iterdir())}
            for name in files:
                with Path(folder, name).open("rb") as source, (stage.output / name).create() as target:
                    shutil.copyfileobj(source, target)
        # Whoever names this folder by its path would take a file of the last training for part of this one.
        before = read_receipt(stage.output / MODEL_RECEIPT)
        for name in before.files.keys() - files.keys() if before else ():
            (stage.output / name).delete()
        trained_on = self._trained_on(stage, hashes)
        receipt = stage.receipt(digest(files), files=files, details=details or {}, trained_on=trained_on)
        (stage.output / MODEL_RECEIPT).write_json(receipt.model_dump())
        hashes.store()
        return receipt
