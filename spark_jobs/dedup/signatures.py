"""MinHash signatures, from the hash functions of a fitted MinHashLSH, by either engine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StringType, StructField, StructType

if TYPE_CHECKING:
    from pyspark.ml.feature import MinHashLSHModel

_READ = ("text", "kind")


def fit(spark: SparkSession, functions: int, seed: int) -> MinHashLSHModel:
    """Fitting reads nothing of the data but its dimension."""
    from pyspark.ml.feature import MinHashLSH

    return MinHashLSH(inputCol="shingles", outputCol="hashes", numHashTables=functions, seed=seed).fit(_probes(spark))


def _probes(spark: SparkSession) -> DataFrame:
    from pyspark.ml.linalg import Vectors

    from udfs.minhash import PRIME

    return spark.createDataFrame([(Vectors.sparse(PRIME, [index], [1.0]),) for index in (0, 1)], ["shingles"]).coalesce(
        1
    )


def coefficients(spark: SparkSession, model: MinHashLSHModel) -> tuple[list[int], list[int]]:
    """Each function's a and b. The model hides them, but hashes index 0 to a + b and index 1 to 2a + b."""
    from udfs.minhash import PRIME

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
    from udfs.minhash import PRIME

    indices = _lists([np.unique(indices) for indices in index_sets], np.int32)
    values = pa.ListArray.from_arrays(indices.offsets, np.ones(len(indices.values)))
    is_dense, sizes = np.zeros(len(indices), np.int8), np.full(len(indices), PRIME, np.int32)
    return pa.StructArray.from_arrays([is_dense, sizes, indices, values], ["type", "size", "indices", "values"])


def with_signatures(documents: DataFrame, model: MinHashLSHModel, engine: str, width: int) -> DataFrame:
    """Replace `text` and `kind` with `key`, a hash of the exact text, and `signature`."""
    from pyspark.ml.linalg import VectorUDT

    is_compiled = engine == "numba"
    functions = np.array(coefficients(documents.sparkSession, model), np.uint32) if is_compiled else None
    result = StructField("signature", ArrayType(IntegerType())) if is_compiled else StructField("shingles", VectorUDT())

    def hash_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from udfs.minhash import exact_key, shingles, signature

        for batch in batches:
            texts, kinds = (batch[name].to_pylist() for name in _READ)
            keys = pa.array([exact_key(text, False) for text in texts], pa.string())
            index_sets = [shingles(text, kind, width) for text, kind in zip(texts, kinds, strict=True)]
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
