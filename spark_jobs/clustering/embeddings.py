"""Checking a sentence-embedding model on the driver, and running it on executors."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field
from pyspark import TaskContext
from pyspark.sql import Column

from tokenmill import Stage, StageSettings
from tokenmill.assets import Fetched
from tokenmill.extras import require_extra
from tokenmill.hub_models import HubModel, as_folder, require_weights
from tokenmill.settings import Count
from udfs.wrappers import per_document

if TYPE_CHECKING:
    from udfs.topics.embedder import Embedder


class EmbeddingSettings(StageSettings):
    pooling: Literal["mean", "cls"] = Field("mean", description="As the model was trained; BGE's models take `cls`.")
    window: Count = Field(128, ge=8, description="The tokens that the model reads at once.")
    max_chars: Count = Field(2000, ge=100, description="A longer text is embedded by stretches spread over it.")


def check_model(stage: Stage[Any], model: HubModel | None) -> None:
    if model:
        require_extra("models", "torch", "transformers")
        require_weights(model, stage.fetch(model))


_loaded: dict[str, "Embedder"] = {}


def _embedding(files: Fetched, pooling: str, window: int, chars: int) -> Callable[[str], dict[str, Any]]:
    if files.checksum not in _loaded:
        from udfs.scoring.transformer import device_for
        from udfs.topics.embedder import Embedder

        task = TaskContext.get()
        gpus = task.resources().get("gpu") if task else None
        with as_folder(files) as folder:
            _loaded[files.checksum] = Embedder(folder, device_for(gpus.addresses if gpus else []))
    embedder = _loaded[files.checksum]
    return lambda text: {"vector": embedder.vector(text, pooling, window, chars).tobytes()} if text.strip() else {}


def embedded(stage: Stage[Any], model: HubModel) -> Column:
    """A unit vector of float32 as bytes, or null for an empty text."""
    settings: EmbeddingSettings = stage.settings
    prepare = functools.partial(_embedding, stage.ship(model), settings.pooling, settings.window, settings.max_chars)
    return per_document(prepare, "vector binary", "text")["vector"]
