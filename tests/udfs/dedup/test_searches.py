import collections
import dataclasses
import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.suffix_array import suffix_array_marks
from tests.repeats import block_of, searched
from udfs.dedup.blocks import first_places, marked_runs
from udfs.dedup.judges import SUMMARY, Part, add_to_filter, counting, filtering
from udfs.dedup.questions import Question
from udfs.dedup.searches import repeated_lines, repeated_passages, seen_ngrams, winnowed
from udfs.hashing import window_hashes

# So few words that passages repeat, overlap themselves and run to the ends of documents.
DOCUMENTS = st.lists(st.lists(st.sampled_from(["x", "y", "河"]), max_size=40), min_size=1, max_size=6)
LINES = st.lists(st.lists(st.lists(st.sampled_from("xy"), min_size=1, max_size=6), max_size=4), min_size=1, max_size=6)
PER_BLOCK = st.integers(1, 6)


def runs(items, width):
    return [tuple(items[start : start + width]) for start in range(len(items) - width + 1)]


def texts_of(documents):
    return ["\n".join(map(" ".join, lines)) for lines in documents]


def random_keys(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, count, np.uint64)


@given(st.lists(st.integers(0, 2), max_size=60), st.integers(1, 5))
def test_windows_have_equal_hashes_just_where_they_are_equal(items, width):
    hashes, plain = window_hashes(np.array(items, np.uint32), width, np.uint64(7)), runs(items, width)
    assert first_places(hashes).tolist() == list(map(plain.index, plain))


@given(st.lists(st.lists(st.integers(0, 5), max_size=20), min_size=1), st.integers(1, 6))
def test_each_run_is_anchored_at_its_last_least_key(documents, span):
    bounds = np.cumsum([0, *map(len, documents)])
    anchors, owners = winnowed(np.array(list(itertools.chain(*documents)), np.uint64), bounds, span)
    expected = [
        first + start + span - 1 - run[::-1].index(min(run))
        for first, keys in zip(bounds, documents, strict=False)
        for start, run in enumerate(runs(keys, span))
    ]
    assert anchors[owners].tolist() == expected and anchors.tolist() == sorted(set(expected))


@given(st.lists(st.lists(st.booleans()), min_size=1))
def test_runs_of_marks_end_with_their_documents(documents):
    marks = np.array(list(itertools.chain(*documents)), bool)
    edges, offsets = marked_runs(marks, np.cumsum([0, *map(len, documents)]))
    expected = [np.flatnonzero(np.diff([0, *own, 0])).tolist() for own in documents]
    assert [edges[a:b].tolist() for a, b in itertools.pairwise(offsets)] == expected


@given(DOCUMENTS, st.integers(1, 9), PER_BLOCK)
def test_repeated_passages_are_those_of_a_suffix_array(documents, width, per_block):
    search = functools.partial(repeated_passages, width=width)
    found = searched(list(map(" ".join, documents)), "word", search, per_block=per_block)
    assert found == suffix_array_marks(documents, width)


@given(LINES, st.booleans(), st.integers(2, 4), PER_BLOCK)
def test_lines_are_counted_over_all_blocks(documents, keep_one, min_count, per_block):
    totals, seen = collections.Counter(tuple(line) for lines in documents for line in lines), collections.Counter()

    def is_cut(line):
        seen[line] += 1
        return totals[line] >= min_count and seen[line] > keep_one

    search, judge = (
        functools.partial(repeated_lines, keep_one=keep_one),
        functools.partial(counting, min_count=min_count),
    )
    found = searched(texts_of(documents), "line", search, judge, per_block)
    assert found == [[is_cut(tuple(line)) for line in lines] for lines in documents]


@given(LINES, st.sampled_from(["paragraphs", "documents", "both"]), st.sampled_from([0.5, 0.8, 1]), PER_BLOCK)
def test_only_the_ngrams_of_earlier_documents_count(documents, remove, threshold, per_block):
    seen, expected = set(), []

    def is_copy(words):
        return len(words) >= 3 and np.mean([gram in seen for gram in runs(words, 3)]) >= threshold

    for lines in documents:
        words = list(itertools.chain(*lines))
        is_whole = remove != "paragraphs" and is_copy(words)
        expected.append([is_whole or (remove != "documents" and is_copy(line)) for line in lines for _ in line])
        seen.update(runs(words, 3))
    search = functools.partial(seen_ngrams, width=3, threshold=threshold, remove=remove)
    judge = functools.partial(filtering, size=4096, probes=10)
    assert searched(texts_of(documents), "word", search, judge, per_block) == expected


def test_documents_of_different_scopes_share_no_key():
    block = dataclasses.replace(block_of(["the same line"] * 3, "line"), salts=np.array([1, 2, 1], np.uint64))
    assert first_places(block.windows(1).keys).tolist() == [0, 1, 0]


def test_false_positives_do_not_depend_on_the_blocks():
    texts = [" ".join(map(str, words)) for words in np.random.default_rng(0).integers(0, 500, (60, 20))]
    search = functools.partial(seen_ngrams, width=2, threshold=0.3, remove="both")
    judge = functools.partial(filtering, size=64, probes=2)
    one, seven = (searched(texts, "word", search, judge, per_block) for per_block in (60, 7))
    assert one == seven != searched(texts, "word", search)


def test_the_fill_of_a_filter_tells_its_real_false_positive_rate():
    keys, cells = random_keys(50_000), np.zeros(7500, np.uint64)
    add_to_filter(cells, keys, 7)
    assert add_to_filter(cells, keys, 7).all()
    bits = int.from_bytes(dict(filtering([Part(0, keys, None)], cells.nbytes, 7))[SUMMARY])
    real = np.mean([add_to_filter(cells.copy(), fresh, 7) for fresh in random_keys((2000, 50), seed=1)])
    assert real == pytest.approx((bits / cells.nbytes / 8) ** 7, rel=0.1) and real == pytest.approx(0.01, rel=0.15)


def test_a_key_that_occurs_a_million_times_is_sent_once():
    [(_, keys, counts)] = Question(np.repeat(random_keys(1), 10**6), 64).parts()
    assert len(keys) == 8 and np.frombuffer(counts, np.uint32).tolist() == [10**6]
