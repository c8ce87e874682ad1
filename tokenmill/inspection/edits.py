"""What a stage cut from a text or put into it, for people to read."""

import difflib
import re
from collections.abc import Iterator

# A line with the blank ones after it; and a Latin word, a run of spaces, or any other character.
_LINE, _PART = re.compile(r"[^\n]*\n+|[^\n]+"), re.compile(r"[A-Za-z0-9]+| +|.", re.DOTALL)
_CONTEXT_CHARS, _SHOWN_CHARS = 30, 150
# Comparing takes quadratic time, so a longer stretch is compared from its first difference and only so far.
_MOST_COMPARED = 2000


def _differing(old: list[str], new: list[str]) -> tuple[list[str], list[str], str]:
    """Both from their first difference on, and what comes before that."""
    same = next(
        (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    return old[same : same + _MOST_COMPARED], new[same : same + _MOST_COMPARED], "".join(old[:same])


def _marked(before: str, cut: str, put: str, after: str) -> str:
    cut, put = (text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..." for text in (cut, put))
    edit = f"[-{cut}-]" * bool(cut) + f"[+{put}+]" * bool(put)
    return (before[-_CONTEXT_CHARS:] + edit + after[:_CONTEXT_CHARS]).replace("\n", "\\n")


def _within_line(before: str, after: str) -> Iterator[str]:
    old, new, head = _differing(_PART.findall(before), _PART.findall(after))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            parts = old[start:end], new[new_start:new_end], old[end:]
            yield _marked(head + "".join(old[:start]), *map("".join, parts))


def edits(before: str, after: str) -> Iterator[str]:
    """Each on a line, in its context: what was cut as [-this-], and what was put in as [+this+].

    Edits that only touch white space come last, since there are often many and they say least.
    """
    old, new, _ = _differing(_LINE.findall(before), _LINE.findall(after))
    old_letters, new_letters = (["".join(line.split()) for line in side] for side in (old, new))
    lines = difflib.SequenceMatcher(None, old_letters, new_letters)
    for tag, start, end, new_start, new_end in sorted(lines.get_opcodes(), key=lambda code: code[0] == "equal"):
        if end - start == new_end - new_start:
            for pair in zip(old[start:end], new[new_start:new_end], strict=True):
                yield from _within_line(*pair) if pair[0] != pair[1] else ()
        elif tag == "replace":
            yield from _within_line("".join(old[start:end]), "".join(new[new_start:new_end]))
        else:
            yield _marked("", "".join(old[start:end]), "".join(new[new_start:new_end]), "")
