import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_jobs.lib.searching.regression import Search, capped, rank_correlation

NEEDS = np.array([0.5, 0.25, 0.15, 0.07, 0.03])


def loss(mixtures):
    """Least where each weight, plus 0.01, is in proportion to its need."""
    return -np.log(mixtures + 0.01) @ NEEDS


def searched(caps):
    search = Search(NEEDS[::-1], np.array(caps, float), np.random.default_rng(0))
    return search, *search.run(loss, 60)


def test_the_search_finds_a_known_optimum_and_ranks_unseen_mixtures():
    search, best, surface = searched([1] * 5)
    assert best == pytest.approx(NEEDS * 1.05 - 0.01, abs=0.02)
    unseen = search.anywhere(50)
    assert rank_correlation(surface.predict(unseen), loss(unseen)) > 0.95


def test_a_scarce_group_gets_all_it_can_give_and_no_more():
    best = searched([0.2, 1, 1, 1, 1])[1]
    assert 0.19 < best[0] <= 0.2 and best.sum() == pytest.approx(1, abs=1e-3)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=8))
def test_capped_weights_add_up_to_one(pairs):
    weights, caps = np.array([*pairs, (0.1, 1)]).T
    [result] = capped((weights / weights.sum())[None], caps)
    assert result.sum() == pytest.approx(1) and (result <= caps).all()


def test_rank_correlation():
    rising = np.array([1.0, 2, 3, 4])
    assert rank_correlation(rising, np.exp(-rising)) == pytest.approx(-1)
    assert rank_correlation(rising, np.array([5.0, 5, 9, 7])) == pytest.approx(0.7379, abs=1e-4)
    assert rank_correlation(rising, np.ones(4)) == 0
