"""fastText models that name languages, such as lid.176, GlotLID and NLLB's."""

import functools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from udfs.text.fasttext_files import labels_in
from udfs.text.language_codes import Label, names_languages, read_label

# A text's likeliest labels, with their probabilities.
Guess = Callable[[str], list[tuple[Label, float]]]

_CANDIDATES, _LEAST_PROBABILITY = 16, 0.001


def fault_of(path: Path) -> str | None:
    """Why a file cannot name languages."""
    try:
        labels = labels_in(path)
    except ValueError as error:
        return str(error)
    if not names_languages(labels):
        return f"does not name languages: its labels are {', '.join(labels[:5]) or 'without `__label__`'}"
    return None


@functools.lru_cache(maxsize=1)
def load(path: Path) -> Guess:
    import fasttext

    model = fasttext.load_model(str(path))

    def guess(text: str) -> list[tuple[Label, float]]:
        # fastText stops at a line end or a `</s>`.
        line = text.replace("\n", " ").replace("</s>", " ")
        (labels,), (probabilities,) = model.predict([line], _CANDIDATES, _LEAST_PROBABILITY)
        return list(zip(map(read_label, labels), map(float, probabilities), strict=True))

    return guess


def by_language(guesses: list[tuple[Label, float]], script: str | None = None) -> dict[str, float]:
    """The probability of each language, or of each that is written in this script."""
    totals: dict[str, float] = defaultdict(float)
    for label, probability in guesses:
        if script is None or label.fits(script):
            totals[label.language] += probability
    return totals
