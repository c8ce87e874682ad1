"""Creative Commons licences, from their short names or their addresses to their SPDX ids."""

import re

_LICENCE = re.compile(
    r"(?:\bCC[ -]?|creativecommons\.org/(?:licenses|publicdomain)/)"
    r"(by(?:-(?:nc|nd|sa)){0,2}|(?<=/)zero|(?<=/)mark|(?<=CC)0)"
    r"(?:[ /-](\d\.\d)|(?![\w-]))",
    re.IGNORECASE,
)
_PUBLIC_DOMAIN = {"0": "CC0-1.0", "ZERO": "CC0-1.0", "MARK": "CC-PDM-1.0"}


def licences_in(statement: str) -> list[str]:
    """One that is named without its version has none here either."""
    return [
        _PUBLIC_DOMAIN.get(code) or "-".join(filter(None, ["CC", code.replace("ND-NC", "NC-ND"), version]))
        for code, version in _LICENCE.findall(statement.upper())
    ]


def spdx_id(statement: str) -> str | None:
    """The first licence that is named in full."""
    return next((licence for licence in licences_in(statement) if licence[-1].isdigit()), None)
