"""Train, for each language, a fastText classifier on equal numbers of documents from each class."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot
from spark_jobs.lib.scoring.classifiers import FASTTEXT_FILE, StoredFastText, as_label
from spark_jobs.lib.scoring.columns import named, number, table_columns
from spark_jobs.lib.scoring.ranking import ranked
from spark_jobs.lib.scoring.samples import TEXT_COLUMNS, languages_to_train, with_language
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.recipe.settings import Count, Names
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.tables.documents import by_value
from tokenmill.tables.lookup import ShardLookup
from tokenmill.tables.receipts import Details
from udfs.scoring import fasttext
from udfs.text.excerpts import spread_excerpt

_CHARS_PER_DOCUMENT = 10_000
_ONE_HELD_OUT_IN = 10
_MOST_CLASSES = 1000
# DCLM's five epochs suit its 400,000 examples. On a few hundred they leave every probability at a half.
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_UPDATES = 5, 100, 100_000


class Settings(ModelSettings):
    positive: Names | None = Field(None, description="The sources of good documents; with `label`, its good values.")
    negative: Names | None = Field(None, description="The sources, or labels, of bad documents. Unset, all the others.")
    label: str | None = Field(
        None, description="A column, or `meta.FIELD`. Without `positive` or `threshold`, each value is a class."
    )
    threshold: float | None = Field(None, description="If `label` is a score, the least that counts as good.")
    max_examples: Count = Field(200_000, ge=2, description="The most documents of each class, for each language.")
    epochs: Count | None = Field(None, description="Passes over the examples. Unset, 5, or up to 100 if there are few.")
    learning_rate: float = Field(0.5, gt=0, description="The learning rate at the start. It falls to 0.")
    word_ngrams: int = Field(2, ge=1, le=5, description="The longest run of words that is a feature.")
    dimensions: int = Field(16, ge=1, le=1000, description="The length of each feature's vector.")
    buckets: Count = Field(10**6, le=10**8, description="Runs of words share this many vectors.")

    @model_validator(mode="after")
    def _has_classes(self) -> Self:
        if not (self.positive or self.label):
            raise ValueError("give the `positive` sources, or a `label` column")
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive`")
        if self.threshold is not None and (self.positive or not self.label):
            raise ValueError("`threshold` goes with `label`, and without `positive`")
        spelt = str.lower if self.label else str
        if both := sorted({*map(spelt, self.positive or ())} & {*map(spelt, self.negative or ())}):
            raise ValueError(f"'{both[0]}' is both positive and negative")
        return self

    def needed_columns(self) -> set[str]:
        return table_columns([self.label] if self.label else [])


def check(stage: Stage[Settings]) -> None:
    if not stage.settings.label:
        stage.require_sources([*(stage.settings.positive or ()), *(stage.settings.negative or ())])


def class_of(documents: DataFrame, settings: Settings) -> Column:
    """Null for a document that belongs to none."""
    if settings.label and settings.threshold is not None:
        is_good = number(settings.label, documents) >= settings.threshold
        return F.when(is_good, "positive").when(~is_good, "negative")
    value = F.nullif(F.trim(named(settings.label or "source").cast("string")), F.lit(""))
    if not settings.positive:
        return value

    def is_among(names: list[str]) -> Column:
        """Labels are typed by people, and spreadsheets capitalise them."""
        return F.lower(value).isin([name.lower() for name in names]) if settings.label else value.isin(names)

    is_bad = is_among(settings.negative) if settings.negative else value.isNotNull()
    return F.when(is_among(settings.positive), "positive").when(is_bad, "negative")


def examples_per_class(keys: DataFrame, stage: Stage[Settings]) -> tuple[dict[str, int], list[str]]:
    """By language, the size of its smallest class; and the classes."""
    classes = sorted(row[0] for row in keys.select("class").distinct().take(_MOST_CLASSES + 1))
    if len(classes) > _MOST_CLASSES:
        raise UserError(f"`label` has over {_MOST_CLASSES:,} values. If it is a score, set `threshold`.")
    if len(classes) < 2:
        raise UserError(f"It needs documents of two classes, and found {f'only {classes[0]}' if classes else 'none'}.")
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    sizes: dict[str, int] = {}
    for language, name, count, size in keys.groupBy("lang", "class").agg(F.count("*"), F.sum("text_bytes")).collect():
        counts[language][name], sizes[language] = count, min(size, sizes.get(language, size))
    rarest = {language: min(classes, key=lambda name: of.get(name, 0)) for language, of in counts.items()}
    least = {language: counts[language].get(name, 0) for language, name in rarest.items()}
    if max(least.values()) < 2:
        found = ", ".join(f"{language} has {least[language]} of '{rarest[language]}'" for language in sorted(least))
        raise UserError(f"No language has two documents of every class: {found}.")
    languages = languages_to_train({name: size * (least[name] >= 2) for name, size in sizes.items()}, stage)
    return {language: min(least[language], stage.settings.max_examples) for language in languages}, classes


def _preparing() -> Callable[[str], dict[str, Any]]:
    return lambda text: {"line": fasttext.PREPARATIONS["folded"](spread_excerpt(text, _CHARS_PER_DOCUMENT))}


def draw_examples(documents: DataFrame, keys: DataFrame, quotas: dict[str, int], stage: Stage[Settings]) -> DataFrame:
    """`lang`, `class`, `line`, and each example's `place` in a seeded order of its class."""
    lots = keys.withColumns({"group": F.array("lang", "class"), "penalty": document_lot(stage.seed, "examples")})
    drawn = ranked(lots, F.lit(1), stage.materialize).where(F.col("before") < by_value(F.col("lang"), quotas))
    places = drawn.select("id", "shard", "lang", "class", F.col("before").alias("place"))
    found = documents.select("text", ShardLookup.store(places, stage.scratch_folder()).found().alias("example"))
    chosen = found.where(F.col("example.place").isNotNull())
    line = per_document(_preparing, "line string", "text")["line"]
    return stage.materialize(chosen.select("example.*", line.alias("line")))


