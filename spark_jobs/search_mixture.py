"""Find weights for `mix` by training small proxy models on many mixtures."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field
from pyspark.sql import DataFrame

from spark_jobs.lib.mixing.pools import group_of
from spark_jobs.lib.searching.pools import Pool, draw_pools
from spark_jobs.lib.searching.regression import Array, Search, rank_correlation
from spark_jobs.lib.tokenizing.passages import Weights, group_sizes
from spark_jobs.lib.tokenizing.vocabulary import attached_tokenizer
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.recipe.settings import Count, Names
from tokenmill.runtime.extras import require_extra
from tokenmill.tables.receipts import Details
from udfs.searching.ngram import MOST_ENTRIES
from udfs.searching.trials import Trials

log = logging.getLogger("tokenmill.search")

WEIGHTS_FILE, WEIGHTS_VERSION = "weights.json", 1
_LEAST_CORRELATION = 0.8
# Every worker holds every group's pool.
_MOST_POOLED_TOKENS = 200 * 10**6
_TRIALS_PER_GROUP = 4


class Settings(ModelSettings):
    groups: Names | None = Field(
        None, description="The groups to find weights for, as `source` or `source/lang`. Unset, every source."
    )
    target: Weights | None = Field(
        None, description="Whose validation loss to lower, with weights. Unset, each group counts the same."
    )
    proxy: Literal["ngram", "transformer"] = Field("ngram", description="`transformer` needs the extra `models`.")
    proxy_tokens: Count = Field(1_000_000, ge=1000, description="The tokens that each proxy model is trained on.")
    trials: Count = Field(
        128, ge=12, le=1024, description="How many mixtures to try. A further quarter as many check the fit."
    )
    tokens: Count | None = Field(None, description="The `tokens` of `mix`: no group gets more than it can give.")
    max_epochs: float = Field(1, gt=0, le=1000, description="The `max_epochs` of `mix`. It counts only with `tokens`.")


def _named_groups(settings: Settings) -> list[str]:
    return [*(settings.groups or ()), *(settings.target or ())]


def check(stage: Stage[Settings]) -> None:
    stage.require_sources(group.partition("/")[0] for group in _named_groups(stage.settings))
    if stage.settings.proxy == "transformer":
        require_extra("models", "torch")


def _groups_and_target(sizes: dict[str, int], settings: Settings) -> tuple[list[str], dict[str, float]]:
    if absent := [group for group in _named_groups(settings) if group not in sizes]:
        raise UserError(f"No kept document of '{absent[0]}' has tokens. {suggestion(absent[0], sizes)}")
    groups = sorted(set(settings.groups or sizes))
    if len(groups) < 2:
        raise UserError(f"A mixture takes two groups or more, and there is only {', '.join(groups) or 'none'}.")
    if settings.trials < (least := _TRIALS_PER_GROUP * len(groups)):
        raise UserError(f"{len(groups)} groups take at least {least} `trials`. Raise that, or name fewer `groups`.")
    if settings.proxy_tokens > (most := _MOST_POOLED_TOKENS // len({*groups, *(settings.target or ())})):
        raise UserError(f"With so many groups, `proxy_tokens` can be at most {most:,}.")
    target = settings.target or dict.fromkeys(groups, 1.0)
    return groups, {group: weight for group, weight in sorted(target.items()) if weight}


def _caps(available: Array, settings: Settings) -> Array:
    if not settings.tokens:
        return np.ones(len(available))
    # A little is held back for the rounding of the weights.
    caps = np.maximum(available * settings.max_epochs / settings.tokens * 0.999 - 1e-4, 0)
    if caps.sum() < 1:
        raise UserError(
            f"The groups have {int(available.sum()):,} tokens, too few for a choice of {settings.tokens:,}. "
            "Lower `tokens`, or raise `max_epochs`."
        )
    return np.minimum(caps, 1)


def _measure(trials: Trials, mixtures: Array, stage: Stage[Settings]) -> Array:
    log.info("%s: training %d proxies", stage.name, len(mixtures))
    context = stage.spark.sparkContext
    shared = context.broadcast(trials)
    try:
        tasks = context.parallelize(mixtures.tolist(), min(len(mixtures), 2 * stage.recipe.engine.cores))
        return np.array(tasks.map(lambda weights: shared.value.loss(weights)).collect())
    finally:
        shared.destroy()


def _trials(pools: dict[str, Pool], groups: list[str], target: dict[str, float], stage: Stage[Settings]) -> Trials:
    if (vocab_size := attached_tokenizer(stage.input)[0].vocab_size) > MOST_ENTRIES:
        raise UserError(f"The tokenizer has ids up to {vocab_size - 1:,}, and a proxy takes {MOST_ENTRIES:,}.")
    training, texts = [pools[group].training for group in groups], [pools[group].steering for group in target]
    tokens = min(stage.settings.proxy_tokens, sum(map(len, training)))
    return Trials(stage.settings.proxy, training, texts, list(target.values()), tokens, vocab_size, stage.seed)


def _verdict(losses: dict[str, float], correlation: float, stage: Stage[Settings]) -> Details:
    if better := [name for name in ("uniform", "natural") if losses[name] < losses["searched"]]:
        stage.warn(f"On text that the search never saw, the {better[0]} mixture did better than the searched one.")
    if correlation < _LEAST_CORRELATION:
        stage.warn(
            f"Predicted and measured losses have a rank correlation of only {correlation:.2f}, so the weights are "
            "uncertain. Raise `trials` or `proxy_tokens`."
        )
    rounded = {name: round(loss, 4) for name, loss in losses.items()}
    return {"Loss on unseen text": [rounded | {"rank correlation": round(correlation, 3)}]}


def search(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    settings = stage.settings
    documents = documents.withColumn("group", group_of(_named_groups(settings)))
    sizes = group_sizes(documents, "token_count")
    groups, target = _groups_and_target(sizes, settings)
    available = np.array([sizes[group] for group in groups], np.float64)
    natural, uniform = available / available.sum(), np.full(len(groups), 1 / len(groups))
    searcher = Search(natural, _caps(available, settings), np.random.default_rng(stage.seed))
    pools = draw_pools(documents, stage, {group: sizes[group] for group in [*groups, *target]}, settings.proxy_tokens)
    trials = _trials(pools, groups, target, stage)

    best, surface = searcher.run(lambda mixtures: _measure(trials, mixtures, stage), settings.trials)
    weights = dict(zip(groups, best.tolist(), strict=True))
    written = json.dumps({"version": WEIGHTS_VERSION, "weights": weights}, ensure_ascii=False, indent=2)
    (folder / WEIGHTS_FILE).write_text(written, encoding="utf-8")

    unseen = searcher.anywhere(max(settings.trials // 4, 8))
    checks = dataclasses.replace(trials, texts=[pools[group].checking for group in target])
    losses = _measure(checks, np.concatenate([[best, uniform, natural], unseen]), stage)
    correlation = rank_correlation(surface.predict(unseen), losses[3:])
    rows = [
        {"group": group, "searched %": round(100 * weights[group], 2), "natural %": round(100 * float(share), 2)}
        for group, share in zip(groups, natural, strict=True)
    ]
    compared = dict(zip(("searched", "uniform", "natural"), losses.tolist(), strict=False))
    return {"Weights": rows} | _verdict(compared, correlation, stage)


job = ModelJob(Settings, search, needs=("tokens", "token_count"), check=check)

if __name__ == "__main__":
    job.main()
