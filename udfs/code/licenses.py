"""SPDX expressions, from a licence's text, from a header that grants it, or from a name as people write it."""

import functools
import re
from collections.abc import Callable, Iterable

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

UNKNOWN = "LicenseRef-unknown"

_TEXT_CHARACTERS = 2**14
_MAX_EXPRESSION = 300
_TAG = re.compile(r"^[^\w\"'`\n]{0,20}(?:dnl |rem )?SPDX-License-Identifier: *([\w(][\w ().+:-]*)", re.MULTILINE | re.I)
_GNU_NAMES = {"affero": "A", "lesser": "L", "library": "L", "a": "A", "l": "L", None: ""}
# The GPL lets a reader choose any version where none is named.
_ANY_VERSION = {"GPL": "GPL-1.0-or-later", "LGPL": "LGPL-2.0-or-later", "AGPL": "AGPL-3.0-or-later"}

Naming = str | Callable[[re.Match[str], str], str | None]


def _gnu(found: re.Match[str], rest: str) -> str | None:
    family = _GNU_NAMES[found["long"] or found["short"]] + "GPL"
    version = re.search(r"(?:^ ?|\bv|\bversion )([123])(?: ([01]))?\b", found["before"] or rest[:120])
    if version is None:
        return _ANY_VERSION[family] if found["grant"] else None
    is_open = re.search(r"\b(?:or|any) (?:later|newer|higher)\b", rest[:200])
    return f"{family}-{version[1]}.{version[2] or 0}-{'or-later' if is_open else 'only'}"


def _bsd(found: re.Match[str], rest: str) -> str | None:
    terms = re.split("software is provided", rest[:2000])[0]
    signs = {"all advertising materials": 4, "endorse or promote": 3, "binary form must": 2, "must retain": 1}
    return next((f"BSD-{clauses}-Clause" for sign, clauses in signs.items() if sign in terms), None)


def _mit(found: re.Match[str], rest: str) -> str:
    variants = {"good not evil": "JSON", "deal with the software": "NCSA", "mit no attribution": "MIT-0"}
    return next((name for sign, name in variants.items() if sign in found[0] + rest[:900]), "MIT")


def _apache(found: re.Match[str], rest: str) -> str:
    if " or the mit licen" in rest[:200]:
        return "Apache-2.0 OR MIT"
    return "Apache-2.0 WITH LLVM-exception" if rest.startswith(" with llvm exception") else "Apache-2.0"


def _creative_commons(found: re.Match[str], rest: str) -> str:
    terms = found["terms"].replace(" ", "")
    signs = {"-NC": "nc|noncom", "-ND": "nd$|noderiv", "-SA": "sa$|sharealike"}
    codes = "".join(code for code, sign in signs.items() if re.search(sign, terms))
    return f"CC-BY{codes}-{found['major']}.{found['minor']}"


_VERSION = r"(?: licen[cs]e)? (?:version |v ?)?(\d) (\d)\b"
# Phrases in lower case, with one space for all that is no letter or digit.
_PHRASES: dict[str, Naming] = {
    r"(?:(?P<before>version \d(?: \d)?) of the |(?P<grant>under (?:the terms of )?the ))?(?:gnu )?"
    r"(?:(?:(?P<long>affero|lesser|library) )?(?:gnu )?general public licen[cs]e|(?P<short>[al])?gpl(?=v\d| |$))": _gnu,
    r"apache(?: software)?(?: licen[cs]e)? (?:version |v)?2(?: 0)?\b|apache org licenses license 2 0": _apache,
    r"redistribution and use (?:of this software )?in source and binary forms": _bsd,
    r"bsd ([234]) clause": r"BSD-\1-Clause",
    r"([234]) clause bsd": r"BSD-\1-Clause",
    r"(?:new|modified|revised) bsd licen[cs]e": "BSD-3-Clause",
    r"(?:simplified |free)bsd licen[cs]e": "BSD-2-Clause",
    r"permission is hereby granted free of charge to any person obtaining a copy of (?:this|the) software"
    r"|mit licen[cs]ed?\b|licen[cs]ed? (?:under )?(?:the )?mit\b(?! style)|mit no attribution": _mit,
    r"boost software licen[cs]e": "BSL-1.0",
    r"isc licen[cs]e|for any purpose with or without fee is hereby granted provided": "ISC",
    r"bsd zero clause|for any purpose with or without fee is hereby granted the software": "0BSD",
    r"free and unencumbered software released into the public domain|the unlicense\b": "Unlicense",
    r"zlib licen[cs]e|including commercial applications and to alter it and redistribute it freely": "Zlib",
    rf"mozilla public{_VERSION}": r"MPL-\1.\2",
    rf"eclipse public{_VERSION}": r"EPL-\1.\2",
    rf"common development and distribution licen[cs]e(?: cddl)?{_VERSION}": r"CDDL-\1.\2",
    rf"(?:european union public licen[cs]e|eupl){_VERSION}": r"EUPL-\1.\2",
    rf"academic free{_VERSION}": r"AFL-\1.\2",
    rf"open software{_VERSION}": r"OSL-\1.\2",
    rf"artistic{_VERSION}": r"Artistic-\1.\2",
    rf"sil open font{_VERSION}": r"OFL-\1.\2",
    rf"business source{_VERSION}": r"BUSL-\1.\2",
    rf"elastic{_VERSION}": r"Elastic-\1.\2",
    rf"gnu free documentation{_VERSION}": r"GFDL-\1.\2-only",
    r"server side public licen[cs]e": "SSPL-1.0",
    r"microsoft public licen[cs]e": "MS-PL",
    r"python software foundation licen[cs]e": "PSF-2.0",
    r"same terms as perl": "Artistic-1.0-Perl OR GPL-1.0-or-later",
    r"do what the fuck you want to public licen[cs]e": "WTFPL",
    r"mulan ?psl ?v?([12])\b": r"MulanPSL-\1.0",
    r"cc0\b|creativecommons org publicdomain zero": "CC0-1.0",
    r"(?:attribution|cc by|creativecommons org licenses by)(?P<terms>(?: (?:nc|nd|sa|non ?commercial|share ?alike"
    r"|no ?deriv[a-z]*))*) (?P<major>[1-4]) (?P<minor>[05])\b": _creative_commons,
}
_PATTERNS = {re.compile(rf"\b(?:{phrase})"): naming for phrase, naming in _PHRASES.items()}
_MENTION = re.compile("licen[cs]e|permission|redistribut|public domain|same terms|gpl|cc0|cc.by|apache|bsd")
_ALIASES = {"expat": "MIT", "mit/x11": "MIT", "freebsd": "BSD-2-Clause", "artistic": "Artistic-1.0-Perl"}
_ALIASES |= {"psf": "PSF-2.0", "apache2": "Apache-2.0", "cc0": "CC0-1.0", "public-domain": "LicenseRef-public-domain"}
_ALIASES |= {"unlicensed": "LicenseRef-proprietary", "proprietary": "LicenseRef-proprietary"}


