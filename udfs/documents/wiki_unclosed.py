"""Sparing the wikitext parser markup that nothing closes: for each such mark it reads on to the page's end."""

import re
from collections import defaultdict

from mwparserfromhell.definitions import is_single

# The parser decides for itself what is text on a page with no more than these.
_MOST_UNCLOSED = 100
_MARK = re.compile(r"[\[\]{}]|<(?P<slash>/?)(?P<name>[^\s<>/\[\]{}]++)(?P<rest>[^<>]*+>)?")
_OPENER_OF = {"]": "[", "}": "{"}


def _unclosed(wikitext: str) -> list[re.Match[str]]:
    waiting = defaultdict[str, list[re.Match[str]]](list)
    for mark in _MARK.finditer(wikitext):
        name = f"<{mark['name'].lower()}" if mark["name"] else _OPENER_OF.get(mark[0], mark[0])
        if mark["slash"] or mark[0] in _OPENER_OF:
            del waiting[name][-1:]
        elif not (mark["rest"] and (mark["rest"].endswith("/>") or is_single(mark["name"]))):
            waiting[name].append(mark)
    return sorted((mark for marks in waiting.values() for mark in marks), key=re.Match.start)


def with_unclosed_as_text(wikitext: str, stray: re.Pattern[str]) -> str:
    """Each gets an entity for its first character, or goes if it is `stray`."""
    if len(marks := _unclosed(wikitext)) <= _MOST_UNCLOSED:
        return wikitext
    pieces, position = [], 0
    for mark in marks:
        spelt = "" if stray.fullmatch(mark[0]) else f"&#{ord(mark[0][0])};{mark[0][1:]}"
        pieces += [wikitext[position : mark.start()], spelt]
        position = mark.end()
    return "".join([*pieces, wikitext[position:]])
