"""The comments that a source file starts with, in whichever language."""

import re
from collections.abc import Iterator

_HEADER_CHARACTERS = 2**13
_BLOCKS = (("/*", "*/"), ("<!--", "-->"), ('"""', '"""'), ("'''", "'''"), ("(*", "*)"), ("{-", "-}"), ("--[[", "]]"))
_BLOCK = "|".join(rf"{re.escape(start)}.*?(?:{re.escape(end)}|\Z)" for start, end in _BLOCKS)
_DIRECTIVE = r"\#[ ]*(?:include|import|define|undef|if|ifn?def|endif|pragma)\b|\#!?\["
_LINE = rf"""(?!{_DIRECTIVE})(?://|\#|--|;|%|!|::|"[ \n]|'[ \n]|\.\\"|dnl\b|@?(?i:rem)\b)(?:(?<!\n)[^\n]*\n?)?"""
# What languages want, or people put, above a file's header.
_OPENING = r"""(?:\#!|<\?|<!(?i:doctype)|package[ ]|\#[ ]*(?:pragma|ifndef|define)[ ]|@echo[ ]|["']use[ ])[^\n]*"""
_PIECE = re.compile(rf"\s*+(?:{_OPENING}|(?P<comment>{_BLOCK}|(?:[ \t]*+{_LINE})++))", re.DOTALL)


def leading_comments(text: str) -> Iterator[re.Match[str]]:
    """Each block, or run of comment lines, before the first line of code, as the group `comment`."""
    position = 0
    while piece := _PIECE.match(text, position, _HEADER_CHARACTERS):
        position = piece.end()
        if piece["comment"]:
            yield piece
