import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.searching import ngram
from udfs.searching.trials import Trials

VOCABULARY = [0, 1, 2, 3, ngram.MOST_ENTRIES - 1]
TEXTS = st.lists(st.sampled_from(VOCABULARY), min_size=3, max_size=40)


def plain_probability(training, gram, vocab_size):
    counts = {3: Counter(zip(training, training[1:], training[2:], strict=False))}
    for order in (2, 1):
        counts[order] = Counter(longer[1:] for longer in counts[order + 1])
    probability = 1 / vocab_size
    for order in (1, 2, 3):
        if alike := [count for other, count in counts[order].items() if other[:-1] == gram[-order:-1]]:
            own = max(counts[order][gram[-order:]] - ngram.DISCOUNT, 0)
            probability = (own + ngram.DISCOUNT * len(alike) * probability) / sum(alike)
    return probability


@given(TEXTS, TEXTS)
def test_the_ngram_loss_is_that_of_a_plain_kneser_ney_model(training, text):
    grams = list(zip(text, text[1:], text[2:], strict=False))
    plain = -sum(math.log(plain_probability(training, gram, 5)) for gram in grams) / len(grams)
    assert ngram.losses([np.array(training, np.int32)], [np.array(text, np.int32)], 5, 0) == [pytest.approx(plain)]
    assert sum(plain_probability(training, (*text[:2], last), 5) for last in VOCABULARY) == pytest.approx(1)


@pytest.mark.parametrize("proxy", ["ngram", pytest.param("transformer", marks=pytest.mark.models)])
def test_more_of_the_target_lowers_its_loss_and_a_trial_repeats(proxy):
    random = np.random.default_rng(0)
    words = [random.integers(low, low + 100, (300, 4), np.int32) for low in (0, 100)]
    first, second, text = (random.choice(words[side], size).ravel() for side, size in ((0, 9000), (1, 9000), (0, 500)))
    trials = Trials(proxy, [first, second], [text], [1.0], 30_000, 200, 0)
    losses = [trials.loss([share, 1 - share]) for share in (0, 0.1, 0.9, 0.9)]
    assert losses[0] > losses[1] > losses[2] == losses[3]
    assert losses[2] < math.log(200)
