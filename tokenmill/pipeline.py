"""Checking a recipe, saying what it would do, and doing it."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tokenmill.assets import assets_in
from tokenmill.documents import COLUMNS, require_unique_ids
from tokenmill.errors import UserError, suggestion
from tokenmill.receipts import Receipt
from tokenmill.recipe import Recipe, build_recipe, read_recipe
from tokenmill.settings import ScopedSettings
from tokenmill.stage import Stage
from tokenmill.workspace import record_stages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    receipt: Receipt
    ran: bool


@contextlib.contextmanager
def _blaming(stage: Stage[Any]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Stage '{stage.name}': {error}") from error


def _columns_before(stage: Stage[Any]) -> set[str]:
    if producer := stage.producer:
        return {*_columns_before(producer), *producer.job.adds, *producer.settings.added_columns()}
    if stage.input_table is None:
        return set(COLUMNS)
    if stage.input.is_foreign and "text" not in {column.lower() for column in stage.input.columns}:
        raise UserError(f"{stage.input_table} has no column `text`; it has {', '.join(sorted(stage.input.columns))}.")
    return set(COLUMNS) | stage.input.columns


def _require_columns(stage: Stage[Any], columns: set[str]) -> None:
    if missing := sorted({*stage.job.needs, *stage.settings.columns()} - columns):
        raise UserError(f"It needs the column `{missing[0]}`, which its input lacks. {suggestion(missing[0], columns)}")


def check(stage: Stage[Any]) -> None:
    """Refuse what can be seen to be wrong without Spark, so that no run fails hours in for a typing slip."""
    with _blaming(stage):
        table = stage.input_table
        if not stage.job.reads:
            stage.recipe.files  # noqa: B018 (listing them checks them)
        elif table and (table.contains(stage.output) or stage.output.contains(table)):
            raise UserError(f"Its output, {stage.output}, would overwrite its input.")
        if isinstance(stage.settings, ScopedSettings):
            stage.recipe.require_sources(stage.settings.sources or ())
        _require_columns(stage, _columns_before(stage))
        for asset in assets_in(stage.settings):
            trainer = stage.trainer(asset)
            if trainer is None:
                stage.fetch(asset)
            elif trainer.job_name != asset.trained_by and "." not in trainer.job_name:
                raise UserError(
                    f"'{asset.reference}' is a {trainer.job_name} stage, which makes another kind of model."
                )
        for hook in filter(None, [stage.job.check, stage.job.context]):
            hook(stage)


def plan(recipe: Recipe) -> dict[Stage[Any], str | None]:
    """Why each stage would run, or None for one that is done."""
    for stage in recipe.stages:
        check(stage)
    reasons: dict[Stage[Any], str | None] = {}
    for stage in recipe.stages:
        sources = [stage.producer, *map(stage.trainer, assets_in(stage.settings))]
        running = [source.name for source in sources if source and reasons[source]]
        is_frozen = getattr(stage.settings, "frozen", False) and stage.job.receipt(stage)
        with _blaming(stage):
            if running and not is_frozen:
                reasons[stage] = f"it follows {running[0]}" if stage.output.exists() else "it has not run yet"
            else:
                reasons[stage] = stage.job.reason_to_run(stage)
    return reasons


def _run_stage(stage: Stage[Any], title: str) -> Outcome:
    with _blaming(stage):
        reason = stage.job.reason_to_run(stage)
        if reason is None:
            log.info("%s: already done", title)
            receipt = stage.job.receipt(stage)
            assert receipt is not None
            return Outcome(receipt, ran=False)
        source = stage.input if stage.input_table else None
        if source and stage.settings.columns():
            _require_columns(stage, source.columns | set(COLUMNS))
        stage.spark.sparkContext.setJobDescription(stage.name)
        log.info("%s: running, since %s", title, reason)
        stage.started = time.monotonic()
        stage.recipe.engine.size_shuffles(sum(source.sizes.values()) if source else 0)
        if source and source.is_foreign:
            require_unique_ids(stage.spark, source)
        try:
            return Outcome(stage.job.run(stage), ran=True)
        finally:
            stage.scratch.delete()


def run_stages(recipe: Recipe, stages: list[Stage[Any]]) -> Iterator[Outcome]:
    """Run some or all of a recipe's stages, skipping what is done. Spark starts only if something is not."""
    for stage in stages:
        check(stage)
    record_stages(recipe)
    for number, stage in enumerate(stages, 1):
        outcome = _run_stage(stage, f"[{number}/{len(stages)}] {stage.name}")
        for warning in outcome.receipt.warnings:
            log.warning("%s: %s", stage.name, warning)
        yield outcome


def run(
    recipe: str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] | None = None,
    overrides: dict[str, Any] | None = None,
    master: str | None = None,
) -> list[str]:
    """Run a recipe file as `tokenmill run` does, and return the names of the stages that had work to do.

    `overrides` takes the keys of `--set`. A Spark session that is already running is used, and left running.
    """
    loaded = build_recipe(*read_recipe(os.fspath(recipe)), os.fspath(output) if output else None, overrides, master)
    return [outcome.receipt.stage for outcome in run_stages(loaded, loaded.stages) if outcome.ran]
