"""How a stage's scores are spread, from a sample that the ids decide."""

from collections import Counter

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from tokenmill.tables.receipts import ANY_LANGUAGE, Cutoffs, Histogram

_SAMPLE_ROWS, _LANGUAGES, _BINS = 50_000, 3, 40
# Scores that span more than this factor, as lengths and perplexities do, get bins of equal ratio.
_WIDE = 50


def bin_edges(scores: np.ndarray, cutoffs: list[float]) -> np.ndarray:
    """They cover the cut-offs, and the scores but for half a percent at each end."""
    bounds = [*np.quantile(scores, [0.005, 0.995], method="nearest"), *cutoffs]
    low, high = min(bounds), max(bounds)
    if low > 0 and high > _WIDE * low and high > _WIDE:
        return np.geomspace(low, high * 1.05, _BINS + 1)
    return np.linspace(low, high + ((high - low) / 20 or 1), _BINS + 1)


def histograms(table: DataFrame, rows: int, cutoffs: Cutoffs) -> list[Histogram]:
    numbers = {field.name for field in table.schema if isinstance(field.dataType, NumericType)}
    if not (columns := [column for column in cutoffs if column in numbers]):
        return []
    one_in = 1 + rows // _SAMPLE_ROWS
    is_rejected = F.coalesce("drop_reason", "flag_reason").isNotNull()
    chosen = table.where(F.crc32("id") % one_in == 0)
    sample = chosen.select("lang", is_rejected, *(F.col(f"`{name}`").cast("double") for name in columns)).toArrow()
    languages = sample.column(0).to_numpy(zero_copy_only=False)
    rejected, found = sample.column(1).to_numpy(zero_copy_only=False), []
    for column, values in zip(columns, sample.columns[2:], strict=True):
        scores = values.to_numpy(zero_copy_only=False)
        has_score, bounds = np.isfinite(scores), cutoffs[column]
        counts = Counter(languages[has_score])
        for language in sorted(counts, key=lambda name: (-counts[name], name or ""))[:_LANGUAGES]:
            own, cuts = has_score & (languages == language), bounds.get(language, bounds.get(ANY_LANGUAGE, []))
            edges = bin_edges(scores[own], cuts)
            passed, failed = (
                np.histogram(scores[own & some].clip(edges[0], edges[-1]), edges)[0].tolist()
                for some in (~rejected, rejected)
            )
            counted = {"edges": [float(f"{edge:.6g}") for edge in edges], "passed": passed, "rejected": failed}
            found.append(Histogram(column=column, lang=language, cutoffs=cuts, one_in=one_in, **counted))
    return found
