"""Turn raw text and crawls into token shards. The names below are the whole public API."""

from tokenmill.errors import UserError
from tokenmill.inspection.workspace import Workspace
from tokenmill.recipe.settings import ModelSettings, StageSettings
from tokenmill.runtime.applying import apply
from tokenmill.runtime.jobs.corpus import CorpusJob
from tokenmill.runtime.jobs.document import DocumentJob
from tokenmill.runtime.jobs.model import ModelJob
from tokenmill.runtime.pipeline import run
from tokenmill.runtime.stage import Stage

__all__ = [
    "CorpusJob",
    "DocumentJob",
    "ModelJob",
    "ModelSettings",
    "Stage",
    "StageSettings",
    "UserError",
    "Workspace",
    "apply",
    "run",
]
