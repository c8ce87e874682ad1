"""How well a tokenizer of any kind suits a text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from udfs.tokenizing.encoder import Encoder

_HAN = regex.compile(r"\p{Han}")
CODE_SAMPLES = {
    "4 spaces": "if a:\n    return",
    "12 spaces": "if a:\n            return",
    "2 tabs": "if a:\n\t\treturn",
    "# comment": "a\n    # the sum",
    "// comment": "a; // the sum",
    "/* comment": "/**\n * 求和\n */",
    "number": "x = 1234567.89",
}


def percent(part: float, whole: float) -> float | None:
    return round(100 * float(part) / float(whole), 2) if whole else None


@dataclass(frozen=True)
class Usage:
    counts: NDArray[np.int64]  # of each entry
    failures: int  # texts that do not come back from their ids
    han: int
    whole_han: int  # those that lie within one token


class Gauge:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        # An entry that holds part of a character decodes to U+FFFD there, and a special one to nothing.
        self.entries: list[str] = encoder.tokenizer.decode_batch([[number] for number in range(encoder.size)])
        self.han = np.array([len(_HAN.findall(entry)) for entry in self.entries])
        self.is_single = np.array([len(entry) == 1 and entry != "\ufffd" for entry in self.entries])
        self.is_space = np.array([entry.isspace() for entry in self.entries])

    def usage(self, texts: Sequence[str]) -> Usage:
        runs, failures = [np.zeros(0, np.int32)], 0
        for text in texts:
            try:
                runs.append(self.encoder.encode(text))
                failures += self.encoder.tokenizer.decode(runs[-1].tolist()) != text
            except ValueError:
                failures += 1
        counts = np.bincount(np.concatenate(runs), minlength=self.encoder.size)
        han = sum(len(_HAN.findall(text)) for text in texts)
        return Usage(counts, failures, han, min(int(counts @ self.han), han))

    def on_text(self, texts: Sequence[str], usage: Usage) -> dict[str, float | None]:
        tokens = int(usage.counts.sum())
        characters, size = sum(map(len, texts)), sum(len(text.encode()) for text in texts)
        return {
            "tokens": tokens,
            "characters_per_token": round(characters / tokens, 2) if tokens else None,
            "bytes_per_token": round(size / tokens, 2) if tokens else None,
            "han_fallback_percent": percent(usage.han - usage.whole_han, usage.han),
            "single_character_percent": percent(usage.counts[self.is_single].sum(), tokens),
            "whitespace_percent": percent(usage.counts[self.is_space].sum(), tokens),
            "round_trip_failures": usage.failures,
        }

    def unused(self, usages: Sequence[Usage]) -> list[str]:
        """The entries, other than special ones, that none of the texts needed."""
        used = np.sum([usage.counts for usage in usages], axis=0) > 0
        entries = map(self.encoder.tokenizer.id_to_token, np.flatnonzero(~used & ~self.encoder.is_special).tolist())
        return [entry for entry in entries if entry is not None]

    def split(self, text: str) -> str | None:
        """The text's tokens between bars, with a dot for each space."""
        try:
            return "|".join(self.entries[number].replace(" ", "·") for number in self.encoder.encode(text))
        except ValueError:
            return None
