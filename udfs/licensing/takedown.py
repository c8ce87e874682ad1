"""A list of addresses, domains, ids and repositories whose documents must go."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from udfs.text.urls import UrlList

_REMARK = re.compile(r"(?:^|\s)#.*")
# The title of a spreadsheet's column.
_HEADING = re.compile(r"(?:url|link|domain|id|entry|takedown)s?", re.IGNORECASE)


def entries_in(lines: Iterable[str]) -> dict[int, str]:
    """By line number. A spreadsheet puts quotes around a cell, and separators after it."""
    entries = {}
    for number, line in enumerate(lines, 1):
        entry = _REMARK.sub("", line.strip().strip(',;\t\ufeff"')).strip()
        if entry and not (number == 1 and _HEADING.fullmatch(entry)):
            entries[number] = entry
    return entries


class Takedown:
    def __init__(self, lines: Iterable[str]) -> None:
        self.names: dict[str, list[int]] = {}
        self.addresses: dict[str, list[int]] = {}
        self.urls = UrlList(())
        for number, entry in entries_in(lines).items():
            self.names.setdefault(entry.casefold(), []).append(number)
            # Without a dot, the id `1` would be a domain, and cover the host 10.0.0.1.
            if "." in entry.strip(".0123456789").partition("?")[0] or entry.count(".") == 3:
                self.addresses.setdefault(self.urls.add(unquote(entry)), []).append(number)

    def lines_naming(
        self, id: str, source: str, source_id: str | None, origin: str | None, repository: str | None, url: str | None
    ) -> list[int]:
        own = [name for name in (source_id, origin, origin and origin.rpartition("#")[0], repository) if name]
        names = (name.casefold() for name in (id, *own, *(f"{source}:{name}" for name in own)))
        lines = {line for name in names for line in self.names.get(name, ())}
        for entry in self.urls.covering(unquote(url)) if url else ():
            lines.update(self.addresses[entry])
        return sorted(lines)
