"""How closely the planned stream keeps to its weights, in percentage points: python -m benchmarks.mixing

Document lengths are drawn at random, from 10 to 1,000,000 tokens. `mix` reads no tokens, so there are none.
"""

import argparse
import math
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from tokenmill.cli.console import print_table
from tokenmill.runtime.pipeline import run_stages
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location

LENGTHS = {
    "wiki": (100, 30_000),
    "books": (50_000, 1_000_000),
    "code": (10, 100_000),
    "web": (10, 3_000),
    "math": (1_000, 50_000),
}
MAIN = {"wiki": 0.35, "books": 0.15, "code": 0.15, "web": 0.25, "math": 0.10}
LAST = {"wiki": 0.2, "books": 0.3, "code": 0.2, "web": 0.05, "math": 0.25}
_LONG = {"min_document_tokens": 8192, "max_document_tokens": 65_536, "weights": {"books": 0.6, "code": 0.4}}
_CASES: dict[str, dict[str, Any]] = {
    "one phase": {"tokens": "10M"},
    "anneal": {"tokens": "10M", "anneal": {"weights": LAST}},
    "ramp": {"tokens": "10M", "anneal": {"fraction": 0.3, "weights": LAST, "ramp": True}},
    "long": {"tokens": "20M", "anneal": {"name": "long", "fraction": 0.5, **_LONG}},
}


def document_lengths(tokens: int, seed: int) -> list[dict[str, Any]]:
    """So many tokens of each source, in lengths whose logarithms are even. Both of its extremes are among them."""
    draw, rows = random.Random(seed), []
    for source, (low, high) in LENGTHS.items():
        lengths, total = [low, high], low + high
        while total < tokens:
            lengths.append(round(math.exp(draw.uniform(math.log(low), math.log(high)))))
            total += lengths[-1]
        rows += [{"id": f"{source}{n}", "source": source, "token_count": size} for n, size in enumerate(lengths)]
    return [row | {"token_hash": draw.getrandbits(63), "text": ""} for row in rows]


def errors(pieces: pa.Table, first: dict[str, float], last: dict[str, float]) -> tuple[float, float]:
    """A phase's largest miss over all of it, and over any tenth, where its weights go from `first` to `last`."""
    pieces = pieces.sort_by("position")
    counts, sources = pieces["token_count"].to_numpy(), np.array(pieces["source"].to_pylist())
    ends, times = np.append(0, counts.cumsum()), np.linspace(0, 1, 11)
    misses = []
    for source in first | last:
        given = np.interp(times * ends[-1], ends, np.append(0, (counts * (sources == source)).cumsum()))
        wanted = np.interp(times[1:] - 0.05, [0, 1], [first.get(source, 0), last.get(source, 0)])
        misses.append(100 * (np.diff(given) * 10 / ends[-1] - wanted))
    return float(np.abs(np.mean(misses, axis=1)).max()), float(np.abs(misses).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    worst: dict[tuple[str, str, int], Any] = {}
    for seed in range(parser.parse_args().seeds):
        with tempfile.TemporaryDirectory() as folder:
            write_deltalake(Path(folder, "in"), pa.Table.from_pylist(document_lengths(9_000_000, seed)))
            stages = [
                {"job": "mix", "name": f"mix{number}", "input": f"{folder}/in", "weights": MAIN, **keys}
                for number, keys in enumerate(_CASES.values())
            ]
            recipe = build_recipe({"seed": seed, "stages": stages}, Location(folder), f"{folder}/out")
            list(run_stages(recipe, recipe.stages))
            for case, stage in zip(_CASES, recipe.stages, strict=True):
                plan = DeltaTable(stage.output.uri).to_pyarrow_dataset().to_table()
                for name, phase in stage.settings.all_phases.items():
                    pieces, weights = plan.filter(np.array(plan["phase"].to_pylist()) == name), phase.weights or MAIN
                    key = case, name, round(int(pieces["token_count"].to_numpy().sum()), -3)
                    worst[key] = np.maximum(worst.get(key, 0), errors(pieces, MAIN if phase.ramp else weights, weights))
    rows: list[dict[str, object]] = [
        {"recipe": case, "phase": phase, "tokens": tokens, "whole phase": f"{whole:.4f}", "any tenth": f"{tenth:.2f}"}
        for (case, phase, tokens), (whole, tenth) in worst.items()
    ]
    print_table("The largest miss of any source under any seed", rows)


if __name__ == "__main__":
    main()
