"""Recipes: from YAML and `--set` to a checked list of stages."""

from __future__ import annotations

import copy
import importlib
import importlib.util
import pkgutil
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import Field

from tokenmill.errors import UserError, suggestion
from tokenmill.recipe.settings import Count, Settings, parse_yaml, validated
from tokenmill.runtime.jobs.base import Job
from tokenmill.runtime.stage import Stage
from tokenmill.sources.listing import Source, SourceFile, list_files
from tokenmill.spark.session import SMALL_INPUT, Engine
from tokenmill.storage.location import Location

RECIPE_VERSION = 1
JOBS_PACKAGE = "spark_jobs"
# The keys that place a stage in its recipe; all others are the job's settings.
_PLACING_KEYS = ("job", "name", "input")


class RecipeFile(Settings):
    version: int = Field(RECIPE_VERSION, ge=1, le=RECIPE_VERSION, description="Of the recipe format.")
    workspace: str | None = Field(None, description="The folder or URI for all output. `--output` overrides it.")
    seed: int = Field(0, ge=0, lt=2**63, description="Decides every sample, shuffle and hash function.")
    sources: list[Source] = Field([], description="What `ingest` reads.")
    stages: list[dict[str, Any]] = Field(min_length=1, description="The stages, in order.")
    shards_per_commit: Count | None = Field(
        None, description="Unset, a commit takes up to 4 shards and 1 GB of input for each core."
    )
    spark: dict[str, str | bool] = Field({}, description="Spark settings, such as `spark.driver.memory`.")


@dataclass
class Recipe:
    written: RecipeFile
    base: Location  # where relative paths start
    workspace: Location
    engine: Engine
    stages: list[Stage[Any]] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return self.written.seed

    @property
    def sources(self) -> dict[str, Source]:
        return {source.name: source for source in self.written.sources}

    @cached_property
    def files(self) -> list[SourceFile]:
        if not self.sources:
            raise UserError("The recipe has no `sources`.")
        return [file for source in self.sources.values() for file in list_files(source, self.base, self.workspace)]

    @property
    def is_small(self) -> bool:
        """Whether all that the run reads from outside is a few megabytes."""
        sizes = [stage.job.outside_bytes(stage) for stage in self.stages]
        return None not in sizes and sum(filter(None, sizes)) < SMALL_INPUT

    def require_sources(self, names: Iterable[str]) -> None:
        """Refuse a name that is no source. A recipe that starts from a table cannot tell, and takes any."""
        known = [*self.sources, *(stage.name for stage in self.stages if stage.job.adds_source)]
        for name in names if self.sources else ():
            if name not in known:
                raise UserError(f"There is no source '{name}'. {suggestion(name, known)}")


def builtin_jobs() -> list[str]:
    package = importlib.util.find_spec(JOBS_PACKAGE)
    folders = package.submodule_search_locations if package else []
    return [module.name for module in pkgutil.iter_modules(folders) if not module.ispkg]


def module_of(name: str) -> str:
    """A built-in job goes by its name, and a user's by its module."""
    return f"{JOBS_PACKAGE}.{name}" if name in builtin_jobs() else name


def find_job(name: str) -> Job[Any]:
    module, job = module_of(name), None
    try:
        if all(part.isidentifier() for part in module.split(".")):
            job = getattr(importlib.import_module(module), "job", None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
    if not isinstance(job, Job):
        if "." in name:
            raise UserError(f"Job '{name}' is not a module on the Python path that defines `job`.")
        raise UserError(f"There is no job '{name}'. {suggestion(name, builtin_jobs())}")
    return job


def read_recipe(path: str) -> tuple[dict[str, Any], Location]:
    """A recipe file's keys, and the folder it lies in."""
    location = Location.of(path)
    if not location.info().is_file:
        raise UserError(f"The recipe {location} is not a file.")
    document = parse_yaml(location.read_bytes(), path)
    if not isinstance(document, dict):
        raise UserError(f"{path}: a recipe is a YAML mapping with `sources` and `stages`.")
    return document, location.parent


def stage_name(entry: dict[str, Any]) -> str:
    return str(entry.get("name") or entry.get("job"))


def assign(values: dict[str, Any], key: str, value: object) -> None:
    """Set a dotted key, making the mappings on the way."""
    *parents, last = key.split(".")
    for parent in parents:
        # A copy, since YAML's anchors let two stages share one mapping.
        child = {} if values.get(parent) is None else copy.copy(values[parent])
        if not isinstance(child, dict):
            raise UserError(f"--set {key}: '{parent}' has no keys of its own.")
        values[parent] = child
        values = child
    values[last] = value


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment}: write it as key=value.")
        values[key.strip()] = parse_yaml(value, f"--set {key}")
    return values


