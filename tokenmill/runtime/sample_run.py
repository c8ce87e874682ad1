"""`run --sample`: the same recipe on a part of its input, in a workspace of its own."""

import copy
import re

from tokenmill.errors import UserError
from tokenmill.runtime.recipes import Recipe, build_recipe

FOLDER = "sample"


def parse_share(written: str) -> float:
    parts = re.fullmatch(r"\s*(\d*\.?\d+)\s*([%％])?\s*", written)
    # Without the sign, 1 could mean a hundredth or all.
    if not parts or not 0 < (share := float(parts[1]) / (100 if parts[2] else 1)) < 1:
        raise UserError(f"--sample: write a share above 0 and below 100%, such as 1% or 0.01, not '{written}'.")
    return share


def trial_of(recipe: Recipe, share: float) -> Recipe:
    if all(stage.job.reads for stage in recipe.stages):
        raise UserError("--sample takes a part of the recipe's sources, and this recipe has no `ingest`.")
    document = copy.deepcopy(recipe.written.model_dump(exclude_unset=True))
    for entry, stage in zip(document["stages"], recipe.stages, strict=True):
        entry |= stage.settings.for_trial(share)
    trial = build_recipe(document, recipe.base, (recipe.workspace / FOLDER).uri, master=recipe.engine.master)
    # Listed by the full recipe, which knows to leave out its own workspace.
    trial.listing = recipe.listing
    return trial
