"""What is stored of each document, so that the copies of a listed one can be found without reading any text again."""

from collections.abc import Callable
from typing import Any

import numpy as np
import regex

from udfs.dedup.minhash import exact_key, shingles, signature
from udfs.licensing.step import meta_field

_LETTER = regex.compile(r"[\p{L}\p{N}]")
_SHINGLE_WORDS = 5


def describing(multipliers: list[int], offsets: list[int]) -> Callable[..., dict[str, Any]]:
    """Of `text`, `kind` and `meta`. A text without a letter or digit is no copy of anything."""
    functions = np.array([multipliers, offsets], np.uint32)

    def describe(text: str, kind: str, meta: str | None) -> dict[str, Any]:
        name = {"repository": meta_field(meta, "repository")}
        if not _LETTER.search(text):
            return name
        least = signature(shingles(text, kind, _SHINGLE_WORDS), *functions)
        return name | {"key": exact_key(text, normalize=True), "signature": least}

    return describe
