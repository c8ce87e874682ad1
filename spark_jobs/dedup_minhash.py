"""Keep one of each group of documents that share most of their runs of words."""

import json
from typing import Annotated, Literal

from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.dedup import signatures, survivors
from spark_jobs.dedup.bands import bucket_members, choose_bands, near_copies
from tokenmill import CorpusJob, Stage, UserError


class Settings(survivors.DedupSettings):
    threshold: float = Field(0.7, ge=0, le=1, description="The estimated Jaccard similarity that makes a copy.")
    bands: Annotated[int, Field(ge=1, le=512)] | Literal["auto"] = Field(
        14, description="`auto` chooses this and `rows_per_band` so that 90% of pairs at `threshold` are compared."
    )
    rows_per_band: int = Field(8, ge=1, le=128, description="Hashes in each band.")
    shingle_words: int = Field(5, ge=1, le=64, description="Words in a shingle. Each Han character is a word.")
    engine: Literal["mllib", "numba"] = Field("mllib", description="Both give the same signatures; `numba` is faster.")
    max_rounds: int = Field(8, ge=1, description="Of clustering. A document still undecided after them is kept.")

    @property
    def shape(self) -> tuple[int, int]:
        return choose_bands(self.threshold) if self.bands == "auto" else (self.bands, self.rows_per_band)

    @property
    def hashes(self) -> int:
        return self.shape[0] * self.shape[1]


def check(stage: Stage[Settings]) -> None:
    if stage.settings.bands == "auto" and "rows_per_band" in stage.settings.model_fields_set:
        raise UserError("`bands: auto` chooses `rows_per_band` too, so leave that out.")


def signature_keys(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    model = signatures.fit(stage.spark, settings.hashes, stage.seed)
    texts = documents.select(*survivors.standing(documents, stage), "text", "kind")
    return signatures.with_signatures(texts, model, settings.engine, settings.shingle_words)


def find_duplicates(keys: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings
    # Exact copies go first, so that a page that occurs a million times fills no bucket.
    exact = stage.materialize(survivors.best_of_equals(keys, "key"))
    members = bucket_members(keys, *settings.shape).join(exact, F.col("rank.id") == F.col("id"), "left_anti")
    near = near_copies(members, keys, settings.threshold, settings.max_rounds, stage.materialize)
    near = stage.materialize(near)
    onward = near.select(F.col("id").alias("survivor"), F.col("survivor").alias("last"))
    followed = exact.join(onward, "survivor", "left").select("id", F.coalesce("last", "survivor").alias("survivor"))
    reason = F.when(F.col("key") == F.col("survivor_key"), "exact_duplicate").otherwise("near_duplicate")
    return survivors.decisions(near.unionByName(followed), keys, reason)


def hash_functions(stage: Stage[Settings]) -> dict[str, bytes]:
    a, b = signatures.coefficients(stage.spark, signatures.fit(stage.spark, stage.settings.hashes, stage.seed))
    model = {"seed": stage.seed, "shingle_words": stage.settings.shingle_words, "a": a, "b": b}
    return {"minhash.json": json.dumps(model).encode()}


job = CorpusJob(
    Settings,
    keys=signature_keys,
    decide=find_duplicates,
    apply=survivors.mark_duplicates,
    decide_only=("threshold", "bands", "rows_per_band", "max_rounds"),
    context=lambda stage: (stage.settings.hashes, survivors.source_order(stage)),
    check=check,
    details=survivors.largest_clusters,
    attachments=hash_functions,
)

if __name__ == "__main__":
    job.main()
