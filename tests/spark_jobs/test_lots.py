from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot, lot


def test_a_lot_is_the_top_bits_of_a_hash(spark):
    """Stored workspaces and shard checksums rest on every bit."""
    seed = 2**40 + 7
    hashed = F.xxhash64(F.lit(seed), F.lit("purpose"), "id")
    documents = spark.range(20_000, numPartitions=1).select(F.md5(F.col("id").cast("string")).alias("id"))
    for signed, plain, own in documents.select(
        hashed, lot(seed, F.lit("purpose"), "id"), document_lot(seed, "purpose")
    ).collect():
        bits = signed % 2**64
        assert (plain, own) == ((bits >> 11) / 2**53, ((bits >> 12) + 0.5) / 2**52)
