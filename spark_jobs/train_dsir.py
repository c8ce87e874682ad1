"""Count, for each language, the hashed words and word pairs of a target and of the pool to choose from."""

from pathlib import Path

from pydantic import ByteSize, Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.scoring.importance import DSIR_FILE, Sides, StoredDsir, count_ngrams, sizes_by_side
from spark_jobs.lib.scoring.samples import TEXT_COLUMNS, languages_to_train, with_language
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.recipe.settings import Count, Names, Size
from tokenmill.tables.receipts import Details


class Settings(ModelSettings):
    target: Names = Field(description="The sources that the chosen documents should resemble.")
    pool: Names | None = Field(None, description="The sources to choose from. Unset, all the others.")
    buckets: Count = Field(10_000, le=2**20, description="How many buckets the n-grams are hashed into.")
    sample_size: Size = Field(ByteSize(2 * 10**9), description="About the most text to count, per language and side.")


def check(stage: Stage[Settings]) -> None:
    settings = stage.settings
    stage.require_sources([*settings.target, *(settings.pool or ())])
    if both := sorted(set(settings.target) & set(settings.pool or ())):
        raise UserError(f"'{both[0]}' is in both `target` and `pool`.")


def train(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    from udfs.scoring.dsir import divergence

    settings, documents, source = stage.settings, with_language(documents, stage), F.col("source")
    is_pool = source.isin(settings.pool) if settings.pool else F.lit(True)
    side = F.when(source.isin(settings.target), "target").when(is_pool, "pool")
    sizes = sizes_by_side(documents, side)
    if not (targets := {language: size for (language, name), size in sizes.items() if name == "target"}):
        raise UserError(f"No kept document is from the `target`: {', '.join(settings.target)}.")
    wanted = languages_to_train(targets, stage)
    if not (languages := [language for language in wanted if (language, "pool") in sizes]):
        raise UserError(f"The pool has no kept document in a language of the `target`: {', '.join(wanted)}.")

    shares = {key: settings.sample_size / size for key, size in sizes.items() if key[0] in languages}
    counts = count_ngrams(documents, side, shares, settings.buckets, stage.seed)
    if empty := [key for key, found in counts.items() if not found.any()]:
        raise UserError("The sample of the {1} in '{0}' holds no words. Raise `sample_size`.".format(*empty[0]))
    models, rows = {}, []
    for language in languages:
        target, (pool, by_document) = counts[language, "target"][:, 0], counts[language, "pool"].T
        models[language] = Sides(target=target.tolist(), pool=pool.tolist(), pool_by_document=by_document.tolist())
        totals = {"target n-grams": int(target.sum()), "pool n-grams": int(pool.sum())}
        rows.append({"lang": language, **totals, "KL divergence": round(divergence(target, pool), 4)})
    (folder / DSIR_FILE).write_text(StoredDsir(version=1, languages=models).model_dump_json(), encoding="utf-8")
    return {"Distributions": rows}


job = ModelJob(
    Settings,
    train,
    check=check,
    columns=lambda _: TEXT_COLUMNS,
    learns_from=lambda stage: [*stage.settings.target, *stage.settings.pool] if stage.settings.pool else None,
)

if __name__ == "__main__":
    job.main()
