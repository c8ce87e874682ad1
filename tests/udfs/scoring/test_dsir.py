import itertools
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.topics import article, articles
from udfs.scoring.dsir import Weigher, add_counts, divergence
from udfs.scoring.metrics import auc
from udfs.scoring.words import ngram_buckets, spaced_words

TEXTS = st.text("abZÉé_7７ ,.!，\n\t\0\u3000電电子の", max_size=40)
MANY = 2**32 - 1


def words_of(text):
    """NLTK's WordPunctTokenizer on lower case, with each Han or kana character apart."""
    folded = text.lower().translate(str.maketrans("７，電\0", "7,电 "))
    return re.findall(r"[电子の]|[^\W电子の]+|[^\w\s]+", folded)


@given(TEXTS)
def test_words_are_runs_of_letters_or_of_signs(text):
    assert spaced_words(text) == " ".join(words_of(text))


@given(TEXTS)
def test_two_ngrams_share_a_hash_just_when_they_are_equal(text):
    words = words_of(text)
    grams = [tuple(words[index // 2 : (index + 1) // 2 + 1]) for index in range(2 * len(words) - 1)]
    found = ngram_buckets(text, MANY).tolist()
    assert len(set(zip(grams, found, strict=True))) == len(set(grams)) == len(set(found))
    assert found == ngram_buckets(" ".join(words), MANY).tolist()


def test_the_hashes_of_stored_models_stand():
    assert ngram_buckets("The river, 河水", 10_000).tolist() == [1768, 646, 6103, 9274, 1347, 96, 1316, 706, 4011]


def test_buckets_fill_evenly():
    text = " ".join(map("".join, itertools.product("abcdefghij", repeat=5)))
    counts = np.bincount(ngram_buckets(text, 1000), minlength=1000)
    assert len(counts) == 1000 and counts.var() == pytest.approx(counts.mean(), rel=0.2)


def counted(texts, column=0):
    counts = np.zeros((10_000, 2), np.int64)
    add_counts(texts, counts)
    return counts[:, column]


def weigher_of(language, is_sum=False):
    pool = articles(language, "shop", 90) + articles(language, "science", 10, seed=1)
    return Weigher(counted(articles(language, "science", 50)), counted(pool), counted(pool, 1), is_sum)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_article_on_the_topic_ranks_above_one_off_it(language):
    draw = random.Random(5)
    on, off = weigher_of(language)([article(draw, language, topic, 12) for topic in ("science", "shop")])
    assert on > 0 > off


@pytest.mark.parametrize("topic", ["science", "shop"])
def test_length_alone_moves_the_sum_but_not_the_mean(topic):
    text = article(random.Random(0), "en", topic, 200) + " "
    mean, total = weigher_of("en"), weigher_of("en", is_sum=True)
    assert mean.log_weight(text * 10) == pytest.approx(mean.log_weight(text), rel=0.05)
    assert total.log_weight(text * 10) == pytest.approx(10 * total.log_weight(text), rel=0.01)
    assert total.log_weight(text) == pytest.approx(counted([text]) @ total.log_ratios)


def test_one_lucky_word_does_not_outweigh_an_article():
    word, whole, nothing = weigher_of("en")(["symmetry", article(random.Random(0), "en", "science"), " \n"])
    assert word < whole and nothing is None


def test_a_text_that_says_little_ranks_with_the_pools_documents_not_with_its_one_book():
    pool = [*articles("en", "shop", 50), article(random.Random(0), "en", "science", 2000)]
    weigher = Weigher(counted(articles("en", "science", 50)), counted(pool), counted(pool, 1), False)
    *pages, book = weigher(pool)
    assert abs(weigher.log_weight("zzz") - np.mean(pages)) < 0.1 * (book - np.mean(pages))


def test_divergence_grows_with_distance():
    target, near, far = (counted(articles("en", *each)) for each in [("science", 99), ("science", 99, 1), ("shop", 99)])
    assert 0 == divergence(target, target) < divergence(target, near) < divergence(target, far)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=12))
def test_auc_is_the_share_of_pairs_in_order(rows):
    wins = [(a > b) + (a == b) / 2 for a, is_good in rows if is_good for b, is_also in rows if not is_also]
    found = auc([score for score, _ in rows], [is_good for _, is_good in rows])
    assert found == (pytest.approx(sum(wins) / len(wins)) if wins else None)
