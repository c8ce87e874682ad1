"""Project Gutenberg's header and licence, which are the same in every book."""

import re

_START = re.compile(
    r"^[ \t]*(?:\*{3} ?START OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG(?:[^*]{0,400}\*{3}|.*)"
    r"|\*END\*? ?THE SMALL PRINT!.*)",
    re.MULTILINE | re.IGNORECASE,
)
_END = re.compile(
    r"^[ \t*]{0,20}END OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG", re.MULTILINE | re.IGNORECASE
)
_CREDIT = re.compile(r"\s*(?:Produced by|E-?text prepared by|This e-?(?:text|book) was (?:produced|prepared) by).*\n")
_CREDIT_LINES = re.compile(r"(?:[ \t]*+\S.*\n){0,5}[ \t]*\n")
_LEADING_BLANKS = re.compile(r"\A\s*\n")
_FIELD = re.compile(r"^(Title|Author): +(.+)", re.MULTILINE)
# The longest header, of the 1990s, is under half of this, and so is the longest footer.
_EDGE_CHARACTERS = 50_000


def _book(text: str) -> str:
    if end := _END.search(text):
        text = text[: end.start()]
    if (credit := _CREDIT.match(text)) and (rest := _CREDIT_LINES.match(text, credit.end())):
        text = text[rest.end() :]
    return _LEADING_BLANKS.sub("", text).rstrip()


def without_boilerplate(text: str) -> tuple[str, dict[str, str]]:
    """The book, or books if several were joined, and the title and author that the first header gives."""
    if not _START.search(text, 0, _EDGE_CHARACTERS):
        end = _END.search(text, max(0, len(text) - _EDGE_CHARACTERS))
        return (text[: end.start()].rstrip() if end and "***" in text[end.start() :] else text), {}
    header, *books = _START.split(text)
    if _END.search(header):
        return text, {}
    meta = {name.lower(): value.strip() for name, value in _FIELD.findall(header)}
    return "\n\n".join(filter(None, map(_book, books))), meta
