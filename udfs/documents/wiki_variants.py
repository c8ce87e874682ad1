"""The `-{...}-` markup of wikis that show one source in several scripts, as the Chinese Wikipedia does.

https://www.mediawiki.org/wiki/Writing_systems/Syntax
"""

import re

from udfs.text.han import to_simplified, to_traditional

CONVERTING_LANGUAGES = frozenset(["zh", "gan", "wuu", "yue", "lzh", "sr", "sh", "kk", "uz", "ku", "crh", "tg"])

# The innermost rule. `-{{` is a hyphen before a template.
_OPENING = r"-\{(?!\{[^{])"
_RULE = re.compile(rf"{_OPENING}((?:(?!{_OPENING}|\}}-).)*+)\}}-", re.DOTALL)
_NESTING = 4
_FLAGS = re.compile(r"([A-Za-z; -]*)\|")
_SILENT_FLAGS = frozenset("HT-")
_CHOICE = re.compile(
    rf"(?:^|;)\s*+(?:[^;:=]*+=>\s*+)?((?:{'|'.join(sorted(CONVERTING_LANGUAGES))})(?:-[a-z]+)?)\s*:", re.IGNORECASE
)
_SIMPLIFIED = ("zh-cn", "zh-hans", "zh-sg", "zh-my", "zh")
_TRADITIONAL = ("zh-tw", "zh-hant", "zh-hk", "zh-mo", "zh")


def _preference(wikitext: str) -> tuple[str, ...]:
    """The variants of the script that most of the page is written in."""
    points = set(map(ord, wikitext))
    is_traditional = len(points & to_simplified().keys()) > len(points & to_traditional().keys())
    return _TRADITIONAL if is_traditional else _SIMPLIFIED


def _shown(rule: str, preference: tuple[str, ...]) -> str:
    if match := _FLAGS.match(rule):
        flags, rule = {flag.strip() for flag in match[1].split(";")}, rule[match.end() :]
        if flags & _SILENT_FLAGS:
            return ""
        if "R" in flags:
            return rule
    before, *parts = _CHOICE.split(rule)
    if before.strip() or not parts:
        return rule
    choices = {name.lower(): text.strip().removesuffix(";") for name, text in zip(parts[::2], parts[1::2], strict=True)}
    return choices[next(name for name in (*preference, *choices) if name in choices)]


def resolve_variants(wikitext: str) -> str:
    if "-{" not in wikitext:
        return wikitext
    preference = _preference(wikitext)
    for _ in range(_NESTING):
        wikitext = _RULE.sub(lambda match: _shown(match[1], preference), wikitext)
    return wikitext
