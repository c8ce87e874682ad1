"""Undoing hard wraps: line ends that were put in only because a line was full."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

# Han, kana and their punctuation: scripts with no spaces between words.
_UNSPACED = "\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff60\U00020000-\U0003ffff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
_WIDE_RUN = re.compile(f"[{_UNSPACED}\uac00-\ud7a3]+")
_FIRST_WORD = re.compile(f"[^\\s{_UNSPACED}]+|.[，。、；：！？”’）》」』]*")
SENTENCE_END = re.compile(r"""[.!?:。！？：．…]["'”’」』)）\]_]*$""")
LIST_ITEM = re.compile(
    r"\s*(?:[-*+–]\s|[•·▪◦●■]|\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})[.)]\s|\[\d+\]\s|[（(]?[一二三四五六七八九十\d]{1,3}[、）])"
)
# Markdown's headings, quotations and rules, tables, code, and the titles of Chinese chapters.
_LAID_OUT = re.compile(
    r"^\s*(?:#+ |>|[-=*_~]{3,}\s*$|第[零〇一二三四五六七八九十百千\d]+[章回节節卷]\s)|\||\S\t|\S {4}|[{}]| = |\);$"
)
_FENCE = re.compile(r"\s*(?:```|~~~)")
_PAUSE = re.compile(r"[^\W\d][,.;?!]['\"’”]?\s|[，。；！？、]")

# Stands for a hyphen at a line's end until the whole text can say whether it belongs to the word.
BREAK_HYPHEN = "\ufffe"
_BROKEN_WORD = re.compile(rf"(?<![^\W_])([^\W_]*+){BREAK_HYPHEN}([^\W_]*)")
_WORD = re.compile(rf"[^\W_]+(?:[-{BREAK_HYPHEN}][^\W_]+)*")
_ENDINGS = frozenset(["ing", "ed", "ly", "tion", "tions", "sion", "ment", "ments", "ness", "ous", "ity", "ture", "ble"])

_SAMPLE_LINES = 5000
_COLUMNS = range(38, 171)
# Too wide for any of those, however it composes. Composing takes time with the square of a run of marks.
_LONGEST_LINE = 1000


def join_lines(lines: list[str]) -> str:
    """A space stands for each line end, except in Chinese and after a dash or a broken word."""
    parts = lines[:1]
    for line in lines[1:]:
        before, after = parts[-1][-1], line[0]
        is_chinese = not (before + after).isascii() and (
            UNSPACED.match(before) or UNSPACED.match(after) or (before in "”’…" and UNSPACED.search(line, 0, 3))
        )
        is_dashed = parts[-1].endswith((BREAK_HYPHEN, "—", "--")) and parts[-1].rstrip("-—")[-1:] not in ("", " ")
        parts.append(line if is_chinese or is_dashed else f" {line}")
    return "".join(parts)


def join_paragraph(lines: list[str]) -> str:
    """The first line keeps its indentation. The result needs `mend_hyphens`."""
    lines = [lines[0].rstrip(), *(line.strip() for line in lines[1:])]
    for index, line in enumerate(lines[:-1]):
        if line[-1] in "-\xad‐" and line[-2:-1].isalnum() and not lines[index + 1].startswith(("and ", "or ")):
            lines[index] = line[:-1] + BREAK_HYPHEN
    return join_lines(lines)


def mend_hyphens(text: str, typeset: bool) -> str:
    """A broken word is spelt as it is elsewhere in the text.

    Failing that, a typesetter's hyphen is taken to split one word, and a typist's to join two.
    """
    if BREAK_HYPHEN not in text:
        return text
    words = Counter(match[0].lower() for match in _WORD.finditer(text))

    def mended(match: re.Match[str]) -> str:
        head, tail = match[1], match[2]
        solid, hyphenated = words[(head + tail).lower()], words[f"{head}-{tail}".lower()]
        if solid != hyphenated:
            return head + tail if solid > hyphenated else f"{head}-{tail}"
        are_words = min(len(head), len(tail)) > 3 and words[head.lower()] and words[tail.lower()]
        is_split = head.isalpha() and tail.islower() and (not are_words if typeset else tail in _ENDINGS)
        return head + tail if is_split else f"{head}-{tail}"

    return _BROKEN_WORD.sub(mended, text).replace(BREAK_HYPHEN, "-")


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    if not (wide := sum(map(len, _WIDE_RUN.findall(text)))):
        return len(unicodedata.normalize("NFC", text[:_LONGEST_LINE]))
    return len(text) + wide + sum(map(text.count, "“”‘’…—"))


