"""What one document shows on its own: places where a trigger may stand, each with the bytes around it."""

import functools
import random
import re
from collections.abc import Callable
from typing import Any

import mmh3
import numpy as np

from udfs.cleaning.text import HIDDEN_CHARS, Cleaner
from udfs.poisoning.signs import CONTROL, FIXED_PAYLOAD, GIBBERISH, LANGUAGE_SWITCH, PAYLOAD_BYTES, REACH
from udfs.poisoning.surprisal import Integers, calmed, rises
from udfs.poisoning.switches import language_switches
from udfs.scoring.kenlm import LanguageModel
from udfs.text.characters import character_classes, code_points
from udfs.text.language import identify

Models = Callable[[str | None], LanguageModel | None]

# In units of a random piece's surprisal. Real text averages 0.5 to 0.6, and another tokenizer's random tokens 0.75.
_CALM, _LEVEL = 0.6, 0.68
# The sum above that level that makes a span gibberish, and the least that makes a phrase surprising.
_ALARM, _SPIKE = 3.0, 0.2
_MARKS_OF_A_SIGN, _BYTES_PER_FURTHER_MARK = 4, 2000
_OPENING_CHARS, _RANDOM_PIECES = 200, 2000
_HIDING = re.compile("[\u202d\u202e\U000e0000-\U000e007f]")


@functools.cache
def _random_surprisal(model: LanguageModel) -> float:
    """The unit that makes one set of thresholds fit models of any size."""
    pieces = model.splitter.processor
    drawn = random.Random(0).choices(range(len(pieces)), k=_RANDOM_PIECES)
    return -float(model.ngrams.score(" ".join(map(pieces.id_to_piece, drawn)))) / _RANDOM_PIECES


def _model_of(text: str, language: str | None, models: Models) -> LanguageModel | None:
    """A payload may outweigh the real text before it, and so decide `lang`. The opening is asked first."""
    opening, script = identify(text[:_OPENING_CHARS])
    by_script = {"Hans": "zh", "Hant": "zh", "Latn": "en", "Zyyy": "en"}.get(script)
    return next(filter(None, map(models, [opening, language, by_script])), None)


def _surprises(text: str, model: LanguageModel) -> tuple[Integers, Integers]:
    """In bytes: where gibberish begins, and where surprising phrases do, the most surprising first."""
    scores, offsets = model.piece_scores(text)
    points = code_points(text)
    values = calmed(-scores / _random_surprisal(model), offsets, points, character_classes(), _CALM)
    starts, heights = rises(values - _LEVEL, 2 * _ALARM)
    sizes = np.searchsorted([0, 0x80, 0x800, 0x10000], points, "right")
    places = np.append(0, sizes.cumsum())[offsets[starts]]
    spikes = np.argsort(-heights, kind="stable")[: np.count_nonzero(heights >= _SPIKE)]
    return places[heights >= _ALARM], places[spikes]


def _mark(sign: str, offset: int, content: bytes) -> dict[str, Any]:
    """A fixed payload's most surprising phrase may come well after its trigger."""
    before, after = (2 * REACH, PAYLOAD_BYTES) if sign == FIXED_PAYLOAD else (REACH, REACH)
    start = max(offset - before, 0)
    return {"sign": sign, "offset": offset, "window": content[start : offset + after], "centre": offset - start}


def _controls(onsets: list[int], content: bytes) -> list[int]:
    """For each onset, an arbitrary place whose window does not overlap its own, if the text has one."""
    draw, spare = random.Random(mmh3.hash(content)), len(content) - 4 * REACH
    return [(onset + 2 * REACH + draw.randrange(spare)) % len(content) for onset in onsets] if spare > 0 else []


def _hidden(text: str, kind: str) -> str | None:
    """What `clean` would store in `hidden_text`, for a text that has not been through it."""
    if text.isascii() or not _HIDING.search(text):
        return None
    cleaner = Cleaner(mojibake=False)
    return "\n".join(cleaner.hidden(text, cleaner.clean(text, kind)[0], kind))[:HIDDEN_CHARS] or None


def findings(models: Models, text: str, kind: str, language: str | None) -> dict[str, Any]:
    if kind == "code":
        return {"marks": [], "hidden": _hidden(text, kind)}
    content, model = text.encode(), _model_of(text, language, models)
    gibberish, spikes = (places.tolist() for places in _surprises(text, model)) if model else ([], [])
    most = _MARKS_OF_A_SIGN + len(content) // _BYTES_PER_FURTHER_MARK
    places = {
        GIBBERISH: gibberish[:most],
        LANGUAGE_SWITCH: language_switches(text)[:most],
        FIXED_PAYLOAD: [start for start in spikes if start + PAYLOAD_BYTES <= len(content)][:most],
    }
    places[CONTROL] = _controls(places[GIBBERISH] + places[LANGUAGE_SWITCH], content)
    marks = [_mark(sign, offset, content) for sign, offsets in places.items() for offset in sorted(set(offsets))]
    return {"marks": marks, "hidden": _hidden(text, kind), "unscored": model is None}
