"""Jobs that train a model on a sample of the documents."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pyspark.sql import DataFrame

from tokenmill.errors import UserError
from tokenmill.recipe.settings import ModelSettings
from tokenmill.runtime.stage import Job, Stage
from tokenmill.storage.assets import local_copy, remembered_checksum
from tokenmill.storage.digests import digest, file_checksum
from tokenmill.tables.documents import in_scope, kept_documents
from tokenmill.tables.receipts import MODEL_RECEIPT, Details, Receipt, read_receipt

M = TypeVar("M", bound=ModelSettings)


@dataclass(frozen=True)
class ModelJob(Job[M]):
    """`train` writes the model's files straight into the local folder it is given."""

    train: Callable[[DataFrame, Stage[M], Path], Details | None]

    folder = "models"
    writes = "model"

    def receipt(self, stage: Stage[M]) -> Receipt | None:
        receipt = read_receipt(stage.output / MODEL_RECEIPT)
        for name, checksum in receipt.files.items() if receipt else ():
            file = stage.output / name
            if not file.exists() or remembered_checksum(local_copy(file)) != checksum:
                return None
        return receipt

    def made_from(self, stage: Stage[M]) -> str:
        return digest(stage.fingerprint(), stage.input.state)

    def reason_to_run(self, stage: Stage[M]) -> str | None:
        if not (stage.settings.frozen and (receipt := self.receipt(stage))):
            return super().reason_to_run(stage)
        now = stage.settings.model_dump(mode="json")
        if changed := [key for key, value in receipt.settings.items() if key != "frozen" and now.get(key) != value]:
            raise UserError(f"The model is frozen, but {', '.join(changed)} changed. Undo that, or remove `frozen`.")
        return None

    def run(self, stage: Stage[M]) -> Receipt:
        documents = in_scope(kept_documents(stage.spark, stage.input), stage.settings)
        if documents.isEmpty():
            raise UserError("No kept document is in its `sources` and `languages`, so there is nothing to train on.")
        with tempfile.TemporaryDirectory() as folder:
            details = self.train(documents, stage, Path(folder))
            files = {path.name: file_checksum(path) for path in sorted(Path(folder).iterdir())}
            for name in files:
                with Path(folder, name).open("rb") as source, (stage.output / name).create() as target:
                    shutil.copyfileobj(source, target)
        # Whoever names this folder by its path would take a file of the last training for part of this one.
        before = read_receipt(stage.output / MODEL_RECEIPT)
        for name in before.files.keys() - files.keys() if before else ():
            (stage.output / name).delete()
        receipt = stage.receipt(digest(files), files=files, details=details or {})
        (stage.output / MODEL_RECEIPT).write_json(receipt.model_dump())
        return receipt
