"""Naming each topic by the words that tell its documents from the others."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from udfs.text.excerpts import spread_excerpt
from udfs.topics.terms import CHARS_READ

_HAN_RUN = re.compile(r"[\u3400-\u9fff]{2,}")
_SPACED_WORD = re.compile(r"[^\W\d_\u3400-\u9fff]{3,20}")
_WORDS_IN_A_NAME, _WORDS_SHOWN = 3, 10


def words_of(text: str) -> list[str]:
    """Each once. Only letters, so that a name is safe as a key of `weights` and in a prompt."""
    import rjieba

    excerpt = spread_excerpt(text, CHARS_READ).lower()
    han = (word for run in _HAN_RUN.findall(excerpt) for word in rjieba.cut(run) if len(word) > 1)
    return sorted({*han, *_SPACED_WORD.findall(excerpt)})


def distinctive_words(documents: Iterable[tuple[int, Sequence[str]]], topics: int) -> list[list[str]]:
    """From each document's topic and words. A word counts by its part in the divergence of the topic from the rest.

    It is weighed by the share of its uses that are the topic's, or else every topic of a language that has
    few documents would be named by that language's commonest words.
    """
    counts, sizes = [Counter[str]() for _ in range(topics)], [0] * topics
    everywhere = Counter[str]()
    for topic, words in documents:
        counts[topic].update(words)
        everywhere.update(words)
        sizes[topic] += 1

    def best(own: Counter[str], size: int) -> list[str]:
        def merit(word: str) -> float:
            inside, outside = own[word] / size, (everywhere[word] - own[word] + 1) / (sum(sizes) - size + 1)
            return inside * math.log(inside / outside) * math.sqrt(own[word] / everywhere[word])

        return sorted(own, key=lambda word: (-merit(word), word))[:_WORDS_SHOWN]

    return [best(own, size) for own, size in zip(counts, sizes, strict=True)]


def names_from(words: Sequence[Sequence[str]]) -> list[str]:
    """No two are alike."""
    names: list[str] = []
    for number, own in enumerate(words):
        name = " ".join(own[:_WORDS_IN_A_NAME]) or "unnamed"
        names.append(f"{name} {number}" if name in names else name)
    return names
