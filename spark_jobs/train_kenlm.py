"""Train, for each language, a SentencePiece model and an n-gram model of its pieces that KenLM loads."""

import functools
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.sampling.lots import document_lot
from spark_jobs.lib.scoring import kneser_ney
from spark_jobs.lib.scoring.samples import TEXT_COLUMNS, languages_to_train, with_language
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.recipe.settings import Count, one_or_many
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.assets import Fetched
from tokenmill.tables.documents import by_value
from tokenmill.tables.receipts import Details

# SentencePiece trains on the driver, on a sample in which no book counts for much. The n-grams count all the text.
_SAMPLE_BYTES, _CHARS_PER_DOCUMENT = 20 * 10**6, 100_000


class Settings(ModelSettings):
    order: int = Field(5, ge=2, le=6, description="The longest n-gram, in pieces.")
    vocab_size: Count | None = Field(
        None,
        le=2**20,
        description="The most pieces for each language. Unset, its alphabet and one for every 300 characters of text, "
        "up to 32,000.",
    )
    prune: Annotated[list[int], BeforeValidator(one_or_many)] = Field(
        [0, 0, 1],
        min_length=1,
        description="For each length, as in `lmplz --prune`: leave out n-grams seen this often or less. "
        "The last number serves for all longer ones, so `0` keeps everything.",
    )

    @field_validator("prune")
    @classmethod
    def _never_fall(cls, thresholds: list[int]) -> list[int]:
        if thresholds[0] != 0 or thresholds != sorted(thresholds):
            raise ValueError("the numbers must start at 0 and never fall, as in [0, 0, 1]")
        return thresholds


def train_splitters(documents: DataFrame, stage: Stage[Settings], folder: Path) -> dict[str, Path]:
    from udfs.scoring.pieces import train_splitter

    totals = documents.groupBy("lang").agg(F.sum(F.least("text_bytes", F.lit(_CHARS_PER_DOCUMENT))).alias("size"))
    sizes = {row.lang: row.size for row in totals.collect()}
    shares = {language: _SAMPLE_BYTES / sizes[language] for language in languages_to_train(sizes, stage)}
    drawn = documents.where(document_lot(stage.seed, "pieces") < by_value(F.col("lang"), shares))
    sample = stage.materialize(drawn.select("lang", F.substring("text", 1, _CHARS_PER_DOCUMENT).alias("start")))
    paths = {language: folder / f"{language}.sp.model" for language in shares}
    for language, path in paths.items():
        texts = [row.start for row in sample.where(F.col("lang") == language).collect()]
        try:
            path.write_bytes(train_splitter(texts, stage.settings.vocab_size))
        except (RuntimeError, ValueError) as error:
            is_small = "smaller than required_chars" in str(error)
            cause = "`vocab_size` is below the number of its characters" if is_small else str(error)
            raise UserError(f"SentencePiece cannot train on the text in '{language}': {cause}.") from error
    return paths


def splitting(splitters: Fetched) -> Callable[[str, str], dict[str, Any]]:
    from udfs.scoring.pieces import load_splitter

    def split(text: str, language: str) -> dict[str, Any]:
        return {"sentences": list(map(" ".join, load_splitter(splitters.path(language)).sentences(text)))}

    return split


def build_binary(arpa: Path, stage: Stage[Settings]) -> None:
    """Workers map a binary model and share it, whereas each parses its own copy of an ARPA file."""
    if program := shutil.which("build_binary"):
        binary = arpa.with_suffix(".arpa.bin")
        built = subprocess.run([program, arpa, binary], capture_output=True, text=True, errors="replace")
        if built.returncode:
            binary.unlink(missing_ok=True)
            stage.warn(f"{program} failed on {arpa.name}, which is used as it is: {built.stderr.strip()[-300:]}")


def train(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    settings, documents = stage.settings, with_language(documents, stage)
    splitters = Fetched.of(train_splitters(documents, stage, folder))
    splitters.ship(stage.spark.sparkContext)
    split = per_document(functools.partial(splitting, splitters), "sentences array<string>", "text", "lang")
    known = documents.where(F.col("lang").isin(list(splitters.paths))).select("lang", split.alias("split"))
    sentences = known.select("lang", F.explode("split.sentences").alias("sentence"))

    counts = kneser_ney.count_ngrams(sentences, settings.order, stage.materialize)
    levels = kneser_ney.with_pruning(counts, settings.prune)
    orders = kneser_ney.describe(levels)
    grams = kneser_ney.estimate(levels, orders, stage.materialize)
    kneser_ney.write_arpa(grams, orders, stage.scratch_folder(), folder)

    rows = []
    for language, by_length in orders.items():
        build_binary(folder / f"{language}.arpa", stage)
        if poor := [str(n) for n, order in by_length.items() if order.discounts == kneser_ney.FALLBACK]:
            stage.warn(
                f"The text in '{language}' is too short or too regular to estimate discounts for n-grams of length "
                f"{', '.join(poor)}, so they fall back to 0.5, 1 and 1.5."
            )
        rows.append({"lang": language} | {f"{n}-grams": order.kept for n, order in by_length.items()})
    return {"Language models": rows}


job = ModelJob(Settings, train, columns=lambda _: TEXT_COLUMNS, version=2)

if __name__ == "__main__":
    job.main()
