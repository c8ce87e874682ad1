"""Saying what a run would do, and why, without Spark."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from tokenmill.runtime.failures import blaming
from tokenmill.runtime.jobs.model import ModelJob
from tokenmill.runtime.pipeline import check, notice_edited_code
from tokenmill.runtime.reasons import cause_of, following, joined
from tokenmill.runtime.recipes import Recipe
from tokenmill.runtime.stage import Stage
from tokenmill.tables.snapshots import Snapshot

# Stands for every source, in a set of them.
_ALL = "/"


@dataclass
class Forecast:
    reason: str | None = None  # why the stage would run; None if it is done
    # The sources whose documents would change in its output. For a model, any at all means that it would change.
    changed: set[str] = field(default_factory=set)
    # By stage, the sources whose documents that stage may change, on comparing them with the changed ones.
    doubts: dict[str, set[str]] = field(default_factory=dict)
    # For a model that stays: the stages that may yet change what it is trained on.
    unless: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def _as_set(sources: Collection[str] | None) -> set[str]:
    return {_ALL} if sources is None else set(sources)


def _overlap(some: set[str], others: set[str]) -> bool:
    return bool(some and others and (some & others or _ALL in some | others))


def _on_its_own(stage: Stage[Any]) -> Forecast:
    """All that the stage reads stays as it is."""
    reason = stage.job.reason_to_run(stage)
    notice_edited_code(stage)
    if reason is None:
        return Forecast()
    receipt = stage.job.receipt(stage)
    is_repair = receipt and receipt.made_from == stage.job.made_from(stage) and stage.job.damage(stage)
    return Forecast(reason, set() if is_repair else _reach(stage))


def _is_behind(stage: Stage[Any]) -> bool:
    """Whether it has yet to follow a change that its input has had already."""
    receipt = stage.job.receipt(stage)
    if not (receipt and stage.input_table):
        return receipt is None
    source = Snapshot.of(stage.input_table)
    return source is None or source.state != receipt.input_state


def _reach(stage: Stage[Any]) -> set[str]:
    if stage.job.writes == "model" or _is_behind(stage):
        return {_ALL}
    return {stage.name} if stage.job.adds_source else _as_set(stage.job.sources_changed(stage))


def _stays(stage: Stage[Any], before: Forecast) -> Forecast | None:
    """Of a model whose input would change: its forecast, if none of the changed documents is its own."""
    assert isinstance(stage.job, ModelJob) and stage.producer
    scope, receipt = _as_set(stage.job.scope(stage).sources), stage.job.receipt(stage)
    if _overlap(scope, before.changed) or not (receipt and receipt.trained_on):
        return None
    if not stage.producer.job.receipt(stage.producer) or stage.job.reason_to_run(stage):
        return None
    return Forecast(unless=[name for name, sources in before.doubts.items() if _overlap(scope, sources)])


def _after(stage: Stage[Any], changing: list[Stage[Any]], forecasts: dict[Stage[Any], Forecast]) -> Forecast:
    job, receipt = stage.job, stage.job.receipt(stage)
    if receipt is None:
        return Forecast(job.reason_to_run(stage), {_ALL})
    before = forecasts[stage.producer] if stage.producer else Forecast()
    own, models = job.own_changes(stage, receipt), [other for other in changing if other is not stage.producer]
    if isinstance(job, ModelJob) and not (own or models) and (stays := _stays(stage, before)):
        return stays
    first = (models or changing)[0]
    words = f"the model '{first.name}' is trained again" if models else f"it follows {first.name}"
    follows = following(words, cause_of(first.name, forecasts[first].reason or ""))
    forecast = Forecast(joined(stage.name, [*own, follows]), set(before.changed), dict(before.doubts))
    if own or models or job.writes != "documents" or job.adds_source or _is_behind(stage):
        forecast.changed |= _reach(stage)
    elif job.compares_documents:
        scope = _as_set(job.sources_changed(stage))
        if _overlap(scope, before.changed.union(*before.doubts.values())):
            forecast.doubts[stage.name] = scope
    return forecast


def plan(recipe: Recipe) -> dict[Stage[Any], Forecast]:
    for stage in recipe.stages:
        check(stage)
    forecasts: dict[Stage[Any], Forecast] = {}
    for stage in recipe.stages:
        changing = [other for other in stage.depends_on if forecasts[other].changed]
        is_frozen = getattr(stage.settings, "frozen", False) and stage.job.receipt(stage)
        with blaming(stage):
            forecast = _after(stage, changing, forecasts) if changing and not is_frozen else _on_its_own(stage)
            forecast.notices = stage.job.notices(stage)
            if forecast.reason and isinstance(stage.job, ModelJob):
                forecast.notices += stage.job.replacement_notices(stage)
        forecasts[stage] = forecast
    return forecasts
