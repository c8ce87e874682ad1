"""A DSIR model as it is stored, and counting hashed n-grams in Spark."""

import functools
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot
from tokenmill import Stage, UserError
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.tables.documents import by_value

Counts = NDArray[np.int64]
DSIR_FILE = "dsir.json"
_KL_SAMPLE_BYTES = 10**8
_FIELDS = {"lang": "string", "side": "string", "bucket": "bigint", "count": "bigint", "by_document": "bigint"}


class DsirModel(Asset):
    trained_by = "train_dsir"


class Sides(BaseModel):
    """The n-grams that fell into each bucket."""

    target: list[NonNegativeInt]
    pool: list[NonNegativeInt]
    pool_by_document: list[NonNegativeInt]  # with every document given an equal weight

    @model_validator(mode="after")
    def _match(self) -> Self:
        if not 0 < len(self.target) == len(self.pool) == len(self.pool_by_document):
            raise ValueError("target and pool have different buckets")
        return self


class StoredDsir(BaseModel):
    version: Literal[1]
    languages: dict[str, Sides]


def attachment_for(column: str) -> str:
    """The name under which `score` attaches the model to its table, for `select_documents` to find."""
    return f"{column}.json"


def dsir_file(stage: Stage[Any], model: DsirModel) -> Fetched:
    files = stage.fetch(model)
    name = next(iter(files.paths)) if len(files.paths) == 1 else DSIR_FILE
    if name not in files.paths:
        raise UserError(f"{model.reference} holds no {DSIR_FILE}, which `train_dsir` writes.")
    try:
        StoredDsir.model_validate_json(files.path(name).read_bytes())
    except ValidationError as error:
        raise UserError(f"{files.path(name)} is not a model of this version of `train_dsir`.") from error
    return files.only([name])


def _counting(buckets: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    from udfs.scoring.dsir import add_counts

    totals: dict[tuple[str, str], Counts] = {}
    for batch in batches:
        for language, side, text in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            if (language, side) not in totals:
                totals[language, side] = np.zeros((buckets, 2), np.int64)
            add_counts([text], totals[language, side])
    for (language, side), counts in totals.items():
        used = np.flatnonzero(counts[:, 0])
        yield pa.record_batch([[language] * len(used), [side] * len(used), used, *counts[used].T], list(_FIELDS))


def sizes_by_side(documents: DataFrame, side: Column) -> dict[tuple[str, str], int]:
    """Bytes of text, by language and side."""
    sizes = documents.groupBy("lang", side.alias("side")).agg(F.sum("text_bytes")).dropna()
    return {(language, side): size for language, side, size in sizes.collect() if size}


def count_ngrams(
    documents: DataFrame, side: Column, shares: dict[tuple[str, str], float], buckets: int, seed: int
) -> dict[tuple[str, str], Counts]:
    """By language and side, what `add_counts` makes of a seeded sample that takes this share of its documents."""
    share = by_value(F.concat(F.col("lang"), F.lit("/"), side), {"/".join(key): part for key, part in shares.items()})
    drawn = documents.where(document_lot(seed, "n-grams") < share).select("lang", side, "text")
    fields = ", ".join(map(" ".join, _FIELDS.items()))
    partial = drawn.mapInArrow(functools.partial(_counting, buckets), fields)
    counts = {key: np.zeros((buckets, 2), np.int64) for key in shares}
    totals = partial.groupBy("lang", "side", "bucket").sum("count", "by_document")
    for language, name, bucket, *sums in totals.collect():
        counts[language, name][bucket] = sums
    return counts


def kl_reduction(candidates: DataFrame, is_chosen: Column, model: StoredDsir, seed: int) -> list[dict[str, Any]]:
    """For each language, how far from the target the chosen documents are, and a random draw of the candidates.

    The two samples are of one size, since a smaller one would seem farther for its empty buckets alone.
    """
    from udfs.scoring.dsir import divergence

    both = F.when(is_chosen, F.lit(["chosen", "random"])).otherwise(F.lit(["random"]))
    sided = candidates.where(F.col("lang").isin(list(model.languages))).withColumn("_side", F.explode(both))
    sizes = sizes_by_side(sided, F.col("_side"))
    chosen = {language: min(size, _KL_SAMPLE_BYTES) for (language, side), size in sizes.items() if side == "chosen"}
    if not chosen:
        return []
    targets = {language: np.array(model.languages[language].target) for language in sorted(chosen)}
    shares = {key: chosen[key[0]] / size for key, size in sizes.items() if key[0] in chosen}
    counts = count_ngrams(sided, F.col("_side"), shares, len(next(iter(targets.values()))), seed)
    rows = []
    for language, target in targets.items():
        before, after = (divergence(target, counts[language, side][:, 0]) for side in ("random", "chosen"))
        figures = {"random draw": before, "resampled": after, "KL reduction": before - after}
        rows.append({"lang": language} | {name: round(figure, 4) for name, figure in figures.items()})
    return rows
