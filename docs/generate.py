"""Write settings.md from the settings classes: make docs"""

import importlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from tokenmill.recipe.file import RecipeFile
from tokenmill.recipe.settings import ModelSettings, StageSettings
from tokenmill.recipe.sources import Source
from tokenmill.runtime.recipes import JOBS_PACKAGE, builtin_jobs
from udfs.rules.names import DESCRIPTIONS

PAGE = Path(__file__).with_name("settings.md")
_SHARED = StageSettings.model_fields | ModelSettings.model_fields


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if isinstance(value, ByteSize):
        return f"`{value.human_readable(decimal=True).replace('.0', '')}`"
    if value is None or value in ([], {}):
        return ""
    return f"`{json.dumps(value, default=lambda asset: asset.reference).replace(chr(34), '')}`"


def _table(fields: dict[str, FieldInfo]) -> Iterator[str]:
    yield "\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in fields.items():
        choices = [f"`{choice}`" for choice in _choices(field.annotation)]
        listed = f" One of {', '.join(choices)}." if len(choices) > 1 else ""
        meaning = str(field.description).replace("|", "\\|")
        yield f"| `{name}` | {_default(field)} | {meaning}{listed} |"


def _choices(annotation: object) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from [argument] if isinstance(argument, str) else _choices(argument)


def _job(name: str) -> Iterator[str]:
    module = importlib.import_module(f"{JOBS_PACKAGE}.{name}")
    settings: type[BaseModel] = module.job.settings
    shared = [f"`{key}`" for key in settings.model_fields if key in _SHARED]
    yield f"\n## {name}\n\n{(module.__doc__ or '').splitlines()[0]}" + (
        f" It also takes {', '.join(shared)}." if shared else ""
    )
    yield from _table({key: field for key, field in settings.model_fields.items() if key not in _SHARED})


def page() -> str:
    lines = [
        "# Settings\n\n`make docs` writes this page from the code.\n\n## The recipe",
        *_table(RecipeFile.model_fields),
    ]
    lines += ["\n## A source", *_table(Source.model_fields)]
    lines += [
        "\n## Keys that many stages take\n\nEvery stage has `job`, `name` and `input`: see [Recipes](recipes.md)."
    ]
    lines += [*_table(_SHARED), *(line for name in builtin_jobs() for line in _job(name))]
    lines += ["\n## Signals of filter_rules\n\n| Column | Meaning |\n|---|---|"]
    lines += [f"| `{name}` | {meaning} |" for name, meaning in DESCRIPTIONS.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
