"""The keys of a recipe that name an endpoint, and say how hard to press it."""

import os
import re
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from tokenmill.errors import UserError
from tokenmill.recipe.settings import Count, Settings

_EXAMPLE = "http://HOST:8000/v1"


def _address(url: str) -> str:
    """No message repeats the value, which may hold a secret."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not re.fullmatch(r"[!-~]+", url):
        raise ValueError(f"write it as an address such as {_EXAMPLE}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it goes into the manifest, so it takes no password or query. Use `api_key_env`")
    return re.sub(r"(/chat)?/completions$", "", url.rstrip("/"))


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, and not the key itself")
    return name


def _parameters(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(parameters.keys() & {"model", "messages", "prompt", "stream", "n"}):
        raise ValueError(f"the stage sets '{taken[0]}' itself")
    for name in ("max_tokens", "max_completion_tokens"):
        if not isinstance(parameters.get(name), int | None):
            raise ValueError(f"{name} must be a whole number")
    return parameters


Address = Annotated[str, AfterValidator(_address)]
Variable = Annotated[str, AfterValidator(_variable)]
ENDPOINT_HELP = f"The address of an OpenAI-compatible API, such as `{_EXAMPLE}`."


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, url: str, api_key_env: str | None) -> "Endpoint":
        if api_key_env is None:
            return cls(url)
        if not (key := os.environ.get(api_key_env, "").strip()):
            raise UserError(f"api_key_env: the environment variable {api_key_env} is not set.")
        # httpx would refuse such a header with an error that quotes it.
        if not re.fullmatch(r"[!-~]+", key):
            raise UserError(f"api_key_env: {api_key_env} holds a space or another character that no key has.")
        return cls(url, key)


class ClientSettings(Settings):
    operational = frozenset(
        {"endpoint", "api_key_env", "concurrency", "requests_per_minute", "token_budget", "retries", "timeout_seconds"}
    )

    api_key_env: Variable | None = Field(
        None, description="The environment variable that holds the endpoint's key. Unset, no key is sent."
    )
    parameters: Annotated[dict[str, JsonValue], AfterValidator(_parameters)] = Field(
        {}, description="Fields for every request, such as `temperature` and `max_tokens`. `null` leaves one out."
    )
    concurrency: int = Field(16, ge=1, le=1024, description="The most requests that are under way at once.")
    requests_per_minute: float | None = Field(
        None, gt=0, description="The rate limit for the whole stage, retries included."
    )
    token_budget: Count | None = Field(
        None, description="The most tokens of prompts and answers that the stage may buy, over all its runs."
    )
    retries: int = Field(5, ge=0, le=100, description="How often a request that fails is sent again.")
    timeout_seconds: float = Field(600, gt=0, le=86400, description="How long to wait for one answer.")
