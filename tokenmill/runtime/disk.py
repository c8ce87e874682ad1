"""A rough estimate of the space that a run needs."""

import shutil
from pathlib import Path
from typing import Any

from tokenmill.runtime.stage import Stage
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

_COMPRESSED = (".gz", ".zst", ".bz2", ".xz", ".zip", ".parquet")
_MARKUP = (".warc", ".html", ".htm")
# Bytes on disk for a byte of plain text, and the share of a page that is its main text.
_ZSTD_RATIO = 0.4
_MAIN_TEXT_SHARE = 0.15
# Token ids, stored or exported, take about as much room again as the compressed text.
_TOKENS_RATIO = 1.3
_PLAN_RATIO = 0.05
_TEXT_RATIOS = {"jsonl": 1 / _ZSTD_RATIO, "parquet_text": 1.0}


def _text_bytes(stage: Stage[Any]) -> float:
    """The size of the compressed text that reaches this stage, supposing that no stage yet to run drops any."""
    if stage.producer:
        return _text_bytes(stage.producer)
    if stage.input_table and (snapshot := Snapshot.of(stage.input_table)):
        return sum(snapshot.sizes.values())
    if stage.job.reads:
        return 0
    total = 0.0
    for file in stage.recipe.files:
        name = file.name.lower()
        is_markup = any(suffix in name for suffix in _MARKUP) and ".wet" not in name
        total += file.size * (1 if name.endswith(_COMPRESSED) else _ZSTD_RATIO) * (_MAIN_TEXT_SHARE if is_markup else 1)
    return total


def _has_tokens(stage: Stage[Any] | None) -> bool:
    return stage is not None and ("tokens" in stage.job.adds or _has_tokens(stage.producer))


def output_bytes(stage: Stage[Any]) -> int:
    """About how much the stage writes if it runs in full."""
    ratios = {"documents": 1 + _TOKENS_RATIO * _has_tokens(stage), "shards": _TOKENS_RATIO, "plan": _PLAN_RATIO}
    if stage.job.writes == "shards" and (format := getattr(stage.settings, "format", None)) in _TEXT_RATIOS:
        return round(_text_bytes(stage) * _TEXT_RATIOS[format])
    return round(_text_bytes(stage) * ratios.get(stage.job.writes, 0))


def free_bytes(workspace: Location) -> int | None:
    if not workspace.is_local:
        return None
    path = Path(workspace.uri)
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
