"""The files that say what licence a folder is under, and which of them holds for a path."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from udfs.code.debian import Copyright
from udfs.code.languages import is_source_file
from udfs.code.licenses import UNKNOWN, all_of, expression_of, license_in, tagged_license

NOTICE_BYTES = 2**21

_NOTICE = re.compile(
    r"(?:^|/)(?:(?P<installed>usr/share/doc/[^/]+/copyright)|(?P<debian>debian/copyright)"
    r"|(?P<manifest>(?:package|composer)\.json|(?:pyproject|cargo)\.toml|setup\.cfg|pkg-info"
    r"|[^/]+\.egg-info/pkg-info|[^/]+\.dist-info/metadata)"
    r"|(?P<license>(?:(?:un)?licen[cs]e|copying|copyright)(?:\.(?:txt|md|rst))?"
    r"|(?-i:(?:\w{1,20}-)?(?:LICEN[CS]E|COPYING\d?)(?:[-_.][\w.+-]{1,60})?)))$",
    re.IGNORECASE,
)
_HINT = re.compile(r"(?i)licen|copy|\.json$|\.toml$|\.cfg$|pkg-info$|metadata$")
_NOT_LICENSES = (".json", ".html", ".xml", ".png", ".svg", ".jpg", ".csv", ".jsonl", ".parquet", ".gz", ".zip")
_FIELD = re.compile(r"^license(?:[-_]expression)? *[:=](.*)", re.MULTILINE | re.IGNORECASE)
_CLASSIFIER = re.compile(r"License :: OSI Approved :: ([\w .+()-]+)")
# These often only point to the licence, so they count where they name one.
_POINTER = re.compile(r"(?i)(?:copyright(?:\.\w+)?|\.rst)$")


def notice_of(path: str) -> tuple[str, str] | None:
    """What kind of notice a file is, if any, and the folder that it speaks for."""
    if not _HINT.search(path.rpartition("/")[2]) or not (found := _NOTICE.search(path)):
        return None
    if found["license"] and (is_source_file(path) or path.lower().endswith(_NOT_LICENSES)):
        return None
    return str(found.lastgroup), path[: found.start()]


def _names(value: Any) -> list[str]:
    """npm and Python have spelt a licence as a string, a table and a list of either."""
    values = value if isinstance(value, list) else [value]
    names = (each.get("type") or each.get("text") if isinstance(each, dict) else each for each in values)
    return [name for name in names if isinstance(name, str)]


def _declared(path: str, text: str) -> str | None:
    """A package's own statement, where it names a licence exactly. `BSD` does not."""
    try:
        if path.lower().endswith(".json"):
            package = json.loads(text)
            return expression_of(" OR ".join(_names(package.get("license") or package.get("licenses"))))
        if path.lower().endswith(".toml"):
            tables = tomllib.loads(text)
            nested = tables.get("tool", {}).get("poetry"), tables.get("workspace", {}).get("package")
            holders = [tables.get("project"), tables.get("package"), *nested]
            names = [name for holder in holders if holder for name in _names(holder.get("license"))]
            names += _CLASSIFIER.findall(text)
        else:
            names = [name.strip() for name in _FIELD.findall(text) + _CLASSIFIER.findall(text)]
    except (ValueError, AttributeError, RecursionError):
        return None
    return next(filter(None, map(expression_of, names)), None)


def _together(licenses: list[str | None]) -> str:
    """The LGPL comes with the text of the GPL, which it amends."""
    named = set(filter(None, licenses))
    if any(name.startswith("LGPL") for name in named):
        named = {name for name in named if not name.startswith("GPL")}
    return all_of(named) or UNKNOWN


class Notices:
    """A repository's notices, each read when a file first needs it."""

    def __init__(self, texts: dict[str, Callable[[], str]]) -> None:
        self.texts = texts
        self.paths: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.parsed: dict[str, tuple[list[Copyright], str | None]] = {}
        for path in sorted(texts):
            if notice := notice_of(path):
                self.paths[notice[1]].append((notice[0], path))

    def _parse(self, folder: str) -> tuple[list[Copyright], str | None]:
        copyrights, declared, spelt_out = [], [], []
        for kind, path in self.paths[folder]:
            text = self.texts[path]()
            if kind == "manifest":
                declared.append(_declared(path, text))
            elif kind == "license":
                if (named := tagged_license(text) or license_in(text)) or not _POINTER.search(path):
                    spelt_out.append(named)
            else:
                copyrights.append(Copyright(text, kind == "installed"))
        general = all_of(each.default for each in copyrights) or all_of(declared)
        return copyrights, general or (_together(spelt_out) if spelt_out else None)

    def license_of(self, path: str) -> str | None:
        """What a Debian list says of this very file, or else what the nearest folder with a notice says."""
        folder, nearest = path, None
        while folder and self.paths:
            folder = folder.rpartition("/")[0]
            if folder in self.paths:
                if folder not in self.parsed:
                    self.parsed[folder] = self._parse(folder)
                copyrights, general = self.parsed[folder]
                inner = path.removeprefix(folder).removeprefix("/")
                if exception := all_of(each.exception_for(inner) for each in copyrights):
                    return exception
                nearest = nearest or general
        return nearest
