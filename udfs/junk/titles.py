"""A Chinese page whose prose has nothing to do with its title: stolen text, put under a keyword."""

import re
from typing import NamedTuple

from udfs.rules.menus import LABEL, PROSE, line_kinds
from udfs.text.characters import character_classes, code_points

_HAN_RUN = re.compile("[\u4e00-\u9fff]{2,}")
_TITLE_BREAK = re.compile(r"[-,_|，、—【】《》()（）:：]")
_SENTENCE_BREAK = re.compile("[。！？\n]")
_FEWEST_LINES, _FEWEST_PAIRS, _KEYWORD_CHARS, _SENTENCE_CHARS = 10, 6, 6, 12


class Fit(NamedTuple):
    shared: float = 1.0  # of the title's pairs of characters, those that the prose uses apart from quoting the title
    insertions: int = 0  # of the part of the title that the prose quotes most
    sentences: int = 0
    labels: float = 0.0  # the share of lines that are menus and the like


def fit_of(title: str, body: str) -> Fit:
    pairs = {run[start : start + 2] for run in _HAN_RUN.findall(title) for start in range(len(run) - 1)}
    if len(pairs) < _FEWEST_PAIRS or body.count("\n") < _FEWEST_LINES:
        return Fit()
    kinds = line_kinds(code_points(body), character_classes()).tolist()
    lines = zip(body.split("\n"), kinds, strict=True)
    # A heading repeats the title, or the part of it before the site's name.
    prose = "\n".join(line for line, kind in lines if kind == PROSE and line.strip() not in title)
    parts = sorted({part.strip() for part in _TITLE_BREAK.split(title)} - {""}, key=lambda part: (-len(part), part))
    keywords = [part for part in parts if len(part) >= _KEYWORD_CHARS]
    insertions = max(map(prose.count, keywords), default=0)
    for keyword in parts if insertions > 1 else keywords:
        prose = prose.replace(keyword, " ")
    return Fit(
        shared=sum(pair in prose for pair in pairs) / len(pairs),
        insertions=insertions,
        sentences=sum(len(sentence) >= _SENTENCE_CHARS for sentence in _SENTENCE_BREAK.split(prose)),
        labels=kinds.count(LABEL) / len(kinds),
    )
