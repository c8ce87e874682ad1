"""The words of a passage that are worth hiding, and whether an answer gives one back."""

import re
from collections.abc import Iterator

from udfs.text.characters import as_text
from udfs.text.folding import folded_points

_HAN = "\u3400-\u9fff"
_CANDIDATE = re.compile(rf"(?P<han>[{_HAN}]+)|\d+(?:[.,]\d+)*(?![^\W{_HAN}])|[^\W{_HAN}]+")
_SHORTEST_NAME, _SHORTEST_WORD, _LONGEST_WORD = 3, 4, 30
# A model that reads from left to right needs some of the passage to know it by.
_LEAD_BYTES = 40
# Room for "The missing word is", but not for a list of guesses.
_SPARE_CHARACTERS = 30


def folded(text: str) -> str:
    return as_text(folded_points(text))


def _words(text: str) -> Iterator[tuple[int, str]]:
    import rjieba

    for match in _CANDIDATE.finditer(text):
        word, start = match[0], match.start()
        if not match["han"]:
            if len(word) >= (_SHORTEST_WORD if word.islower() else _SHORTEST_NAME):
                yield start, word
            continue
        for piece, tag in rjieba.tag(word):
            # Nouns and names, numerals, and words that the dictionary lacks.
            if len(piece) > 1 and tag[0] in "nmx":
                yield start, piece
            start += len(piece)


def candidates(text: str) -> list[tuple[int, str]]:
    """Each with its start. A word that stands elsewhere in the passage, even within another, could be copied."""
    whole, lead = folded(text), len(text.encode()[:_LEAD_BYTES].decode(errors="ignore"))
    return [
        (start, word)
        for start, word in _words(text)
        if start >= lead and len(word) <= _LONGEST_WORD and whole.count(folded(word)) == 1
    ]


def _pattern(term: str) -> re.Pattern[str]:
    edge = rf"[^\W_{_HAN}]"
    before, after = ("", "") if re.match(f"[{_HAN}]", term) else (f"(?<!{edge})", f"(?!{edge})")
    return re.compile(before + re.escape(folded(term)) + after)


def continues_with(answer: str, term: str) -> bool:
    return bool(_pattern(term).match(folded(answer).lstrip()))


def names(answer: str, term: str) -> bool:
    line = folded(answer).strip().partition("\n")[0]
    return bool(_pattern(term).search(line[: len(term) + _SPARE_CHARACTERS]))
