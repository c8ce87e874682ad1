"""Parting a model's reasoning from its answer, where the server has not."""

import difflib
import itertools
import re

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_OPEN_QUOTE, _CLOSING_QUOTES = re.compile(r"""(?:[`“‘「]|(?<![\w.!?])["'])\Z"""), tuple("`”’」\"'")
# The end of a text that stops in the middle of a sentence, with a space or without.
_MID_SENTENCE = re.compile(r"[\w,:，：、(（]( ?)\Z")
_CONTEXT_CHARS, _RESEMBLANCE = 60, 0.6
_MOST_PLACES = 50


def _places(tag: str, text: str) -> list[int]:
    return [found.start() for found in itertools.islice(re.finditer(re.escape(tag), text), _MOST_PLACES)]


def _before(text: str, place: int) -> str:
    return text[max(0, place - _CONTEXT_CHARS) : place]


def _is_spoken_of(tag: str, text: str, place: int, prompt: str) -> bool:
    """Whether the tag is in quotes, or is a word of a sentence. Chinese sets no spaces around it."""
    before, after = _before(text, place), text[place + len(tag) : place + len(tag) + 2]
    if _OPEN_QUOTE.search(before) and after.startswith(_CLOSING_QUOTES):
        return True
    sentence = _MID_SENTENCE.search(before)
    goes_on = after[:1] not in ("", "\n") and not after.strip()[:1].isupper()
    return bool(sentence and after != "\n\n" and (tag in prompt or (sentence[1] and goes_on)))


def _is_copied(tag: str, text: str, place: int, prompt: str) -> bool:
    """Whether much the same words lead up to the tag in the prompt."""
    ours = _before(text, place).strip()
    theirs = (_before(prompt, there).strip()[-len(ours) :] for there in _places(tag, prompt))
    return any(difflib.SequenceMatcher(None, ours, words).ratio() >= _RESEMBLANCE for words in theirs)


def _end_of_reasoning(opening: str, closing: str, text: str, prompt: str) -> int | None:
    places = _places(closing, text)
    own = [place for place in places if not _is_spoken_of(closing, text, place, prompt)]
    if text.lstrip().startswith(opening):
        if opening in prompt and not own and text.lstrip()[len(opening) :][:1] != "\n":
            return None
        if not places:
            return len(text)
        place = (own or places)[0]
    elif not own or re.search(f"(?m)^ *{re.escape(opening)}", text[: own[0]]):  # a whole block within is an example
        return None
    else:
        place = own[0]
    return None if _is_copied(closing, text, place, prompt) else place + len(closing)


def without_reasoning(text: str, prompt: str) -> str:
    """The opening tag may be missing, since many chat templates end with it."""
    ends = (_end_of_reasoning(opening, closing, text, prompt) for opening, closing in _TAGS.items())
    return text[end:].lstrip() if (end := min(filter(None, ends), default=0)) else text
