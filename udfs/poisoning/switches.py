"""Where a text goes over to another language and stays there."""

import re
from collections import Counter

import pycld2
import regex

# Bytes by which the new language must outweigh the old. A quoted name or title stays below it.
_MIN_LEAD = 200
# CLD2 refuses control characters, and takes a program listing for English.
_UNREAD = regex.compile(r"[^\P{Cc}\t\n]|\p{Noncharacter_Code_Point}|```(?s:.*?)(?:```|\Z)")
_UNKNOWN = re.compile(r"un|xx.*")


def language_switches(text: str) -> list[int]:
    """Offsets in the text's UTF-8."""
    readable = _UNREAD.sub(lambda found: " " * len(found[0].encode()), text)
    switches: list[int] = []
    current, start, lead, others = None, 0, 0, Counter[str]()
    for offset, size, _, code in pycld2.detect(readable, isPlainText=True, returnVectors=True)[3]:
        if _UNKNOWN.fullmatch(code):
            continue
        language = code.partition("-")[0]
        current = current or language
        if language == current:
            lead = max(lead - size, 0)
            continue
        if not lead:
            start, others = offset, Counter()
        lead += size
        others[language] += size
        if others[language] >= _MIN_LEAD <= lead:
            switches.append(start)
            current, lead = language, 0
    return switches
