"""How each topic fares through the stages, from their receipts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from tokenmill.tables.receipts import Receipt, TopicTally

# Documents by the rule that dropped them; under None, those that were kept.
Fates = Counter[str | None]
_LEAST_LOSS = 5


def _fates(tallies: Sequence[TopicTally]) -> dict[str, Fates]:
    fates: dict[str, Fates] = defaultdict(Counter)
    for tally in tallies:
        fates[tally.topic][tally.rule] += tally.documents
    return fates


def _chief_rule(fates: Fates) -> str | None:
    return next((rule for rule, _ in fates.most_common() if rule), None)


def _is_wiped_out(own: Fates, rest: Fates) -> bool:
    """It keeps under 30% of the share that the other topics keep."""
    expected = own.total() * rest[None] / max(rest.total(), 1)
    return own[None] < 0.3 * expected and expected - own[None] >= _LEAST_LOSS


def _is_singled_out(own: Fates, rest: Fates, rule: str) -> bool:
    """As when a rare subject shares a topic with a larger one: the rule takes a tenth of it, and little of the rest."""
    share, elsewhere = own[rule] / own.total(), rest[rule] / max(rest.total(), 1)
    return own[rule] >= max(2 * _LEAST_LOSS, rest[rule] / 2) and share >= max(0.1, 10 * elsewhere) and rest.total() > 0


def topic_warnings(tallies: Sequence[TopicTally]) -> list[str]:
    fates, wiped, singled = _fates(tallies), defaultdict(list), []
    everything = sum(fates.values(), Fates())
    for topic, own in fates.items():
        rest = everything - own
        if _is_wiped_out(own, rest):
            wiped[_chief_rule(own)].append(f"'{topic}' ({own[None]:,} of {own.total():,} kept)")
            continue
        singled += [
            f"{rule} singles out the topic '{topic}': it drops {own[rule]:,} of its {own.total():,} documents, "
            f"and {rest[rule]:,} of all others."
            for rule in own
            if rule and _is_singled_out(own, rest, rule)
        ]
    return [f"Topics nearly wiped out, chiefly by {rule}: {', '.join(of)}." for rule, of in wiped.items()] + singled


def survival(receipts: Sequence[Receipt]) -> list[dict[str, Any]]:
    """For each topic, the documents left after each stage that dropped any. The worst off comes first."""
    stages = {receipt.stage: _fates(receipt.topics) for receipt in receipts if receipt.topics}
    dropping = [receipt.stage for receipt in receipts if any(tally.rule for tally in receipt.topics)]
    rows = []
    for topic in sorted({topic for fates in stages.values() for topic in fates}):
        own = {stage: fates.get(topic, Counter()) for stage, fates in stages.items()}
        found, left = max(fates.total() for fates in own.values()), own[list(stages)[-1]][None]
        rows.append(
            {"topic": topic, "documents": found}
            | {stage: own[stage][None] for stage in dropping}
            | {"% left": round(100 * left / found, 1), "chief reason": _chief_rule(sum(own.values(), Counter()))}
        )
    return sorted(rows, key=lambda row: row["% left"])
