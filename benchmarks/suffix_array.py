"""Repeated passages as a real suffix array finds them, which is what dedup_substring is held to."""

import numpy as np
import regex
from pydivsufsort import divsufsort, kasai

from udfs.text.characters import as_text
from udfs.text.folding import folded_points

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{Nd}}]]|[\p{{L}}\p{{Nd}}][[\p{{L}}\p{{Nd}}\p{{M}}]--[{_UNSPACED}]]*", regex.V1
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(as_text(folded_points(text)))


def suffix_array_marks(documents: list[list[str]], width: int) -> list[list[bool]]:
    """For each list of words, which lie in a run of `width` that occurred before. No hash is involved."""
    numbers: dict[str | int, int] = {}
    # A separator of its own after each document, so that no repeat runs over the end of one.
    ended: list[list[str | int]] = [[*words, number] for number, words in enumerate(documents)]
    corpus = np.array([numbers.setdefault(word, len(numbers)) for words in ended for word in words], np.int32)
    suffixes = divsufsort(corpus)
    opens_group = np.concatenate([[True], kasai(corpus, suffixes)[:-1] < width])
    earliest = np.minimum.reduceat(suffixes, np.flatnonzero(opens_group))[np.cumsum(opens_group) - 1]
    marks = np.zeros(len(corpus), bool)
    for start in suffixes[suffixes != earliest]:
        marks[start : start + width] = True
    return [own[:-1].tolist() for own in np.split(marks, np.cumsum(list(map(len, ended)))[:-1])]
