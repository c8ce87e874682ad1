"""C4's rules for single lines, which edit a page before the later rules judge it."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import regex

_CITATION = re.compile(r"\[(?:\d*|edit|citation needed)]")
_CHINESE_WORD = regex.compile(r"\p{Han}|[^\s\p{Han}\p{P}]+")


class Trimmed(NamedTuple):
    text: str
    removed: dict[str, int]  # bytes, by rule
    lorem_ipsum_lines: int
    curly_bracket_lines: int


@dataclass(frozen=True)
class LineRules:
    """Each field is a key of a profile, and the name under which its removals are counted."""

    c4_line_max_word_chars: int | None = None
    c4_line_citations: bool | None = None
    c4_line_end_marks: str | None = None
    c4_line_min_words: int | None = None
    c4_line_javascript: bool | None = None
    c4_line_policy_phrases: tuple[str, ...] | None = None

    def _has_long_word(self, line: str, is_chinese: bool) -> bool:
        limit = self.c4_line_max_word_chars
        if limit is None or len(line) <= limit:
            return False
        return max(map(len, _CHINESE_WORD.findall(line) if is_chinese else line.split()), default=0) > limit

    def _has_few_words(self, line: str, is_chinese: bool) -> bool:
        if not (wanted := self.c4_line_min_words):
            return False
        words = list(itertools.islice(_CHINESE_WORD.finditer(line), wanted)) if is_chinese else line.split(None, wanted)
        return len(words) < wanted

    def _lacks_end_mark(self, line: str) -> bool:
        marks = self.c4_line_end_marks
        return marks is not None and (not line or line[-1] not in marks or line.endswith("..."))

    def trim(self, text: str, is_chinese: bool) -> Trimmed:
        """Apply the rules in C4's order. The tests that condemn a page see only the lines that got that far."""
        lower = text.lower()
        # Most pages hold none of the phrases, and then no line needs searching.
        policy = [phrase for phrase in self.c4_line_policy_phrases or () if phrase in lower]
        has_javascript = self.c4_line_javascript and "javascript" in lower
        has_phrases = policy or has_javascript or "lorem ipsum" in lower
        kept: list[str] = []
        removed = Counter[str]()
        lorem_ipsum = curly_brackets = 0
        for whole in map(str.strip, text.splitlines()):
            line = _CITATION.sub("", whole) if self.c4_line_citations and "[" in whole else whole
            rule = None
            if self._has_long_word(whole, is_chinese):
                rule = "c4_line_max_word_chars"
            elif self._lacks_end_mark(line):
                rule = "c4_line_end_marks"
            elif self._has_few_words(whole, is_chinese):
                rule = "c4_line_min_words"
            else:
                phrases = line.lower() if has_phrases else ""
                lorem_ipsum += "lorem ipsum" in phrases
                if has_javascript and "javascript" in phrases:
                    rule = "c4_line_javascript"
                else:
                    curly_brackets += "{" in line
                    if policy and any(phrase in phrases for phrase in policy):
                        rule = "c4_line_policy_phrases"
            if rule is None:
                kept.append(line)
                if len(line) != len(whole):
                    removed["c4_line_citations"] += len(whole.encode()) - len(line.encode())
            elif whole:
                removed[rule] += len(whole.encode())
        trimmed = "\n".join(kept).strip()
        if white_space := len(text.encode()) - len(trimmed.encode()) - removed.total():
            removed["c4_line_white_space"] = white_space
        return Trimmed(trimmed, dict(removed), lorem_ipsum, curly_brackets)
