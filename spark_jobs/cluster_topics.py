"""Group documents into topics, name each by its distinctive words, and store `topic`."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.scoring.transformer_models import checked_files
from spark_jobs.lib.topics.embeddings import EmbeddingSettings, embedded
from spark_jobs.lib.topics.samples import sample_of
from tokenmill import CorpusJob, Stage, UserError
from tokenmill.recipe.settings import Count
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.hub_models import HubModel
from tokenmill.tables.documents import kept_documents

_LEAST_DIMENSIONS, _MOST_DIMENSIONS = 50, 300


class Settings(EmbeddingSettings):
    topics: Count = Field(
        100, ge=2, le=2000, description="How many topics to find. A very rare subject gets no topic of its own."
    )
    model: HubModel | None = Field(None, description="A sentence-embedding model, in place of hashed n-grams.")
    sample: Count = Field(20_000, ge=100, le=500_000, description="About how many documents to find the topics in.")


def _hashing() -> Callable[[str], dict[str, Any]]:
    from udfs.topics.terms import term_set

    return lambda text: {"terms": term_set(text) or None}


def _wording() -> Callable[[str], dict[str, Any]]:
    from udfs.topics.names import words_of

    return lambda text: {"words": words_of(text)}


def features(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    model = stage.settings.model
    found = embedded(stage, model) if model else per_document(_hashing, "terms binary", "text")["terms"]
    return documents.select("id", "shard", found.alias("features"))


def fit(sample: list[bytes], stage: Stage[Settings]) -> tuple[Callable[[bytes], int | None], int]:
    """A function from features to the number of a topic, and how many there are."""
    import numpy as np

    from udfs.topics.space import TermSpace, Vectors, fit_centres, nearest, stacked

    dimensions = min(max(stage.settings.topics, _LEAST_DIMENSIONS), _MOST_DIMENSIONS)
    space = None if stage.settings.model else TermSpace.fitted(sample, dimensions, stage.seed)

    def vector(content: bytes) -> Vectors:
        return space.vector(content) if space else stacked([content])[0]

    vectors = np.stack([vector(content) for content in sample])
    if not vectors.any():
        raise UserError("Its documents have no words in common, and so no topics.")
    centres = fit_centres(vectors[vectors.any(axis=1)], stage.settings.topics, stage.seed)
    return lambda content: nearest(centres, vector(content)), len(centres)


def name_topics(topic_of: dict[str, int], count: int, stage: Stage[Settings]) -> list[str]:
    from udfs.topics.names import distinctive_words, names_from

    ids = stage.spark.createDataFrame([(id,) for id in topic_of], "id string")
    texts = kept_documents(stage.spark, stage.input).join(F.broadcast(ids), "id", "semi")
    rows = texts.select("id", per_document(_wording, "words array<string>", "text")["words"]).toLocalIterator()
    words = distinctive_words(((topic_of[id], own) for id, own in rows), count)
    names = names_from(words)
    stage.details["Topics"] = [
        {"topic": names[number], "% of sample": round(100 * size / len(topic_of), 2), "words": " ".join(words[number])}
        for number, size in Counter(topic_of.values()).most_common()
    ]
    return names


def assign_topics(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    keys = keys.where(F.col("features").isNotNull())
    sample = sample_of(keys, "features", keys.count(), stage.settings.sample, stage.seed)
    if not sample:
        raise UserError("No kept document with any words is in its `sources` and `languages`.")
    number_of, count = fit(list(sample.values()), stage)
    numbers = {id: number for id, content in sample.items() if (number := number_of(content)) is not None}
    names = dict[int | None, str](enumerate(name_topics(numbers, count, stage)))
    found = per_document(lambda: lambda content: {"topic": names.get(number_of(content))}, "topic string", "features")
    return keys.select("id", "shard", found["topic"].alias("topic"))


job = CorpusJob(
    Settings,
    keys=features,
    decide=assign_topics,
    decide_only=("topics", "sample"),
    adds=("topic",),
    names_topics=True,
    check=lambda stage: stage.settings.model and checked_files(stage, stage.settings.model),
)

if __name__ == "__main__":
    job.main()
