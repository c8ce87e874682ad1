"""The recipe behind `tokenmill run --input raw/ --output out/`."""

from collections.abc import Collection
from typing import Any

from pyarrow import fs

from tokenmill.errors import UserError
from tokenmill.recipe.file import read_recipe
from tokenmill.storage.bundled import CONF
from tokenmill.storage.location import Location

# The flags that choose among the optional stages, and the jobs that each stands for.
STEPS = {"clean": ["clean"], "filter": ["filter_junk", "filter_rules"], "dedup": ["dedup_minhash"], "mix": ["mix"]}


def sources_in(raw: Location, workspace: Location) -> list[dict[str, Any]]:
    """A source for each folder, and one more for the files that lie beside them."""
    if not raw.exists():
        raise UserError(f"The input {raw} does not exist.")
    if raw.info().is_file:
        return [{"name": raw.name.lstrip(".").split(".")[0], "path": raw.uri}]
    if workspace == raw:
        raise UserError(f"The output must be another folder than the input, {raw}.")
    if (raw / "_delta_log").exists():
        return [{"name": raw.name, "path": raw.uri}]
    entries = [(path, info) for path, info in raw.children() if not path.name.startswith(".") and path != workspace]
    folders = [path for path, info in entries if info.type == fs.FileType.Directory]
    sources: list[dict[str, Any]] = [{"name": folder.name, "path": folder.uri} for folder in folders]
    if files := [path.uri for path, info in entries if info.is_file]:
        name = f"{raw.name}-files" if raw / raw.name in folders else raw.name
        sources.append({"name": name, "path": files})
    if not sources:
        raise UserError(f"The input {raw} holds no file.")
    return sources


def default_recipe(
    raw: str, output: str, steps: Collection[str], mix_config: str | None, tokenizer: str | None, shards: int | None
) -> dict[str, Any]:
    document, _ = read_recipe(str(CONF / "recipes" / "default.yaml"))
    stages = {entry["job"]: entry for entry in document["stages"]}
    if mix_config:
        stages["mix"]["weights"] = mix_config
    if tokenizer:
        del stages["train_tokenizer"]
        stages["encode"]["tokenizer"] = tokenizer
    if shards is not None:
        stages["export"]["shards"] = shards
    chosen = {*steps, *(["mix"] if mix_config else [])} if steps else set(STEPS)
    left_out = {job for step, jobs in STEPS.items() if step not in chosen for job in jobs}
    kept = [entry for job, entry in stages.items() if job not in left_out]
    return document | {"sources": sources_in(Location.of(raw), Location.of(output)), "stages": kept}
