"""What all stages of a recipe share."""

from dataclasses import dataclass
from functools import cached_property

from tokenmill.errors import UserError
from tokenmill.recipe.file import RecipeFile
from tokenmill.recipe.sources import Source
from tokenmill.sources.listing import list_files
from tokenmill.sources.walk import SourceFile
from tokenmill.spark.session import Engine
from tokenmill.storage.location import Location


@dataclass
class RecipeContext:
    written: RecipeFile
    base: Location  # where relative paths start
    workspace: Location
    engine: Engine

    @property
    def sources(self) -> dict[str, Source]:
        return {source.name: source for source in self.written.sources}

    @cached_property
    def files(self) -> list[SourceFile]:
        if not self.sources:
            raise UserError("The recipe has no `sources`.")
        return [file for source in self.sources.values() for file in list_files(source, self.base, self.workspace)]
