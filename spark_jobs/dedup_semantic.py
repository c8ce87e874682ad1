"""Keep one of each set of documents that say the same, found within clusters of their embeddings (SemDeDup)."""

import math

import pyarrow as pa
from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.dedup import survivors
from spark_jobs.lib.scoring.transformer_models import checked_files
from spark_jobs.lib.topics.embeddings import EmbeddingSettings, embedded
from spark_jobs.lib.topics.samples import sample_of
from tokenmill import CorpusJob, Stage
from tokenmill.recipe.settings import Count
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.hub_models import HubModel

# The driver fits at most so many centres. Executors split each cluster further.
_MOST_CENTRES, _EXAMPLES_PER_CENTRE = 2000, 50
_COPIES = pa.schema({"id": pa.string(), "survivor": pa.string()})


class Settings(EmbeddingSettings, survivors.SurvivorSettings):
    model: HubModel = Field(
        HubModel("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
        description="A sentence-embedding model.",
    )
    threshold: float = Field(0.95, gt=0, le=1, description="The least cosine between a duplicate and its survivor.")
    cluster_size: Count = Field(
        2000, ge=10, le=100_000, description="About how many documents are compared with one another."
    )


def embeddings(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    """Code is left out, since models of prose find all of it alike."""
    texts = documents.where(F.col("kind") != "code")
    return texts.select(*survivors.standing(documents, stage), embedded(stage, stage.settings.model).alias("key"))


def with_clusters(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    from udfs.topics.space import fit_centres, nearest, stacked

    total = keys.count()
    if (count := min(math.ceil(total / stage.settings.cluster_size), _MOST_CENTRES)) < 2:
        return keys.withColumn("cluster", F.lit(0))
    sample = sample_of(keys, "key", total, count * _EXAMPLES_PER_CENTRE, stage.seed)
    centres = fit_centres(stacked(sample.values()), count, stage.seed, 1)
    found = per_document(lambda: lambda key: {"cluster": nearest(centres, stacked([key])[0])}, "cluster int", "key")
    return keys.withColumn("cluster", found["cluster"])


def copies_in(cluster: pa.Table, threshold: float, size: int, seed: int) -> pa.Table:
    import numpy as np

    from udfs.topics.neighbours import semantic_copies
    from udfs.topics.space import stacked

    cluster = cluster.sort_by("id")
    ids, vectors = cluster["id"].to_pylist(), stacked(cluster["key"].to_pylist())
    *criteria, _ = cluster["rank"].flatten()
    penalties = np.array([column.to_numpy() for column in criteria]).reshape(len(criteria), len(ids)).T
    pairs = semantic_copies(vectors, penalties, threshold, size, seed)
    return pa.Table.from_pylist([{"id": ids[copy], "survivor": ids[kept]} for copy, kept in pairs], _COPIES)


def find_duplicates(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    options = stage.settings.threshold, stage.settings.cluster_size, stage.seed
    clusters = with_clusters(keys.where(F.col("key").isNotNull()), stage).groupBy("scope", "cluster")
    copies = clusters.applyInArrow(lambda cluster: copies_in(cluster, *options), "id string, survivor string")
    return survivors.decisions(stage.materialize(copies), keys, F.lit("semantic_duplicate"))


job = CorpusJob(
    Settings,
    keys=embeddings,
    decide=find_duplicates,
    apply=survivors.mark_duplicates,
    decide_only=("threshold", "cluster_size"),
    check=lambda stage: checked_files(stage, stage.settings.model),
    details=survivors.largest_clusters,
    context=survivors.source_order,
    context_name="the order of the sources",
)

if __name__ == "__main__":
    job.main()
