"""Judging an SPDX expression by lists of allowed and denied licences, and a page by its opt-out signals."""

import functools
import re
from collections.abc import Iterable

from udfs.licensing.statements import license_named

DENIED, NOT_ALLOWED, MISSING = "license_denied", "license_not_allowed", "license_missing"
# From best to worst: OR takes the best of its terms, and AND the worst.
_VERDICTS = (None, NOT_ALLOWED, DENIED)
_TOKEN = re.compile(r"[()]|[^\s()]+(?:\s+WITH\s+[^\s()]+)?", re.IGNORECASE)
_SEVERAL = re.compile("[,;]| AND | OR ", re.IGNORECASE)
_SOME_VERSIONS = ("", "-1.0", "-1.1", "-1.3", "-2.0", "-3.0", "-4.0")

_AGAINST_TRAINING = {"noai", "noml", "notrain", "noaitraining"}
# Said to one of the crawlers that gather training text, these refuse that too. Said to all, they are about search.
_AGAINST_CRAWLING = {"none", "noindex", "noarchive", "disallow"}
_TRAINING_CRAWLERS = {
    *("amazonbot", "anthropic-ai", "applebot-extended", "bytespider", "ccbot", "claudebot", "diffbot", "facebookbot"),
    *("google-extended", "gptbot", "meta-externalagent", "omgilibot", "ai2bot"),
}


def _pattern_of(entry: str) -> str:
    """`*` is any run of characters. A name without a version, or without `-only`, covers each."""
    named: str | None = entry
    if "*" not in entry and not any(_is_spelt_so(entry + version) for version in _SOME_VERSIONS):
        named = license_named(entry)
    if named is None or _SEVERAL.search(f"{entry} {named}"):
        raise ValueError(f"'{entry}' is not one SPDX id such as MIT, nor a pattern such as CC-BY-NC*")
    return ".*".join(map(re.escape, named.split("*"))) + r"(?:-\d+\.\d+)?(?:-only|-or-later|\+)?"


def _is_spelt_so(name: str) -> bool:
    return (license_named(name) or "?").lower().removesuffix("-only") == name.lower().removesuffix("-only")


def _compiled(entries: Iterable[str]) -> re.Pattern[str] | None:
    patterns = [_pattern_of(entry.strip()) for entry in entries]
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None


class LicensePolicy:
    """Raises ValueError for an entry that names no licence."""

    def __init__(self, allow: Iterable[str], deny: Iterable[str], drop_unlicensed: bool) -> None:
        self.allow, self.deny, self.drop_unlicensed = _compiled(allow), _compiled(deny), drop_unlicensed
        self.drop_reason = functools.lru_cache(maxsize=4096)(self._drop_reason)

    def _term(self, term: str) -> int:
        """An exception only permits more, so a licence's entry covers it unless the two are listed together."""
        for name in (term, term.split()[0]):
            if self.deny and self.deny.fullmatch(name):
                return _VERDICTS.index(DENIED)
            if self.allow and self.allow.fullmatch(name):
                return _VERDICTS.index(None)
        return _VERDICTS.index(NOT_ALLOWED if self.allow else None)

    def _drop_reason(self, expression: str | None) -> str | None:
        if not expression:
            return MISSING if self.drop_unlicensed else None
        # For each open bracket: the best of its finished choices, and the worst term of the current one.
        worst = len(_VERDICTS) - 1
        levels = [[worst, 0]]
        for token in _TOKEN.findall(expression):
            if token == "(":
                levels.append([worst, 0])
            elif token == "OR":
                levels[-1] = [min(levels[-1]), 0]
            elif token != "AND":
                verdict = min(levels.pop()) if token == ")" and len(levels) > 1 else self._term(token)
                levels[-1][1] = max(levels[-1][1], verdict)
        return _VERDICTS[max(map(min, levels))]


def opt_out(robots: str | None, tdm_reservation: str | None) -> str | None:
    """`robots` holds directives such as `noai` and `gptbot:noindex`, as a JSON list or between commas."""
    for crawler, directive in re.findall(r"(?:([\w-]+): *)?([\w-]+)", (robots or "").lower()):
        if directive in _AGAINST_TRAINING or (crawler in _TRAINING_CRAWLERS and directive in _AGAINST_CRAWLING):
            return "opt_out_robots"
    return "opt_out_tdm" if (tdm_reservation or "").strip().lower() in ("true", "1", "1.0") else None
