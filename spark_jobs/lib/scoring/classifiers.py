"""Naming and checking fastText and transformer classifiers, and choosing the label that is their score."""

import functools
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from spark_jobs.lib.scoring.transformer_models import checked_files, loaded
from tokenmill import Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.runtime.steps.step import Scorer, ScorerFor
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.storage.hub_models import HubModel
from udfs.scoring.fasttext import LABEL_PREFIX, label_scorer
from udfs.text.fasttext_files import labels_in

FASTTEXT_FILE = "fasttext.json"
Preparation = Literal["as_written", "lower", "jieba", "folded"]
# What needs no asking: ours, DCLM's, and the true side of a column of two values.
_GOOD_LABELS = ("positive", "hq", "true", "1")


class FastTextModel(Asset):
    """A `train_fasttext` stage or its folder, or one published file."""

    trained_by = "train_fasttext"


class StoredFastText(BaseModel):
    """It lies beside a `{lang}.bin` for each language."""

    version: Literal[1]
    preparation: Preparation
    languages: list[str]


@dataclass(frozen=True)
class FastTextChoice:
    files: Fetched
    names: dict[str, str]  # the file for each language
    preparation: Preparation
    label: str

    @property
    def scorer_for(self) -> ScorerFor:
        return functools.partial(label_scorer, self.files, self.names, self.preparation, self.label)


def as_label(value: str) -> str:
    """A label is one word to fastText."""
    return "".join(quote(character) if character.isspace() or character in "%\0" else character for character in value)


def choose_label(labels: Collection[str], wanted: str | None, key: str) -> str:
    if wanted is None:
        good = [label for label in labels if label.lower() in _GOOD_LABELS]
        if len(labels) != 2 or len(good) != 1:
            raise UserError(f"Set `{key}` to the label whose probability is the score: {', '.join(sorted(labels))}.")
        return good[0]
    if wanted not in labels:
        raise UserError(f"{key}: the model has no label '{wanted}'. {suggestion(wanted, labels)}")
    return wanted


def published_languages(stage: Stage[Any]) -> list[str]:
    """A published file does not say what it reads. Most read English, and would give any other text a score too."""
    return list(stage.settings.languages or ["en"])


def _layout(stage: Stage[Any], model: FastTextModel, files: Fetched) -> tuple[dict[str, str], Preparation | None]:
    if FASTTEXT_FILE not in files.paths:
        if len(files.paths) != 1:
            raise UserError(f"{model.reference} is neither one fastText file nor a folder of `train_fasttext`.")
        return dict.fromkeys(published_languages(stage), next(iter(files.paths))), None
    try:
        stored = StoredFastText.model_validate_json(files.paths[FASTTEXT_FILE].read_bytes())
    except ValidationError as error:
        raise UserError(f"{files.paths[FASTTEXT_FILE]} is not from this version of `train_fasttext`.") from error
    return {language: f"{language}.bin" for language in stored.languages}, stored.preparation


def choose_fasttext(
    stage: Stage[Any], model: FastTextModel, label: str | None, preparation: Preparation | None
) -> FastTextChoice:
    files = stage.fetch(model)
    names, trained_with = _layout(stage, model, files)
    if trained_with and preparation not in (None, trained_with):
        raise UserError(f"fasttext_preparation: {model.reference} was trained on text that is `{trained_with}`.")
    labels = set()
    for name in sorted(set(names.values())):
        if name not in files.paths:
            raise UserError(f"{model.reference} lacks {name}.")
        try:
            labels |= {found.removeprefix(LABEL_PREFIX) for found in labels_in(files.paths[name])}
        except ValueError as error:
            raise UserError(f"{files.paths[name]} {error}.") from error
    wanted = label and label.removeprefix(LABEL_PREFIX)
    chosen = choose_label(labels, as_label(wanted) if wanted and trained_with else wanted, "fasttext_label")
    return FastTextChoice(files.only(set(names.values())), names, trained_with or preparation or "as_written", chosen)


def transformer_output(stage: Stage[Any], model: HubModel, label: str | None) -> int | None:
    """The number of the label to score, or None for a regression model."""
    files = checked_files(stage, model)
    try:
        config = json.loads(files.path("config.json").read_bytes())
    except ValueError as error:
        raise UserError(f"{files.path('config.json')} is not JSON: {error}") from error
    # Any other model would be given a head of random weights, with no more than a warning.
    if not any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ()):
        raise UserError(f"'{model.reference}' is not a sequence classifier, going by its config.json.")
    numbers = {name: int(number) for number, name in config.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).items()}
    return None if len(numbers) == 1 else numbers[choose_label(numbers, label, "classifier_label")]


def transformer_scorer(files: Fetched, output: int | None, languages: list[str], language: str) -> Scorer | None:
    if language not in languages:
        return None
    from udfs.scoring.transformer import TransformerClassifier

    return functools.partial(loaded(TransformerClassifier, files).score, output)
