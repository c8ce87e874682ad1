"""The form of a text that CCNet's published language models expect (cc_net/text_normalizer.py)."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

_PUNCTUATION = {
    **dict(zip("，。、´’∶：？！（）；–━►～〈〉【】％", ",.,''::?!();---~<>[]%", strict=True)),
    **dict.fromkeys("„”“«»」「《》", '"'),
    **{"—": " - ", "．": ". ", "…": "..."},
}


class _Spellings(dict[int, str]):
    """What each character becomes, worked out when it is first met."""

    def __missing__(self, point: int) -> str:
        parts = unicodedata.normalize("NFD", chr(point).lower())
        kept = (part for part in parts if unicodedata.category(part) not in ("Mn", "Cc"))
        self[point] = "".join("0" if part.isdecimal() else _PUNCTUATION.get(part, part) for part in kept)
        return self[point]


_SPELLINGS = _Spellings()


def normalize(text: str) -> str:
    """Line breaks are deleted with the other control characters, so a document is one sentence."""
    # A sigma's lower case depends on its neighbours.
    return text.lower().translate(_SPELLINGS)


def origins(text: str) -> NDArray[np.int64]:
    """For each character of `normalize(text)`, the offset of the one it came from."""
    lengths = np.fromiter((len(_SPELLINGS[ord(character)]) for character in text), np.int64, len(text))
    return np.repeat(np.arange(len(text)), lengths)
