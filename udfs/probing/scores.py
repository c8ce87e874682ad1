"""The statistics of a probe. Higher scores speak for memorization."""

import bisect
import statistics
from collections.abc import Sequence

# Shi et al., "Detecting Pretraining Data from Large Language Models", take the least likely fifth.
_K = 0.2


def min_k(logprobs: Sequence[float]) -> float | None:
    return statistics.fmean(sorted(logprobs)[: max(1, int(_K * len(logprobs)))]) if logprobs else None


def p_value(score: float, sorted_controls: Sequence[float], is_control: bool = False) -> float:
    """The share of controls that score as high, counting the passage itself once."""
    as_high = len(sorted_controls) - bisect.bisect_left(sorted_controls, score)
    return (as_high + (not is_control)) / (len(sorted_controls) + (not is_control))
