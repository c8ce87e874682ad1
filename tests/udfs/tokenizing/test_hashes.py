import random
import struct

import xxhash
from hypothesis import given
from hypothesis import strategies as st

from udfs.tokenizing.hashes import token_hash


@given(st.lists(st.integers(0, 2**31 - 1)), st.none() | st.binary())
def test_it_chains_xxh64(ids, mask):
    state = 42
    for content in [*(struct.pack("<i", id) for id in ids), *([] if mask is None else [mask])]:
        state = xxhash.xxh64_intdigest(content, state)
    assert token_hash(ids, mask) % 2**64 == state


def test_it_is_the_hash_that_spark_gives(spark):
    draw = random.Random(0)
    rows = [([draw.randrange(2**18) for _ in range(n)], draw.randbytes(n) if n % 2 else None) for n in range(80)]
    hashes = spark.createDataFrame(rows, "tokens array<int>, mask binary").selectExpr("xxhash64(tokens, mask)")
    assert [hash for (hash,) in hashes.collect()] == [token_hash(*row) for row in rows]
