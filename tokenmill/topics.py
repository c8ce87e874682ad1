"""How each topic fares through the stages, from their receipts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from tokenmill.receipts import Receipt, TopicTally

# A topic is wiped out if it keeps under this part of the share that the others keep, and so loses this many more.
_SHARE_OF_THE_REST, _LEAST_LOSS = 0.3, 5


def _fates(tallies: Sequence[TopicTally]) -> dict[str, Counter[str | None]]:
    fates: dict[str, Counter[str | None]] = defaultdict(Counter)
    for tally in tallies:
        fates[tally.topic][tally.rule] += tally.documents
    return fates


def _chief_rule(fates: Counter[str | None]) -> str | None:
    return next((rule for rule, _ in fates.most_common() if rule), None)


def wiped_out(tallies: Sequence[TopicTally]) -> list[str]:
    """A warning for each rule that is the chief cause of some topic's loss."""
    fates, lost = _fates(tallies), defaultdict(list)
    everything = sum(fates.values(), Counter[str | None]())
    for topic, own in fates.items():
        expected = own.total() * (everything[None] - own[None]) / max(everything.total() - own.total(), 1)
        if own[None] < _SHARE_OF_THE_REST * expected and expected - own[None] >= _LEAST_LOSS:
            lost[_chief_rule(own)].append(f"'{topic}' ({own[None]:,} of {own.total():,} kept)")
    return [f"Topics nearly wiped out, chiefly by {rule}: {', '.join(topics)}." for rule, topics in lost.items()]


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
