"""What `weights` may be: a mapping, the preset, or a file. A key is a path of column values, such as `web/zh`."""

import json
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BeforeValidator, Field, RootModel, WrapValidator

from spark_jobs.lib.tokenizing.passages import some_above_zero
from tokenmill import Stage, UserError
from tokenmill.recipe.settings import parse_yaml, validated
from tokenmill.storage.assets import Asset
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import require_known_format

DEFAULT_BY = ["source", "lang"]
PRESET: Final = "balanced"
PRESET_SHARES = {"wikipedia": 0.35, "books": 0.15, "code": 0.15, "web": 0.25, "math_science": 0.10}
_TOPIC_OF_KIND = {"code": "code", "math": "math_science"}
_TOPIC_OF_WORD = {
    "math_science": r"math(s|ematics)?|science|arxiv|(openweb|fine)math",
    "code": r"code|github|starcoder",
    "books": r"(text|wiki|e)?books?\d*|gutenberg",
    "wikipedia": r"([a-z]{2})?wiki(pedia)?",
}


class WeightsFile(Asset):
    trained_by = "search_mixture"


def _keys_as_text(shares: object) -> object:
    """YAML reads the keys `true` and `null` as values, and they mean those of a column."""
    if not isinstance(shares, dict):
        return shares
    return {str(key).lower() if key is None or isinstance(key, bool) else str(key): shares[key] for key in shares}


class _Shares(RootModel[dict[str, float]]):
    root: Annotated[
        dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]],
        BeforeValidator(_keys_as_text),
        AfterValidator(some_above_zero),
    ]


def _one_form(value: object, any_form: Callable[[object], object]) -> object:
    """A wrong mapping is told what is wrong with it, not that it is no preset either."""
    return any_form(value) if isinstance(value, str) and value else _Shares.model_validate(value).root


Weights = Annotated[dict[str, float] | Literal["balanced"] | WeightsFile, WrapValidator(_one_form)]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key '{next(key for key in keys if keys.count(key) > 1)}' stands twice")
    return mapping


def read_weights(stage: Stage[Any], weights: dict[str, float] | WeightsFile) -> dict[str, float]:
    if isinstance(weights, dict):
        return weights
    name, content = weights.reference, stage.fetch(weights).path("weights.json").read_bytes()
    try:
        is_yaml = name.lower().endswith((".yaml", ".yml"))
        stored = parse_yaml(content, name) if is_yaml else json.loads(content, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise UserError(f'{name} is not JSON such as {{"web": 0.7, "code": 0.3}}: {error}') from None
    if isinstance(stored, dict) and isinstance(stored.get("weights"), dict):
        if isinstance(version := stored.get("version"), int):
            require_known_format(version, Location(name))
        stored = stored["weights"]
    return validated(_Shares, stored, name).root


def matching_key(path: str, keys: Collection[str]) -> str | None:
    """The longest key that a path begins with: `web/zh` if that is a key, and otherwise `web`."""
    while path not in keys:
        path, slash, _ = path.rpartition("/")
        if not slash:
            return None
    return path


def topic_of(source: str | None, kind: str | None) -> str:
    """Which of the preset's five a document counts toward: by its kind, or else by a word in its source's name."""
    words = re.findall(r"[a-z0-9]+", (source or "").lower())
    named = (topic for topic, pattern in _TOPIC_OF_WORD.items() if any(re.fullmatch(pattern, word) for word in words))
    return _TOPIC_OF_KIND.get(kind or "") or next(named, "web")


def source_weights(mix: Stage[Any]) -> dict[str, float] | None:
    """A mix stage's shares by `source` or `source/lang`, if they are known before any document is encoded."""
    settings = mix.settings
    weights = settings.weights or (settings.phases[0].weights if settings.phases else None)
    if weights is None or (settings.by or DEFAULT_BY) not in (DEFAULT_BY, DEFAULT_BY[:1]):
        return None
    if isinstance(weights, str):
        topics = {name: topic_of(name, source.kind) for name, source in mix.recipe.sources.items()}
        found = list(topics.values())
        return {name: PRESET_SHARES[topic] / found.count(topic) for name, topic in topics.items()} or None
    return None if isinstance(weights, WeightsFile) and mix.trainer(weights) else read_weights(mix, weights)
