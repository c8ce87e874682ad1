"""MinHash signatures, from the hash functions of a fitted MinHashLSH, by either engine."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StringType, StructField, StructType

from spark_jobs.lib.dedup.bands import choose_bands
from tokenmill.recipe.settings import Settings

if TYPE_CHECKING:
    from pyspark.ml.feature import MinHashLSHModel

_READ = ("text", "kind")


class MinHashSettings(Settings):
    bands: Annotated[int, Field(ge=1, le=512)] | Literal["auto"] = Field(
        14, description="`auto` chooses this and `rows_per_band` so that 90% of pairs at the threshold are compared."
    )
    rows_per_band: int = Field(8, ge=1, le=128, description="Hashes in each band.")
    shingle_words: int = Field(5, ge=1, le=64, description="Words in a shingle. Each Han character is a word.")
    shingle_chars: int | None = Field(None, ge=1, le=256, description="Shingles of this many characters, not of words.")
    max_rounds: int = Field(8, ge=1, description="The most rounds of clustering. Documents still undecided are kept.")

    @model_validator(mode="after")
    def _say_each_thing_once(self) -> Self:
        if self.bands == "auto" and "rows_per_band" in self.model_fields_set:
            raise ValueError("`bands: auto` chooses `rows_per_band` too, so leave that out")
        if self.shingle_chars and "shingle_words" in self.model_fields_set:
            raise ValueError("a shingle is of `shingle_words` or of `shingle_chars`, so leave one out")
        return self

    def shape_at(self, threshold: float) -> tuple[int, int]:
        return choose_bands(threshold) if self.bands == "auto" else (self.bands, self.rows_per_band)


def shingling(settings: MinHashSettings) -> Callable[[str, str], np.ndarray]:
    """From a document's text and kind to its shingles."""
    from udfs.dedup.minhash import character_shingles, shingles

    if settings.shingle_chars:
        return functools.partial(character_shingles, width=settings.shingle_chars)
    return functools.partial(shingles, width=settings.shingle_words)


@functools.lru_cache(maxsize=1)
def fit(spark: SparkSession, functions: int, seed: int) -> MinHashLSHModel:
    """Fitting reads nothing of the data but its dimension."""
    from pyspark.ml.feature import MinHashLSH

    return MinHashLSH(inputCol="shingles", outputCol="hashes", numHashTables=functions, seed=seed).fit(_probes(spark))


def _probes(spark: SparkSession) -> DataFrame:
    """Through Arrow, since rows from Python would start workers of another kind to unpickle them."""
    from pyspark.ml.linalg import VectorUDT

    vectors = pa.record_batch({"shingles": _sparse_vectors([np.array([0]), np.array([1])])})
    return spark.range(1, numPartitions=1).mapInArrow(
        lambda batches: (vectors for _ in batches), StructType([StructField("shingles", VectorUDT())])
    )


@functools.lru_cache(maxsize=1)
def coefficients(spark: SparkSession, model: MinHashLSHModel) -> tuple[list[int], list[int]]:
    """Each function's a and b. The model hides them, but hashes index 0 to a + b and index 1 to 2a + b."""
    from udfs.dedup.minhash import PRIME

    first, second = ([int(value[0]) for value in row.hashes] for row in model.transform(_probes(spark)).collect())
    multipliers = [(two - one) % PRIME for one, two in zip(first, second, strict=True)]
    return multipliers, [(one - multiplier) % PRIME for one, multiplier in zip(first, multipliers, strict=True)]


def _lists(arrays: list[np.ndarray], dtype: type) -> pa.ListArray:
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int32)
    return pa.ListArray.from_arrays(
        offsets, np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")
    )


def _sparse_vectors(index_sets: list[np.ndarray]) -> pa.StructArray:
    """Laid out as Spark stores a VectorUDT."""
    from udfs.dedup.minhash import PRIME

    indices = _lists([np.unique(indices) for indices in index_sets], np.int32)
    values = pa.ListArray.from_arrays(indices.offsets, np.ones(len(indices.values)))
    is_dense, sizes = np.zeros(len(indices), np.int8), np.full(len(indices), PRIME, np.int32)
    return pa.StructArray.from_arrays([is_dense, sizes, indices, values], ["type", "size", "indices", "values"])


def with_signatures(documents: DataFrame, model: MinHashLSHModel, engine: str, settings: MinHashSettings) -> DataFrame:
    """Replace `text` and `kind` with `key`, a hash of the exact text, and `signature`."""
    from pyspark.ml.linalg import VectorUDT

    is_compiled = engine == "numba"
    functions = np.array(coefficients(documents.sparkSession, model), np.uint32) if is_compiled else None
    result = StructField("signature", ArrayType(IntegerType())) if is_compiled else StructField("shingles", VectorUDT())

    shingles = shingling(settings)

    def hash_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from udfs.dedup.minhash import exact_key, signature

        for batch in batches:
            texts, kinds = (batch[name].to_pylist() for name in _READ)
            keys = pa.array([exact_key(text, False) for text in texts], pa.string())
            index_sets = [shingles(text, kind) for text, kind in zip(texts, kinds, strict=True)]
            if functions is None:
                hashed = _sparse_vectors(index_sets)
            else:
                hashed = _lists([signature(indices, *functions) for indices in index_sets], np.int32)
            yield batch.drop_columns(_READ).append_column("key", keys).append_column(result.name, hashed)

    schema = StructType([*documents.drop(*_READ).schema, StructField("key", StringType()), result])
    hashed = documents.mapInArrow(hash_batches, schema)
    if is_compiled:
        return hashed
    least = F.transform("hashes", lambda vector: F.unwrap_udt(vector)["values"][0].cast("int"))
    return model.transform(hashed).withColumn("signature", least).drop("shingles", "hashes")
