"""Running a sentence-embedding model on executors."""

import functools
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field
from pyspark.sql import Column

from spark_jobs.lib.scoring.transformer_models import loaded
from tokenmill import Stage, StageSettings
from tokenmill.recipe.settings import Count
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.assets import Fetched
from tokenmill.storage.hub_models import HubModel


class EmbeddingSettings(StageSettings):
    pooling: Literal["mean", "cls"] = Field("mean", description="How token vectors are combined. BGE needs `cls`.")
    window: Count = Field(128, ge=8, description="The tokens that the model reads at once.")
    max_chars: Count = Field(2000, ge=100, description="Of a longer text, evenly spaced excerpts are embedded.")


def _embedding(files: Fetched, pooling: str, window: int, chars: int) -> Callable[[str], dict[str, Any]]:
    from udfs.topics.embedder import Embedder

    embedder = loaded(Embedder, files)
    return lambda text: {"vector": embedder.vector(text, pooling, window, chars).tobytes()} if text.strip() else {}


def embedded(stage: Stage[Any], model: HubModel) -> Column:
    """A unit vector of float32 as bytes, or null for an empty text."""
    settings: EmbeddingSettings = stage.settings
    prepare = functools.partial(_embedding, stage.ship(model), settings.pooling, settings.window, settings.max_chars)
    return per_document(prepare, "vector binary", "text")["vector"]