def write_examples(examples: DataFrame, training: Path, held_out: Path) -> int:
    """The classes take turns, since fastText reads its file in order. Only offsets are held in memory."""
    index = []
    with tempfile.TemporaryFile(dir=training.parent) as unordered:
        for row in examples.toLocalIterator():
            index.append((row.place, row["class"], unordered.tell()))
            unordered.write(f"{fasttext.LABEL_PREFIX}{as_label(row['class'])} {row.line}\n".encode())
        with training.open("wb") as for_training, held_out.open("wb") as for_testing:
            for place, _, offset in sorted(index):
                unordered.seek(offset)
                (for_training if place % _ONE_HELD_OUT_IN else for_testing).write(unordered.readline())
    return sum(place % _ONE_HELD_OUT_IN != 0 for place, _, _ in index)


def held_out_figures(model: Path, held_out: Path, classes: list[str]) -> list[dict[str, Any]]:
    """Each class against the rest, where the likeliest label is the answer."""
    from udfs.scoring.metrics import auc

    classifier, truths, guesses = fasttext.Classifier(model), [], []
    with held_out.open(encoding="utf-8", newline="\n") as lines:
        for label, _, line in (example.rstrip("\n").partition(" ") for example in lines):
            truths.append(label.removeprefix(fasttext.LABEL_PREFIX))
            guesses.append(classifier.probabilities(line))
    answers, rows = [max(guess, key=guess.__getitem__) for guess in guesses], []
    for name in ["positive"] if classes == ["negative", "positive"] else classes:
        label = as_label(name)
        hits = sum(truth == answer == label for truth, answer in zip(truths, answers, strict=True))
        figures = {
            "AUC": auc([guess[label] for guess in guesses], [truth == label for truth in truths]) or 0.0,
            "precision": hits / max(answers.count(label), 1),
            "recall": hits / truths.count(label),
        }
        rows.append({"class": name, "held out": len(truths)} | {key: round(of, 3) for key, of in figures.items()})
    return rows


def fit(training: Path, examples: int, model: Path, stage: Stage[Settings]) -> None:
    settings = stage.settings
    epochs = settings.epochs or min(max(_LEAST_EPOCHS, math.ceil(_LEAST_UPDATES / examples)), _MOST_EPOCHS)
    shape = {"dim": settings.dimensions, "wordNgrams": settings.word_ngrams, "bucket": settings.buckets}
    try:
        fasttext.train(training, model, epoch=epochs, lr=settings.learning_rate, seed=stage.seed % 2**31, **shape)
    except RuntimeError as error:
        if "NaN" not in str(error):
            raise
        raise UserError(f"Training {model.name} diverged. Lower `learning_rate`.") from error


def train(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    classed = with_language(documents, stage).withColumn("class", class_of(documents, stage.settings))
    usable = classed.where(F.col("class").isNotNull() & (F.col("text_bytes") > 0))
    keys = stage.materialize(usable.select("id", "shard", "lang", "class", "text_bytes"))
    quotas, classes = examples_per_class(keys, stage)
    examples, rows = draw_examples(documents, keys, quotas, stage), []
    for language in quotas:
        with tempfile.TemporaryDirectory() as scratch:
            training, held_out, model = Path(scratch, "training"), Path(scratch, "held-out"), folder / f"{language}.bin"
            count = write_examples(examples.where(F.col("lang") == language), training, held_out)
            fit(training, count, model, stage)
            figures = held_out_figures(model, held_out, classes)
        rows += [{"lang": language, "trained on": count} | row for row in figures]
    stored = StoredFastText(version=1, preparation="folded", languages=list(quotas))
    (folder / FASTTEXT_FILE).write_text(stored.model_dump_json(), encoding="utf-8")
    return {"Held-out documents": rows}


def classed_sources(stage: Stage[Settings]) -> list[str] | None:
    settings = stage.settings
    return None if settings.label or not settings.negative else [*(settings.positive or ()), *settings.negative]


job = ModelJob(
    Settings,
    train,
    check=check,
    columns=lambda settings: {*TEXT_COLUMNS, *settings.needed_columns()},
    learns_from=classed_sources,
)

if __name__ == "__main__":
    job.main()
