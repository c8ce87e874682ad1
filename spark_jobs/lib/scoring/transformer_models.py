"""Checking a model of `transformers` on the driver, and loading it on executors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from pyspark import TaskContext

from tokenmill import Stage
from tokenmill.runtime.extras import require_extra
from tokenmill.storage.assets import Fetched
from tokenmill.storage.hub_models import HubModel, as_folder, require_weights

M = TypeVar("M")
_loaded: dict[tuple[object, str], object] = {}


def checked_files(stage: Stage[Any], model: HubModel) -> Fetched:
    require_extra("models", "torch", "transformers")
    require_weights(model, files := stage.fetch(model))
    return files


def loaded(kind: Callable[[Path, str], M], files: Fetched) -> M:
    """`kind` of the model's folder and the task's device, made once for each worker."""
    if (key := (kind, files.checksum)) not in _loaded:
        from udfs.scoring.transformer import device_for

        task = TaskContext.get()
        gpus = task.resources().get("gpu") if task else None
        with as_folder(files) as folder:
            _loaded[key] = kind(folder, device_for(gpus.addresses if gpus else []))
    return cast(M, _loaded[key])