def _overridden(document: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    document = copy.deepcopy(document)
    entries = document.get("stages")
    stages = (
        {stage_name(entry): entry for entry in entries if isinstance(entry, dict)} if isinstance(entries, list) else {}
    )
    for key, value in overrides.items():
        head, _, rest = key.partition(".")
        if names := [name for name in stages if key.startswith(f"{name}.")]:
            name = max(names, key=len)
            assign(stages[name], key.removeprefix(f"{name}."), value)
        elif head == "spark":
            document["spark"] = {**document.get("spark", {}), key: value}
        elif head in RecipeFile.model_fields and not rest:
            document[key] = value
        else:
            hint = suggestion(head, stages if rest else RecipeFile.model_fields)
            raise UserError(f"--set {key}: there is no {'stage' if rest else 'recipe key'} '{head}'. {hint}")
    return document


def build_recipe(
    document: dict[str, Any],
    base: Location,
    output: str | None = None,
    overrides: dict[str, Any] | None = None,
    master: str | None = None,
    find: Callable[[str], Job[Any]] = find_job,
) -> Recipe:
    written = validated(RecipeFile, _overridden(document, overrides or {}), "The recipe")
    if not (output or written.workspace):
        raise UserError("Say where the output goes: pass --output, or give the recipe a `workspace`.")
    workspace = Location.of(output) if output else Location.of(written.workspace or "", base)
    if workspace.info().is_file:
        raise UserError(f"The output {workspace} is a file, not a folder.")
    conf = {key: str(value).lower() if isinstance(value, bool) else value for key, value in written.spark.items()}
    recipe = Recipe(written, base, workspace, Engine(master, conf))
    names = [source.name for source in written.sources]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two sources are named '{twice[0]}'.")
    for number, entry in enumerate(written.stages, 1):
        if not entry.get("job"):
            raise UserError(f"Stage {number} has no `job`; its keys are: {', '.join(entry) or 'none'}.")
        recipe.stages.append(_place(entry, find(str(entry["job"])), recipe))
    tables = [
        workspace,
        *(Location.of(path, base) for stage in recipe.stages for path in stage.settings.other_tables()),
    ]
    recipe.engine.uses_s3 = any(table and table.is_on_s3 for table in tables + [s.input_table for s in recipe.stages])
    return recipe


def _place(entry: dict[str, Any], job: Job[Any], recipe: Recipe) -> Stage[Any]:
    name = stage_name(entry)
    if not re.fullmatch(r"[^\W_][\w.-]*", name):
        raise UserError(
            f"'{name}' cannot name a stage: start with a letter or digit, then use those, '_', '.' and '-'."
        )
    if any(stage.name.casefold() == name.casefold() for stage in recipe.stages):
        raise UserError(f"Two stages are named '{name}'. Give one of them another `name`.")
    values = {key: value for key, value in entry.items() if key not in _PLACING_KEYS}
    return Stage(
        name=name,
        job_name=str(entry["job"]),
        job=job,
        settings=validated(job.settings, values, f"Stage '{name}'"),
        recipe=recipe,
        input_table=_input_table(name, job, entry.get("input"), recipe),
        output=recipe.workspace / job.folder / name,
        keys_table=recipe.workspace / "keys" / name,
        scratch=recipe.workspace / "scratch" / name,
    )


def _input_table(name: str, job: Job[Any], named: object, recipe: Recipe) -> Location | None:
    tables = {stage.name: stage.output for stage in recipe.stages if stage.job.writes in job.reads}
    if not job.reads:
        if named:
            raise UserError(f"Stage '{name}' reads the recipe's sources, so it takes no `input`.")
        return None
    if named is None:
        if not tables and job.input_is_optional:
            return None
        if not tables:
            raise UserError(f"Stage '{name}' has nothing to read: put `ingest` before it, or name a table in `input`.")
        return list(tables.values())[-1]
    if "/" in str(named):
        return Location.of(str(named), recipe.base)
    if str(named) not in tables:
        raise UserError(f"Stage '{name}': input: no earlier table is named '{named}'. {suggestion(str(named), tables)}")
    return tables[str(named)]
