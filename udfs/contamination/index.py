"""The index of benchmark items. It is as large as the benchmarks, whatever the corpus."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udfs.contamination.letters import SEED_BYTES, Bytes, Letters, letters_of, seed_keys
from udfs.hashing import Hashes

SOUGHT, TOO_SHORT, ONLY_TEMPLATE = "sought", "too short", "only template"
# A shorter choice or answer is often a well-known sentence, which gives nothing away without its question.
_WORDS_OF_LONE_FIELD = 50
_SIEVE_BITS_PER_SEED = 32

Numbers = NDArray[np.int64]
Marks = NDArray[np.bool_]


class Index(NamedTuple):
    """Words are numbered through all items."""

    content: Bytes
    word_bounds: Numbers  # in `content`
    item_bounds: Numbers  # in words
    is_own: Marks  # whether a word lies outside every template
    is_seed: Marks  # whether a seed that is no template starts at a word
    keys: Hashes  # of those seeds, sorted
    seed_words: Numbers  # where each starts
    sieve: Bytes  # a bit for the start of each key, which spares most words of a page the search
    views: Numbers  # rows of a first word and an end: the stretches of an item that give it away
    view_bounds: Numbers  # item i has the rows from view_bounds[i] up to view_bounds[i + 1]


def _running(sizes: Sequence[int] | Marks) -> Numbers:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _views(parts: list[Letters], first: int, min_words: int) -> Iterator[tuple[int, int]]:
    """The whole item, its question, and any long field."""
    bounds = list(itertools.accumulate((len(part.places) for part in parts), initial=first))
    if sum(part.words for part in parts) >= min_words:
        yield bounds[0], bounds[-1]
    for number, part in enumerate(parts if len(parts) > 1 else []):
        if part.words >= (max(min_words, _WORDS_OF_LONE_FIELD) if number else min_words):
            yield bounds[number], bounds[number + 1]


def _shared(keys: Hashes, owners: Numbers, max_shared: int) -> Marks:
    """Whether each key has more than `max_shared` different owners."""
    order = np.lexsort((owners, keys))
    keys, owners = keys[order], owners[order]
    is_new_key, is_new_owner = np.ones((2, len(keys)), np.bool_)
    is_new_key[1:], is_new_owner[1:] = keys[1:] != keys[:-1], owners[1:] != owners[:-1]
    numbers = np.cumsum(is_new_key)
    shared = np.empty(len(keys), np.bool_)
    shared[order] = np.bincount(numbers, is_new_key | is_new_owner)[numbers] > max_shared
    return shared


def _sieve(keys: Hashes) -> Bytes:
    sieve = np.zeros(len(keys) * _SIEVE_BITS_PER_SEED // 8 + 1, np.uint8)
    np.bitwise_or.at(sieve, (keys >> 32) * len(sieve) >> 32, (1 << (keys & 7)).astype(np.uint8))
    return sieve


def build_index(items: Sequence[Sequence[str]], min_words: int, max_shared: int) -> tuple[Index, list[str]]:
    """Each item is the texts of its fields, and at least one has some. Also says of each whether it is sought."""
    spelt = [[letters_of(text) for text in item] for item in items]
    parts = list(itertools.chain.from_iterable(spelt))
    content = np.concatenate([part.content for part in parts])
    word_bounds = _running(np.concatenate([np.diff(part.bounds) for part in parts]))
    item_bounds = _running([sum(len(part.places) for part in item) for item in spelt])
    item_of = np.repeat(np.arange(len(items)), np.diff(item_bounds))
    starts, edges = word_bounds[:-1], word_bounds[item_bounds]
    words = np.flatnonzero(starts + SEED_BYTES <= edges[item_of + 1])
    keys = seed_keys(content)[starts[words]]

    # An item that the files hold many times is one item, not a template.
    firsts: dict[bytes, int] = {}
    twins = [firsts.setdefault(content[a:b].tobytes(), item) for item, (a, b) in enumerate(itertools.pairwise(edges))]
    is_template = _shared(keys, np.array(twins)[item_of[words]], max_shared)
    template_ends = np.zeros(len(starts), np.int64)
    template_ends[words[is_template]] = starts[words[is_template]] + SEED_BYTES
    is_own = np.maximum.accumulate(template_ends) <= starts
    is_seed = np.zeros(len(starts), np.bool_)
    is_seed[words[~is_template]] = True
    order = np.argsort(keys[~is_template], kind="stable")
    keys, words = keys[~is_template][order], words[~is_template][order]

    own_before, seeds_before = _running(is_own), _running(is_seed)
    views, fates = [], []
    for item, first in zip(spelt, item_bounds.tolist(), strict=False):
        long = [(a, b) for a, b in _views(item, first, min_words) if word_bounds[b] - word_bounds[a] >= SEED_BYTES]
        views.append([(a, b) for a, b in long if own_before[b] > own_before[a] and seeds_before[b] > seeds_before[a]])
        fates.append(SOUGHT if views[-1] else ONLY_TEMPLATE if long else TOO_SHORT)
    rows = np.array(list(itertools.chain.from_iterable(views)), np.int64).reshape(-1, 2)
    view_bounds = _running(list(map(len, views)))
    return Index(
        content, word_bounds, item_bounds, is_own, is_seed, keys, words, _sieve(keys), rows, view_bounds
    ), fates
