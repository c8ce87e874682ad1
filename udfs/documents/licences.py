"""A Creative Commons licence's SPDX id, from its short name or its address."""

import re

_NAMED = re.compile(
    r"(?:\bCC[ -]|creativecommons\.org/licenses/)(BY(?:-NC)?(?:-SA|-ND)?)[ /-]([1-4]\.0|2\.5)", re.IGNORECASE
)
_ZERO = re.compile(r"\bCC0\b|creativecommons\.org/publicdomain/zero/")


def spdx_id(statement: str) -> str | None:
    if match := _NAMED.search(statement):
        return f"CC-{match[1].upper()}-{match[2]}"
    return "CC0-1.0" if _ZERO.search(statement) else None