def _canonical(expression: str | None) -> str | None:
    try:
        return canonicalize_license_expression(expression or "")
    except InvalidLicenseExpression:
        return None


@functools.lru_cache(maxsize=256)
def _named_in(text: str) -> str | None:
    words = " ".join(re.findall("[a-z0-9]+", text.lower()))
    matches = [(found, naming) for pattern, naming in _PATTERNS.items() for found in pattern.finditer(words)]
    names = [
        _canonical(found.expand(naming) if isinstance(naming, str) else naming(found, words[found.end() :]))
        for found, naming in sorted(matches, key=lambda match: match[0].start())
    ]
    # Other licences speak of "the GPL" in passing.
    first = min(filter(None, names), key=lambda name: name == _ANY_VERSION["GPL"], default=None)
    return all_of([first, "LicenseRef-Commons-Clause"]) if first and "commons clause" in words else first


def license_in(text: str) -> str | None:
    """The first licence that a text grants or spells out. Later ones are those it cites, or those of bundled code."""
    return _named_in(text[:_TEXT_CHARACTERS])


def header_license(comments: list[str]) -> str | None:
    """Leaving out the comments that cannot name one makes most of a repository's headers equal, and so cached."""
    return license_in("\n".join(comment for comment in comments if _MENTION.search(comment.lower())))


def tagged_license(text: str) -> str | None:
    tags = (tag[1].rstrip(" .-") for tag in _TAG.finditer(text, 0, _TEXT_CHARACTERS))
    return all_of(expression_of(tag) or UNKNOWN for tag in tags) if "SPDX-" in text[:_TEXT_CHARACTERS] else None


def _identifier(name: str) -> str | None:
    """SPDX has retired `GPL-2.0` and `GPL-2.0+`, and Debian leaves out a version's `.0`."""
    if gnu := re.fullmatch(r"(A?GPL|LGPL|GFDL)[- v]*(\d)(\.\d)?(\+)?", name, re.I):
        return _canonical(f"{gnu[1]}-{gnu[2]}{gnu[3] or '.0'}-{'or-later' if gnu[4] else 'only'}")
    return _ALIASES.get(name.lower()) or _canonical(name) or _canonical(f"{name}.0")


def _is_operator(piece: str) -> bool:
    return piece.upper() in ("AND", "OR", "(", ")")


def expression_of(written: str, define: Callable[[str], str | None] = lambda name: None) -> str | None:
    """`define` gives the licence behind a name that SPDX does not know."""
    if len(written) > _MAX_EXPRESSION:
        return license_in(written)
    # Cargo once spelt a choice with a slash.
    spelt = re.sub(r"(?i)(?<=\w)/(?!x11)(?=\w)", " OR ", written)
    pieces = [piece for piece in (part.strip(" ,.") for part in re.split(r"(?i)([()]| and | or )", spelt)) if piece]
    terms = [piece if _is_operator(piece) else _identifier(piece) or define(piece) for piece in pieces]
    expression = _canonical(" ".join(filter(None, terms))) if all(terms) else None
    return expression or license_in(written)


def all_of(expressions: Iterable[str | None]) -> str | None:
    distinct = sorted(set(filter(None, expressions)))
    if len(distinct) < 2:
        return distinct[0] if distinct else None
    terms = (term for each in distinct for term in ([f"({each})"] if " OR " in each else each.split(" AND ")))
    return " AND ".join(sorted(set(terms)))
