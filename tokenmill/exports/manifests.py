"""An export's manifest, and where to find one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from tokenmill.errors import UserError
from tokenmill.recipe.settings import validated
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import require_known_format

MANIFEST = "manifest.json"
Entry = dict[str, Any]
# The keys whose entries name files. In an entry, each key that ends in `path` has its like that ends in `sha256`.
_LISTS, _SINGLES = ("shards", "validation"), ("tokenizer", "card")


class _ShardOutline(BaseModel, strict=True):
    path: str
    trace_path: str
    documents: int
    tokens: int = 0


class _Outline(BaseModel):
    version: int
    dataset_version: str
    format: str
    documents: int
    shards: list[_ShardOutline]
    validation: list[_ShardOutline]


@dataclass(frozen=True)
class Manifest:
    folder: Location  # where its paths start
    content: dict[str, Any]

    @classmethod
    def read(cls, folder: Location) -> Manifest | None:
        if not (path := folder / MANIFEST).info().is_file:
            return None
        try:
            content = path.read_json()
        except ValueError as error:
            raise UserError(f"{path} is damaged: {error}") from None
        if isinstance(content, dict) and isinstance(content.get("version"), int):
            require_known_format(content["version"], path)
        validated(_Outline, content, f"{path} is not the manifest of an export")
        return cls(folder, content)

    @property
    def shards(self) -> list[Entry]:
        """Those for training, in order, and then those for validation."""
        return [entry for key in _LISTS for entry in self.content[key]]

    def files(self) -> dict[str, str]:
        """Each file's path, with its SHA-256."""
        entries = [*self.shards, *(self.content[key] for key in _SINGLES if key in self.content)]
        return {
            entry[key]: entry.get(f"{key.removesuffix('path')}sha256", "")
            for entry in entries
            for key in entry
            if key.endswith("path")
        }

    def is_whole(self) -> bool:
        return all((self.folder / path).exists() for path in self.files())

    def seen_from_above(self) -> dict[str, Any]:
        """A version's manifest, with paths that start one folder higher."""

        def moved(entry: Entry) -> Entry:
            return entry | {key: f"{self.folder.name}/{entry[key]}" for key in entry if key.endswith("path")}

        lists = {key: list(map(moved, self.content[key])) for key in _LISTS}
        return self.content | lists | {key: moved(self.content[key]) for key in _SINGLES if key in self.content}


def manifests_in(place: Location) -> list[Manifest]:
    """That of an export's folder or of one version's, or else the current one of each export in a workspace."""
    if manifest := Manifest.read(place.parent if place.name == MANIFEST else place):
        return [manifest]
    exports = place if place.name == "exports" else place / "exports"
    if found := [manifest for folder, _ in exports.children() if (manifest := Manifest.read(folder))]:
        return found
    raise UserError(f"{place} holds no finished export: there is no {MANIFEST} in it, or under exports/.")


def every_version(workspace: Location) -> Iterator[Manifest]:
    """The manifest of each finished version of each export, whether or not the recipe still has its stage."""
    for export, _ in (workspace / "exports").children():
        for folder, info in export.children():
            if not info.is_file and (manifest := Manifest.read(folder)):
                yield manifest
