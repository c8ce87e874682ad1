"""A stage that only copies its table: the floor under every document job."""

from tokenmill import DocumentJob, StageSettings

job = DocumentJob(StageSettings, lambda documents, stage: documents)
