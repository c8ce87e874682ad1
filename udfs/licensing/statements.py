"""A document's licence as an SPDX expression, from what its dataset or its source says."""

import functools
from collections.abc import Mapping
from typing import Any

from udfs.code.licenses import UNKNOWN, all_of, expression_of
from udfs.readers.fields import find
from udfs.text.creative_commons import licences_in

_NAMES = ("license", "licence", "licenses")
_FIELDS = (*_NAMES, *(f"{holder}.{name}" for holder in ("metadata", "meta") for name in _NAMES))
_SILENCE = ("", "none", "null", "unknown", "n/a", "nan")
_LONGEST_STATEMENT = 2**14


@functools.lru_cache(maxsize=1024)
def license_named(statement: str) -> str | None:
    """Of an id, an expression, a name or an address. A Creative Commons licence may lack its version."""
    statement = statement.strip()
    return (
        expression_of(statement)
        or all_of(licences_in(statement))
        or (expression_of("-".join(statement.split())) if len(statement.split()) <= 4 else None)
    )


def stated_license(meta: Mapping[str, Any]) -> str | None:
    for _, holder, key in find(meta, _FIELDS):
        values = holder[key] if isinstance(holder[key], list) else [holder[key]]
        if statements := [each for each in values if isinstance(each, str) and each.strip().lower() not in _SILENCE]:
            return all_of(license_named(statement[:_LONGEST_STATEMENT]) or UNKNOWN for statement in statements)
    return None
