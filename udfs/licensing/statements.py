"""A document's licence as an SPDX expression, from what its dataset or its source says."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from udfs.code.licenses import UNKNOWN, all_of, expression_of
from udfs.records.fields import find
from udfs.text.creative_commons import licences_in

_NAMES = ("license", "licence", "licenses")
_FIELDS = (*_NAMES, *(f"{holder}.{name}" for holder in ("metadata", "meta") for name in _NAMES))
_SILENCE = ("", "none", "null", "unknown", "n/a", "nan")
_LONGEST_STATEMENT, _WORDS_IN_NAME = 2**14, 4
_OPERATOR = re.compile(r" AND | OR |[()]")


def _one_named(statement: str) -> str | None:
    hyphenated = "-".join(words) if len(words := statement.split()) <= _WORDS_IN_NAME else ""
    return expression_of(statement) or all_of(licences_in(statement)) or expression_of(hyphenated)


@functools.lru_cache(maxsize=1024)
def license_named(statement: str) -> str | None:
    """Of an id, an expression, a name or an address, or of several between commas.

    A Creative Commons licence may lack its version. What this gives, it gives back unchanged, however long.
    """
    statement = statement.strip()
    terms = [term for term in _OPERATOR.split(statement) if term]
    if terms and all(_one_named(term) == term for term in terms):
        return statement
    parts = [_one_named(part.strip()) for part in re.split("[,;]", statement)]
    return all_of(parts) if all(parts) else _one_named(statement)


def stated_license(meta: Mapping[str, Any]) -> str | None:
    for _, holder, key in find(meta, _FIELDS):
        values = holder[key] if isinstance(holder[key], list) else [holder[key]]
        if statements := [each for each in values if isinstance(each, str) and each.strip().lower() not in _SILENCE]:
            return all_of(license_named(statement[:_LONGEST_STATEMENT]) or UNKNOWN for statement in statements)
    return None
