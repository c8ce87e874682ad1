"""The base classes and value types of every job's settings."""

import re
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tokenmill.errors import UserError, suggestion

M = TypeVar("M", bound=BaseModel)
DEFAULT_ERROR_RATE, ALWAYS_TOLERATED = 0.05, 10
_MULTIPLIERS = {"": 1, "K": 10**3, "M": 10**6, "B": 10**9, "G": 10**9, "T": 10**12}


def _count(value: object) -> object:
    if not isinstance(value, str):
        return value
    number = re.sub(r"[_,](?=\d{3}(?!\d))", "", value.strip().upper())
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?(?:E\+?\d{1,2})?) ?([KMBGT]?)", number)):
        raise ValueError(f"'{value}' is not a count such as 32000, 10M or 1.5B")
    return Decimal(parts[1]) * _MULTIPLIERS[parts[2]]


def _language(code: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}", code):
        raise ValueError(f"'{code}' is not a language code such as en or zh")
    return code


def one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Count = Annotated[int, BeforeValidator(_count), Field(gt=0)]
Size = Annotated[ByteSize, Field(gt=0)]
Names = Annotated[list[str], BeforeValidator(one_or_many), Field(min_length=1)]
Languages = Annotated[
    list[Annotated[str, AfterValidator(_language)]], BeforeValidator(one_or_many), Field(min_length=1)
]


class Settings(BaseModel):
    """Keys of a recipe. One that is not declared is an error."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    # Keys that cannot change a row, so that changing them rewrites nothing.
    operational: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(str(key), cls.model_fields)}")
        return values

    def needed_columns(self) -> set[str]:
        """Columns of the input that these settings name, checked before any work starts."""
        return set()

    def added_columns(self) -> set[str]:
        """Columns that the stage adds under names that these settings decide."""
        return set()

    def driver_files(self) -> list[str]:
        """Paths and globs that the driver reads, other than assets. `submit` uploads the local ones."""
        return []

    def other_tables(self) -> list[str]:
        """Tables or workspaces that the stage reads beside its input."""
        return []

    def for_trial(self, share: float) -> dict[str, Any]:
        """The keys that `run --sample` changes, such as an amount of tokens."""
        return {}


class ScopedSettings(Settings):
    sources: Names | None = Field(None, description="Act on these sources alone.")
    languages: Languages | None = Field(None, description="Act on these languages alone.")


def scope_values(settings: ScopedSettings) -> dict[str, list[str]]:
    """By column, the values of the documents that a stage acts on."""
    return {column: names for column, names in (("source", settings.sources), ("lang", settings.languages)) if names}


class TolerantSettings(Settings):
    operational = frozenset({"max_error_rate"})

    max_error_rate: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Fail when more than this share of a source's records is damaged. "
        f"Unset, it is {DEFAULT_ERROR_RATE}, and up to {ALWAYS_TOLERATED} records always pass.",
    )


class StageSettings(TolerantSettings, ScopedSettings):
    """What every document and corpus job takes."""

    action: Literal["drop", "flag"] = Field(
        "drop", description="`flag` keeps a document that would be dropped, and adds the reason to `flags`."
    )


class ModelSettings(ScopedSettings):
    """What every model job takes."""

    operational = frozenset({"frozen"})

    frozen: bool = Field(False, description="Keep the trained model when its input changes.")


def validated(model: type[M], values: object, where: str) -> M:
    """Check `values`, turning the first fault into one plain message that starts with `where`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        if fault["type"] == "value_error":
            problem = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            problem = "this key is required"
        elif fault["type"] == "model_type":
            problem = f"expected keys and values, not {fault['input']!r}"
        else:
            problem = f"{fault['msg']}, not {fault['input']!r}"
        raise UserError(": ".join(filter(None, [where, key, problem]))) from None


class _Loader(yaml.SafeLoader):
    """YAML in which `no` is a language, `2024-01-31` is a name, and no key stands twice."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        is_word = tag.endswith(":bool") and value.lower() not in ("true", "false")
        is_name = tag.endswith(":timestamp") or (tag.endswith(":int") and re.match(r"0\d|.*[_:]", value))
        return self.DEFAULT_SCALAR_TAG if is_word or is_name else tag

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' stands twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(content: bytes | str, where: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{where}{line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{where}: not UTF-8 or UTF-16 text ({str(error).splitlines()[0]})") from None
