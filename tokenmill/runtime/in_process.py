"""Running stages' steps on Arrow batches, with no Spark. The rows are those that the stages' tables would hold."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenmill.errors import UserError
from tokenmill.recipe.settings import scope_values
from tokenmill.runtime.jobs.document import DocumentJob
from tokenmill.runtime.stage import Stage
from tokenmill.runtime.steps.step import AS_READ, BatchFunction, Step
from tokenmill.storage.assets import assets_in
from tokenmill.tables.columns import COLUMNS, VERDICT

Columns = dict[str, pa.Array]
Mask = NDArray[np.bool_]


def obstacle(stage: Stage[Any]) -> str | None:
    """Why the stage cannot be run on a few documents in this process, if it cannot."""
    if stage.job.adds_source:
        return "asks a model for new documents"
    if not isinstance(stage.job, DocumentJob):
        kinds = {"documents": "needs all documents at once", "model": "trains a model"}
        return kinds.get(stage.job.writes, "needs a whole run")
    if not stage.job.steps:
        return "works on a Spark DataFrame"
    for trainer in filter(None, map(stage.trainer, assets_in(stage.settings))):
        if not trainer.job.receipt(trainer):
            return f"needs the model of '{trainer.name}', which is not trained yet"
    return None


def _mask_of(values: pa.Array) -> Mask:
    return np.asarray(values.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def _placed(old: pa.Array | None, new: pa.Array, rows: Mask, name: str, over_nulls: bool = True) -> pa.Array:
    """`old`, with `new` in the chosen rows. Unless `over_nulls`, a null in `new` changes nothing."""
    places = np.flatnonzero(rows)
    taken = np.arange(len(new)) if over_nulls else np.flatnonzero(_mask_of(new.is_valid()))
    stays = np.zeros_like(rows) if old is None else _mask_of(old.is_valid())
    stays[places[taken]] = False
    try:
        rest = old.filter(stays).cast(new.type) if old is not None and stays.any() else new[:0]
    except pa.ArrowException as error:
        raise UserError(f"It writes `{name}` as {new.type}, and the input has another column of that name.") from error
    indices = np.full(len(rows), -1)
    indices[places[taken]], indices[stays] = taken, len(new) + np.arange(len(rest))
    return pa.concat_arrays([new, rest]).take(pa.array(indices, mask=indices < 0))


@dataclass(frozen=True)
class StageSteps:
    """All that it takes to apply a stage. Unlike the stage itself, it can be sent to an executor."""

    name: str
    steps: Sequence[Step]
    scope: Mapping[str, Sequence[str]]  # the values that it acts on, by column
    flags: bool  # whether it flags what it would drop
    schema: pa.Schema  # of its output

    @classmethod
    def of(cls, stage: Stage[Any], schema: pa.Schema) -> StageSteps:
        assert isinstance(stage.job, DocumentJob) and stage.job.steps
        steps, settings = stage.job.steps(stage, schema), stage.settings
        fields = {field.name: field.type for fields in (schema, *(step.writes for step in steps)) for field in fields}
        return cls(stage.name, steps, scope_values(settings), settings.action == "flag", pa.schema(fields))

    def started(self) -> Callable[[pa.RecordBatch, pa.RecordBatch], pa.RecordBatch]:
        """A function of the documents, and of the same as they were read. Those dropped earlier pass as they are."""
        return functools.partial(self._applied, [step.prepare() for step in self.steps])

    def _applied(self, functions: list[BatchFunction], batch: pa.RecordBatch, first: pa.RecordBatch) -> pa.RecordBatch:
        import pyarrow.compute as pc

        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        chosen = alive = _mask_of(batch["kept"])
        for name in VERDICT:
            columns[name] = _placed(columns[name], pa.nulls(int(alive.sum()), COLUMNS[name]), alive, name)
        for name, values in self.scope.items():
            chosen = chosen & _mask_of(pc.is_in(batch[name], pa.array(values, pa.string())))
        as_read = {AS_READ + name: first[name] for name in first.schema.names}
        for step, function in zip(self.steps, functions, strict=True):
            given, absent = columns | as_read, pa.nulls(len(batch), pa.string())
            read = [given.get(name, absent).filter(chosen) for name in step.reads]
            results = function(pa.record_batch(read, list(step.reads)))
            for name in step.writes.names:
                columns[name] = _placed(columns.get(name), results[name], chosen, name, name in step.replaces)
        rejected = alive & _mask_of(columns["drop_reason"].is_valid())
        columns |= _flagged(columns, rejected) if self.flags else {"kept": pa.array(alive & ~rejected)}
        return pa.record_batch(columns)


def _flagged(columns: Columns, rejected: Mask) -> Columns:
    reasons = columns["drop_reason"].filter(rejected)
    pairs = zip(columns["flags"].filter(rejected).to_pylist(), reasons.to_pylist(), strict=True)
    flags = pa.array([list(dict.fromkeys([*(old or ()), new])) for old, new in pairs], COLUMNS["flags"])
    news = {"flags": flags, "flag_reason": reasons, "drop_reason": pa.nulls(len(reasons), pa.string())}
    return {name: _placed(columns[name], values, rejected, name) for name, values in news.items()}
