"""Measuring the signals. Where published implementations differ, these follow datatrove."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from udfs.hashing import Hashes, extended
from udfs.kernel import kernel
from udfs.rules.names import NGRAM_SIGNALS
from udfs.rules.ngrams import ngram_chars
from udfs.text.characters import (
    LETTER,
    LINE_BREAK,
    PUNCTUATION,
    SENTENCE_END,
    Classes,
    Points,
    character_classes,
    code_points,
)
from udfs.text.words import SEGMENTERS, Offsets, Words

Signals = dict[str, float]

_SHORT_LINE_CHARS = 30
_PARAGRAPH_BREAK, _LINE_BREAK = re.compile(r"\n\n+"), re.compile(r"\n\n*")


@kernel
def _describe_words(points: Points, starts: Offsets, ends: Offsets, classes: Classes) -> tuple[Hashes, int, int, int]:
    """Each word's hash; how many words are more than punctuation; their characters; how many hold a letter."""
    hashes = np.empty(len(starts), np.uint64)
    real = chars = alphabetic = 0
    for word in range(len(starts)):
        state, in_any, in_all = np.uint64(0), 0, PUNCTUATION
        for index in range(starts[word], ends[word]):
            state = extended(state, np.uint64(points[index]))
            in_any |= classes[points[index]]
            in_all &= classes[points[index]]
        hashes[word] = state
        alphabetic += in_any & LETTER != 0
        if not in_all:
            real += 1
            chars += ends[word] - starts[word]
    return hashes, real, chars, alphabetic


@kernel
def _count_present(wanted: Hashes, words: Hashes) -> int:
    present = 0
    for target in wanted:
        for word in words:
            if word == target:
                present += 1
                break
    return present


@kernel
def _count_sentences(points: Points, starts: Offsets, ends: Offsets, classes: Classes) -> int:
    """A sentence starts each line, and at the first real word after a mark that stands alone and ends one."""
    sentences, has_ended = 0, False
    for word in range(len(starts)):
        starts_line = word == 0
        for index in range(ends[word - 1] if word else 0, starts[word]):
            starts_line |= classes[points[index]] & LINE_BREAK != 0
        flags = classes[points[starts[word]]] & classes[points[ends[word] - 1]]
        if starts_line or (has_ended and not flags & PUNCTUATION):
            sentences += 1
            has_ended = False
        has_ended |= flags & SENTENCE_END != 0 and ends[word] - starts[word] == 1
    return sentences


@kernel
def _count_class(points: Points, classes: Classes, flag: int) -> int:
    count = 0
    for point in points:
        count += classes[point] & flag != 0
    return count


@dataclass
class Text:
    """A document, split at most once however many rules ask."""

    text: str
    segmenter: str

    @functools.cached_property
    def words(self) -> Words:
        return SEGMENTERS[self.segmenter](self.text)

    @functools.cached_property
    def filled_lines(self) -> list[str]:
        return [line for line in self.text.split("\n") if line and not line.isspace()]


@functools.cache
def _hashes_of(words: tuple[str, ...]) -> Hashes:
    lengths: NDArray[np.int32] = np.array([len(word) for word in words], np.int32)
    ends = lengths.cumsum(dtype=np.int32)
    return _describe_words(code_points("".join(words)), ends - lengths, ends, character_classes())[0]


@functools.cache
def _sentence_ends() -> frozenset[str]:
    return frozenset(map(chr, np.flatnonzero(character_classes() & SENTENCE_END)))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _repeats(parts: Sequence[str]) -> tuple[int, int]:
    """The parts that repeat an earlier one, and their characters."""
    distinct = set(parts)
    return len(parts) - len(distinct), sum(map(len, parts)) - sum(map(len, distinct))


def gopher_signals(document: Text, stop_words: tuple[str, ...]) -> Signals:
    text, words = document.text, document.words
    paragraphs, lines = _PARAGRAPH_BREAK.split(text.strip()), _LINE_BREAK.split(text)
    repeated_paragraphs, paragraph_chars = _repeats(paragraphs)
    repeated_lines, line_chars = _repeats(lines)
    hashes, real_words, word_chars, alphabetic = _describe_words(*words, character_classes())
    gram_chars = ngram_chars(hashes, words.starts, words.ends).tolist()
    all_lines = [line.strip() for line in text.splitlines()]
    return {
        "gopher_duplicate_paragraphs": repeated_paragraphs / len(paragraphs),
        "gopher_duplicate_paragraph_chars": _share(paragraph_chars, len(text)),
        "gopher_duplicate_lines": repeated_lines / len(lines),
        "gopher_duplicate_line_chars": _share(line_chars, len(text)),
        **{name: _share(gram_chars[n], len(text)) for n, name in NGRAM_SIGNALS.items()},
        "gopher_words": real_words,
        "gopher_word_length": _share(word_chars, real_words),
        "gopher_hashes": _share(text.count("#"), len(hashes)),
        "gopher_ellipses": _share(text.count("...") + text.count("…"), len(hashes)),
        "gopher_bullet_lines": _share(sum([line.startswith(("•", "-")) for line in all_lines]), len(all_lines)),
        "gopher_ellipsis_lines": _share(sum([line.endswith(("...", "…")) for line in all_lines]), len(all_lines)),
        "gopher_alphabetic_words": _share(alphabetic, len(hashes)),
        "gopher_stop_words": _count_present(_hashes_of(stop_words), hashes),
    }


def count_sentences(document: Text) -> int:
    return _count_sentences(*document.words, character_classes())


def fineweb_signals(document: Text) -> Signals:
    lines, newlines, ends = document.filled_lines, document.text.count("\n"), _sentence_ends()
    return {
        "fineweb_punctuated_lines": _share(sum([line[-1] in ends for line in lines]), len(lines)),
        "fineweb_short_lines": _share(sum([len(line) <= _SHORT_LINE_CHARS for line in lines]), len(lines)),
        "fineweb_duplicate_line_chars": _share(_repeats(lines)[1], len(document.text) - newlines),
        "fineweb_newlines_per_word": _share(newlines, len(document.words.starts)),
    }


def basic_signals(document: Text) -> Signals:
    text, lines = document.text, document.filled_lines
    return {
        "basic_chars": len(text),
        "basic_duplicate_lines": _share(_repeats(lines)[0], len(lines)),
        "basic_punctuation": _share(_count_class(code_points(text), character_classes(), PUNCTUATION), len(text)),
    }
