"""A recipe, and the local files that it names, put into the workspace for a driver on another machine."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenmill.errors import UserError
from tokenmill.recipe.sources import Source
from tokenmill.runtime.recipes import Recipe, build_recipe
from tokenmill.runtime.stage import Stage
from tokenmill.sources.listing import list_files
from tokenmill.storage.assets import assets_in, remembered_checksum
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import FORMAT_VERSION, require_known_format


@dataclass(frozen=True)
class _Base(Location):
    """The recipe's folder on the machine that submitted it. A path that was uploaded leads to its copy."""

    copies: dict[str, str] = field(default_factory=dict, compare=False)

    def __truediv__(self, name: str) -> Location:
        location = super().__truediv__(name)
        return Location(self.copies.get(location.uri, location.uri))


def _local_files(stage: Stage[Any]) -> dict[Location, list[Location]]:
    """The files behind each local path that the stage's settings name. Its sources and tables stay where they are."""
    base, found = stage.recipe.base, {}
    # Checking a stage also fetches what lies beside an asset, such as a tokenizer's configuration.
    named = {*assets_in(stage.settings), *stage.fetched}
    assets = [asset for asset in named if not stage.trainer(asset) and not asset.built_in()]
    for reference in (name for asset in assets for name in (asset.reference, *asset.companions())):
        if (place := Location.of(reference, base)).is_local and place.exists():
            found[place] = [file for file, info in place.children() if info.is_file] or [place]
    for entry in stage.settings.driver_files():
        if (place := Location.of(entry, base)).is_local:
            files = list_files(Source(name=stage.name, path=[entry]), base, stage.recipe.workspace)
            found[place] = [file.location for file in files]
    for module in stage.code.files.values() if stage.code and not stage.code.is_installed else ():
        if module.location.is_local:
            found[module.location] = [module.location]
    return found


@dataclass(frozen=True)
class Submission:
    file: Location
    content: dict[str, Any]
    uploads: dict[Location, Location]

    @classmethod
    def of(cls, stage: Stage[Any]) -> Submission:
        """For a stage that has been checked, with those before it. Everything is named by its content."""
        recipe, copies, uploads = stage.recipe, {}, dict[Location, Location]()
        folder = recipe.workspace / "submissions"
        for place, files in (item for one in [*stage.earlier, stage] for item in _local_files(one).items()):
            root = folder / digest([(file.uri, remembered_checksum(Path(file.uri))) for file in files])
            copies[place.uri] = f"{root}{place}"
            uploads |= {file: Location(f"{root}{file}") for file in files}
        content = {
            "format_version": FORMAT_VERSION,
            "recipe": recipe.written.model_dump(mode="json", exclude_unset=True, exclude={"spark"}),
            "base": recipe.base.uri,
            "workspace": recipe.workspace.uri,
            "copies": copies,
        }
        return cls(folder / f"{digest(content)}.json", content, uploads)

    def store(self) -> None:
        for file, copy in self.uploads.items():
            if not copy.exists():
                with file.open() as source, copy.create() as target:
                    shutil.copyfileobj(source, target)
        if not self.file.exists():
            self.file.write_json(self.content)


def submitted_recipe(file: Location) -> Recipe:
    if not file.exists():
        raise UserError(f"{file} is not there. `tokenmill submit` writes it, unless it is a dry run.")
    content = file.read_json()
    require_known_format(content["format_version"], file)
    return build_recipe(content["recipe"], _Base(content["base"], content["copies"]), content["workspace"])
