"""How many tokens each group of documents gives."""

import math
from fractions import Fraction

from tokenmill import UserError


def apportion(total: int, weights: dict[str, Fraction]) -> dict[str, int]:
    """Whole numbers that add up to `total`: those with the largest remainders round up."""
    exact = {group: total * weight / sum(weights.values()) for group, weight in weights.items()}
    quotas = {group: math.floor(share) for group, share in exact.items()}
    for group in sorted(exact, key=lambda group: (quotas[group] - exact[group], group))[: total - sum(quotas.values())]:
        quotas[group] += 1
    return quotas


def token_quotas(
    available: dict[str, int], weights: dict[str, float] | None, tokens: int | None, max_epochs: float
) -> dict[str, int]:
    """Without weights, groups keep their natural shares. Without a total, it is as large as `max_epochs` allows."""
    if not available and not weights:
        raise UserError("No kept document in its scope has tokens, so there is nothing to mix.")
    shares = {group: Fraction(str(weight)) for group, weight in (weights or available).items() if weight}
    if empty := [group for group in shares if group not in available]:
        raise UserError(f"'{empty[0]}' has a weight, but no kept document with tokens. Remove it from `weights`.")
    limits = {group: math.floor(available[group] * Fraction(str(max_epochs))) for group in shares}
    totals = {group: math.floor(limits[group] * sum(shares.values()) / shares[group]) for group in shares}
    scarcest = min(totals, key=lambda group: (totals[group], group))
    quotas = apportion(tokens or totals[scarcest], shares)
    if tokens and tokens > totals[scarcest]:
        epochs = math.ceil(100 * quotas[scarcest] / available[scarcest]) / 100
        raise UserError(
            f"'{scarcest}' has {available[scarcest]:,} tokens, and its share is {quotas[scarcest]:,}. "
            f"Set `tokens` to at most {totals[scarcest]:,}, or `max_epochs` to at least {epochs}, or lower its weight."
        )
    return quotas