def _reach(line: str, following: str) -> int:
    """How wide the line would be with the next word on it."""
    word = _FIRST_WORD.match(following.lstrip())
    return _columns(line) + 1 + _columns(word[0] if word else "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_mid_sentence(line: str, following: str) -> bool:
    """The break is plainly within a sentence. Verse has a capital after it or, in Chinese, a mark before it."""
    start = following.lstrip()[0]
    if UNSPACED.match(line[-1]) or UNSPACED.match(start):
        return line[-1].isalnum()
    return start.isalpha() and not start.isupper() and not SENTENCE_END.search(line[-4:])


@dataclass(frozen=True)
class _Wrapping:
    width: int
    margin: int
    has_blank_lines: bool  # between its paragraphs

    def continues(self, line: str, following: str) -> bool:
        if LIST_ITEM.match(following) or _LAID_OUT.search(line) or _LAID_OUT.search(following):
            return False
        if _columns(line) > 1.25 * self.width:
            return False
        reach, runs_on = _reach(line, following) / self.width, is_mid_sentence(line, following)
        ends_sentence = SENTENCE_END.search(line[-4:])
        if _indent(following) > self.margin:
            is_aligned = _indent(following) <= _indent(line) or bool(LIST_ITEM.match(line))
            return is_aligned and runs_on and reach > 0.85
        if ends_sentence and (not self.has_blank_lines or UNSPACED.search(line[-4:])):
            return reach > 0.97 and (self.has_blank_lines or following.lstrip()[0] not in "\"'“‘「『")
        return reach > (0.7 if runs_on else 0.85)


def _wrapping(lines: list[str]) -> _Wrapping | None:
    """Wrapped text has a width that hardly any line passes and many reach, in the middle of a sentence."""
    places = range(0, len(lines) - 1, len(lines) // _SAMPLE_LINES | 1)
    filled = [lines[place] for place in places if lines[place]]
    pairs = [(lines[place], lines[place + 1]) for place in places if lines[place] and lines[place + 1]]
    if len(pairs) < 2:
        return None
    widths = sorted(_columns(line) for line, _ in pairs)
    width = widths[len(widths) * 9 // 10]
    if width not in _COLUMNS or sum(_columns(line) > 1.25 * width for line in filled) > 0.05 * len(filled):
        return None
    full = [pair for pair in pairs if _reach(*pair) > 0.92 * width and not _LAID_OUT.search(pair[0])]
    running = sum(is_mid_sentence(*pair) and not LIST_ITEM.match(pair[1]) for pair in full)
    punctuated = sum(bool(_PAUSE.search(line[:-1])) for line, _ in full)
    if len(full) < 0.4 * len(pairs) or running < max(2, 0.4 * len(full)) or punctuated < 0.2 * len(full):
        return None
    margin = Counter(_indent(following) for _, following in full).most_common(1)[0][0]
    return _Wrapping(width, margin, has_blank_lines=len(pairs) < 0.97 * len(filled))


def _is_verse(block: list[str]) -> bool:
    """Every line opens with a capital or, in Chinese, is as long as the others and closes with a mark."""
    if len(block) > 2 and all(line.lstrip(" \t\"'“‘_")[:1].isupper() for line in block):
        return True
    return all(line[-1] in "，。；！？" and len(line) == len(block[0]) for line in block)


def unwrap(text: str) -> str:
    """Text that is not hard-wrapped comes back as it is."""
    lines = [line.rstrip() for line in text.split("\n")]
    if (wrapping := _wrapping(lines)) is None:
        return text
    result: list[str] = []
    block: list[str] = []
    is_fenced = False
    for line in [*lines, ""]:
        is_fenced ^= (is_fence := bool(_FENCE.match(line)))
        if line and not is_fenced and not is_fence:
            block.append(line)
            continue
        start, is_verse = 0, _is_verse(block)
        for end in range(1, len(block) + 1):
            if end == len(block) or is_verse or not wrapping.continues(block[end - 1], block[end]):
                result.append(join_paragraph(block[start:end]))
                start = end
        result.append(line)
        block = []
    return mend_hyphens("\n".join(result[:-1]), typeset=False)
