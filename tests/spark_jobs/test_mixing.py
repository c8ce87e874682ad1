import collections
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyspark.sql import functions as F

import tokenmill
from spark_jobs import mix
from spark_jobs.mixing import stream
from spark_jobs.mixing.quotas import apportion, token_quotas
from tests.workspaces import read_export, rows_of, write_recipe
from tokenmill import UserError


@given(st.integers(0, 10**13), st.dictionaries(st.text(max_size=2), st.integers(1, 999).map(Fraction), min_size=1))
def test_quotas_add_up_and_miss_no_share_by_a_token(total, weights):
    quotas = apportion(total, weights)
    assert sum(quotas.values()) == total
    assert all(abs(quotas[group] - total * weight / sum(weights.values())) < 1 for group, weight in weights.items())


def test_defaults_are_everything_once_or_the_most_that_the_weights_allow():
    assert token_quotas({"a": 1234, "b": 7}, None, None, 1) == {"a": 1234, "b": 7}
    assert token_quotas({"a": 1000, "b": 100}, {"a": 3, "b": 1}, None, 2) == {"a": 600, "b": 200}


def test_a_source_too_small_for_its_share_says_what_is_possible():
    with pytest.raises(UserError, match=r"'b' has 100 tokens.* at most 200, or `max_epochs` to at least 5\.0"):
        token_quotas({"a": 1000, "b": 100}, {"a": 0.5, "b": 0.5}, 1000, 1)
    with pytest.raises(UserError, match="'c' has a weight, but no kept document"):
        token_quotas({"a": 1000}, {"a": 0.5, "c": 0.5}, None, 1)


def test_the_plan_has_exact_even_shares_however_it_is_partitioned(spark, monkeypatch):
    draw = random.Random(0)
    sizes = {("web", "en"): [10] * 3000, ("web", "zh"): [1000] * 12, ("books", "en"): [1_000_000, 40]}
    rows = [(f"{draw.random()}", *key, size, 0, 0) for key, lengths in sizes.items() for size in lengths]
    documents = spark.createDataFrame(
        rows, "id string, source string, lang string, token_count long, shard int, token_hash long"
    )
    weights = {"web": 0.3, "web/zh": 0.3, "books": 0.4}

    def planned(partitions):
        pieces = stream.cut_into_pieces(
            documents.repartition(partitions).withColumn("group", mix.group_of(weights)), 256
        )
        available = stream.group_sizes(pieces)
        quotas = token_quotas(available[0], weights, 100_000, 3)
        plan = stream.lay_out(pieces, quotas, available, 5, lambda rows: rows.localCheckpoint())
        return plan.orderBy(F.col("position")).collect()

    plan = planned(1)
    monkeypatch.setattr(stream, "_ROWS_PER_RANGE", 300)
    assert planned(7) == plan

    assert [piece.position for piece in plan] == list(range(len(plan)))
    assert all(piece.token_count == piece.end - piece.start + 1 <= 256 for piece in plan)
    tenths = [collections.Counter() for _ in range(10)]
    for piece in plan:
        tenths[piece.token_offset // 10_000][piece.group] += piece.token_count
    for group, weight in weights.items():
        assert 0 <= weight * 100_000 - sum(tenth[group] for tenth in tenths) <= 1
        assert all(abs(tenth[group] / tenth.total() - weight) < 0.03 for tenth in tenths)
    epochs = [piece.epoch for piece in plan if piece.group == "web/zh"]
    assert epochs == sorted(epochs) and collections.Counter(epochs)[0] == 48 and epochs[-1] == 2
    starts = [piece.start for piece in plan if piece.group == "books"]
    assert starts != sorted(starts)


def test_export_without_a_plan_writes_every_document_once(demo, tmp_path):
    stage = {"job": "export", "input": str(demo / "tables" / "encode"), "tokens_per_shard": "2K"}
    tokenmill.run(write_recipe(tmp_path, [stage]))
    documents = rows_of(demo / "tables" / "encode").values()
    assert sorted(sequence[:-1] for sequence in read_export(tmp_path / "out")) == sorted(
        row["tokens"] for row in documents
    )
