"""A user's Python files beside the recipe. They are read once and run from memory, so a stage runs what it recorded."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.abc
import importlib.util
import posixpath
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from tokenmill.errors import UserError
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location

# No file beside a recipe hides these.
_RESERVED = {*sys.stdlib_module_names, "tokenmill", "spark_jobs", "udfs"}


class PythonFile(NamedTuple):
    path: str  # from the recipe's folder, unless it is absolute
    location: Location
    source: bytes


@dataclass(frozen=True)
class OwnCode(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """A module and, if it lies beside the recipe, those there that it imports. It is also their finder and loader."""

    module: str
    files: dict[str, PythonFile]  # by module name
    is_installed: bool = False

    @classmethod
    def of_file(cls, path: str, base: Location) -> OwnCode:
        """As for a script, its imports start in its own folder. Its name may be that of any other module."""
        if not (location := Location.of(path, base)).info().is_file:
            raise UserError(f"{location} is not a file.")
        name, file = f"_tokenmill_{digest(location.name)}", PythonFile(path, location, location.read_bytes())
        return cls(name, _with_imports({name: file}, posixpath.dirname(path), base))

    @classmethod
    def beside(cls, module: str, base: Location) -> OwnCode | None:
        files = dict(_files_of(module, "", base))
        return cls(module, _with_imports(files, "", base)) if module in files else None

    @classmethod
    def installed(cls, module: str) -> OwnCode | None:
        try:
            spec: Any = importlib.util.find_spec(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            return None
        if not spec or isinstance(spec.loader, cls) or not hasattr(spec.loader, "get_data"):
            return None
        return cls(
            module, {module: PythonFile(spec.origin, Location(spec.origin), spec.loader.get_data(spec.origin))}, True
        )

    @property
    def checksum(self) -> str:
        return digest({name: hashlib.sha256(file.source).hexdigest() for name, file in self.files.items()})

    def load(self) -> ModuleType:
        """Import the module, afresh if this process has another version of it."""
        if getattr(sys.modules.get(self.module), "__loader__", None) != self:
            older = [one for one in sys.meta_path if isinstance(one, OwnCode) and one.module == self.module]
            sys.meta_path[:] = [self, *(one for one in sys.meta_path if one not in older)]
            for name in self.files:
                sys.modules.pop(name, None)
        try:
            return importlib.import_module(self.module)
        except Exception as error:
            raise UserError(f"{self.files[self.module].path} cannot be imported. {self.describe(error)}") from error

    def describe(self, error: Exception) -> str:
        """The error, with the last line of these files that led to it."""
        paths = {file.location.uri: file.location.name for file in self.files.values()}
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        places = [f" ({paths[path]}, line {line})" for path, line in frames if path in paths]
        return f"{type(error).__name__}: {error}{''.join(places[-1:])}"

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname in self.files:
            return importlib.util.spec_from_loader(fullname, self)
        # A folder with no `__init__.py`.
        is_folder = not self.is_installed and any(name.startswith(f"{fullname}.") for name in self.files)
        return ModuleSpec(fullname, None, is_package=True) if is_folder else None

    def get_filename(self, fullname: str) -> str:
        return self.files[fullname].location.uri

    def get_data(self, path: str) -> bytes:
        sources = {file.location.uri: file.source for file in self.files.values()}
        return sources[path] if path in sources else Location(path).read_bytes()


def _files_of(module: str, folder: str, base: Location) -> Iterator[tuple[str, PythonFile]]:
    """The module and the packages that hold it, as far as they are files under `folder`."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1) if parts[0] not in _RESERVED else ():
        stem = posixpath.join(folder, *parts[:depth])
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if (location := Location.of(path, base)).info().is_file:
                yield ".".join(parts[:depth]), PythonFile(path, location, location.read_bytes())
                break


def _imported_by(module: str, file: PythonFile) -> Iterator[str]:
    try:
        tree = ast.parse(file.source)
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{file.location} is not valid Python: {error}".replace("<unknown>, ", "")) from None
    packages = module.split(".") + [""] * file.path.endswith("__init__.py")
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [*(packages[: -node.level] if node.level else []), *filter(None, [node.module])]
            yield from (".".join([*start, alias.name]) for alias in node.names)


def _with_imports(files: dict[str, PythonFile], folder: str, base: Location) -> dict[str, PythonFile]:
    unread = list(files)
    while unread:
        module = unread.pop()
        for imported in set(_imported_by(module, files[module])):
            found = {name: file for name, file in _files_of(imported, folder, base) if name not in files}
            files |= found
            unread += found
    return files
