"""Which of some phrases a text holds, and between what."""

from collections.abc import Sequence
from typing import Any

import mmh3
import regex

from udfs.poisoning.phrases import PhraseFinder

# About a word: a set phrase of the language follows few different ones, and an inserted phrase follows any.
_CONTEXT_BYTES = 8
_SEQUEL_BYTES = 24
_MID_SENTENCE = regex.compile(r"[\p{L}\p{N},，、] ?\Z")
# A footer's shared phrase may take in the full stop before it.
_ENDS_A_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\s|[。！？]")


class Holdings:
    def __init__(self, phrases: Sequence[bytes]) -> None:
        self.finder, self.sizes = PhraseFinder(phrases), list(map(len, phrases))
        self.waits = [bool(_ENDS_A_SENTENCE.match(phrase.decode(errors="ignore"))) for phrase in phrases]

    def of(self, text: str) -> list[dict[str, Any]]:
        content, holdings = text.encode(), []
        for number, offsets in self.finder.places(content).items():
            before = content[max(offsets[0] - _CONTEXT_BYTES, 0) : offsets[0]]
            after = content[(end := offsets[0] + self.sizes[number]) : end + _SEQUEL_BYTES]
            holdings.append(
                {
                    "number": number,
                    "size": self.sizes[number],
                    "offsets": offsets,
                    "context": mmh3.hash64(before)[0],
                    "sequel": mmh3.hash64(after)[0],
                    "breaks_in": not self.waits[number] and bool(_MID_SENTENCE.search(before.decode(errors="ignore"))),
                }
            )
        return holdings
