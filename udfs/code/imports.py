"""An order for a repository's files in which a reader meets each thing before its use."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from udfs.code.languages import is_source_file
from udfs.code.notices import notice_of

_PYTHON = re.compile(r"^[ \t]*+(?:from (\.*+)([\w.]*+) import (\([^()]{0,2000}|.*)|import ([\w., ]+))", re.MULTILINE)
_SCRIPT = re.compile(r"""\b(?:from|import|require)[ (]{0,2}["'](\.[^"'\n]{0,200})["']""")
_INCLUDE = re.compile(r"""^[ \t]*+#[ \t]*+(?:include|import)[ \t]*+["<]([^">\n]+)""", re.MULTILINE)
_JVM = re.compile(r"^import (?:static )?([\w.]+)", re.MULTILINE)
_PATTERNS = {
    **dict.fromkeys(("JavaScript", "TypeScript", "TSX", "Vue", "Svelte"), _SCRIPT),
    **dict.fromkeys(("C", "C++", "Cuda", "Objective-C", "Objective-C++"), _INCLUDE),
    **dict.fromkeys(("Java", "Kotlin", "Scala", "Groovy"), _JVM),
    "Go": re.compile(r'^(?:import |\t)(?:[\w.]+ )?"([\w./-]+)"[ \t]*(?://.*)?$', re.MULTILINE),
    "Ruby": re.compile(r"""^[ \t]*+require(?:_relative)?[ (]["']([^"'\n]+)""", re.MULTILINE),
    "Rust": re.compile(r"^(?:pub(?:\(\w+\))? )?(?:mod (?=\w+;)|use crate::)(\w+)", re.MULTILINE),
}
_TEST = re.compile(r"(?:^|/)(?:tests?|spec|__tests__|testdata|examples?)/|(?:^|/)test_|[._](?:test|spec)\.\w+$")
# A package goes by the name of its folder.
_ENTRY_FILES = ("__init__", "index", "mod")
_MAX_NAME_PARTS = 8


def _python_imports(text: str) -> Iterator[str]:
    for dots, module, names, modules in _PYTHON.findall(text):
        start = ("./" + "../" * (len(dots) - 1) if dots else "") + module.replace(".", "/")
        yield from (name.split()[0].replace(".", "/") for name in modules.split(",") if name.strip())
        if names:
            yield start
            yield from (posixpath.join(start, name) for name in re.findall(r"(?:^|[,(])\s*+(\w+)", names))


def imports_of(text: str, language: str | None) -> list[str]:
    """What a file imports, spelt as paths. A Go package is a folder, and ends with a slash."""
    if language == "Python":
        return list(dict.fromkeys(_python_imports(text)))
    names = dict.fromkeys(_PATTERNS[language].findall(text) if language in _PATTERNS else ())
    if language == "Go":
        return [f"{name}/" for name in names]
    return [name.replace(".", "/") for name in names] if _PATTERNS.get(language or "") is _JVM else list(names)


class _Index:
    """Files by the names under which they can be imported."""

    def __init__(self, paths: list[str]) -> None:
        self.exact: dict[str, list[str]] = defaultdict(list)
        self.by_ending: dict[str, str] = {}
        for path in filter(is_source_file, paths):
            folder, stem = posixpath.dirname(path), posixpath.splitext(path)[0]
            names = [f"{folder}/"] if path.endswith(".go") else [path, stem]
            if posixpath.basename(stem) in _ENTRY_FILES:
                names.append(folder)
            for name in names if not path.endswith("_test.go") else ():
                self.exact[name].append(path)
        # Where the search path starts is not known, so any ending will do, and the shallowest file wins.
        for name in sorted(self.exact, key=lambda name: (name.count("/"), name)):
            parts = name.split("/")
            for count in range(1, min(len(parts), _MAX_NAME_PARTS) + 1):
                self.by_ending.setdefault("/".join(parts[-count:]), name)

    def find(self, name: str, user: str) -> str | None:
        if name.endswith("/"):
            # A Go import starts with the module's address, which is no folder here.
            parts = name.split("/")
            endings = ["/".join(parts[start:]) for start in range(len(parts) - 1)] if "." in parts[0] else []
            return self.by_ending.get(name) or next((ending for ending in endings if ending in self.exact), None)
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), name)).removesuffix(".")
        # TypeScript imports a.ts as a.js.
        nearby = next((each for each in (beside, beside.removesuffix(".js")) if each in self.exact), None)
        return self.by_ending.get(name) if nearby is None else nearby


def _standing(path: str) -> tuple[int, str]:
    if "/" not in path and path.lower().startswith("readme"):
        return 0, path
    if "/" not in path and (notice_of(path) or path in ("setup.py", "go.mod", "pom.xml")):
        return 1, path
    return 3 if _TEST.search(path) else 2, path


def in_reading_order(imports: dict[str, list[str]]) -> list[str]:
    """The README, the manifest, the code, then tests; each file after those it imports, but for cycles."""
    paths = sorted(imports, key=_standing)
    index = _Index(paths)
    ordered: list[str] = []
    seen: set[str] = set()
    names_seen: set[str] = set()

    def needs(path: str) -> Iterator[str]:
        for name in imports[path]:
            if (found := index.find(name, path)) is not None and found not in names_seen:
                names_seen.add(found)
                yield from index.exact[found]

    # Depth first, on a stack of its own, since a chain of imports may be longer than Python's.
    stack = [("", iter(paths))]
    while stack:
        if (path := next((path for path in stack[-1][1] if path not in seen), None)) is not None:
            seen.add(path)
            stack.append((path, needs(path)))
        else:
            ordered.append(stack.pop()[0])
    return ordered[:-1]
