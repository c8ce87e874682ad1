"""From the terms that a model restored to a verdict on each passage, and a summary of each source."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from spark_jobs.lib.endpoints.spool import Row
from udfs.probing.scores import p_value
from udfs.scoring.metrics import auc

# The paper's rule: one term may be luck.
MIN_RECOVERED = 2


def _controls(passages: list[Row], column: str) -> dict[str, list[float]]:
    """Sorted, by language: a model may guess far better in one than in another."""
    scores = defaultdict(list)
    for passage in passages:
        if passage["is_control"] and passage.get(column) is not None:
            scores[passage["lang"]].append(passage[column])
    return {language: sorted(values) for language, values in scores.items()}


def judge(passages: list[Row], control: list[str], false_positive_rate: float, warn: Callable[[str], None]) -> None:
    """Sets `is_control`, `score`, `p_value` and `verdict`."""
    for passage in passages:
        passage["is_control"] = passage["source"] in control
        if len(passage["terms"]) < MIN_RECOVERED:
            passage["verdict"] = "too_few_terms"
        elif not passage.get("verdict"):
            passage["score"] = len(passage["recovered"]) / len(passage["terms"])
    needed = math.ceil(1 / false_positive_rate) - 1
    controls = {language: scores for language, scores in _controls(passages, "score").items() if len(scores) >= needed}
    scored = [passage for passage in passages if "score" in passage]
    for passage in scored:
        if scores := controls.get(passage["lang"]):
            passage["p_value"] = p_value(passage["score"], scores, passage["is_control"])
        is_rare = passage.get("p_value", 0) <= false_positive_rate
        passage["verdict"] = "memorized" if is_rare and len(passage["recovered"]) >= MIN_RECOVERED else "no_evidence"
    if uncalibrated := sorted({passage["lang"] for passage in scored} - controls.keys()):
        warn(
            f"Verdicts in {', '.join(uncalibrated)} are not calibrated: that takes {needed} passages of `control` in a "
            f"language. They rest on {MIN_RECOVERED} restored terms alone, which a strong model may guess."
        )


def summary(passages: list[Row]) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for passage in passages:
        groups[passage["source"], passage["lang"]].append(passage)
    controls = {column: _controls(passages, column) for column in ("score", "min_k")}
    rows = []
    for (source, language), members in sorted(groups.items()):
        values = {column: [row[column] for row in members if row.get(column) is not None] for column in controls}
        is_control = members[0]["is_control"]
        row = {
            "source": source + " (control)" * is_control,
            "lang": language,
            "passages": len(members),
            "scored": len(values["score"]),
            "memorized": sum(member["verdict"] == "memorized" for member in members),
            "mean score": round(statistics.fmean(values["score"]), 3) if values["score"] else None,
        }
        for title, column in (("AUC", "score"), ("Min-K% AUC", "min_k")):
            against = [] if is_control else controls[column].get(language, [])
            area = auc(values[column] + against, [True] * len(values[column]) + [False] * len(against))
            row[title] = area and round(area, 3)
        rows.append(row)
    return rows
