"""The precision and recall of a stage's rules, and of thresholds on its scores, from labelled documents.

People label far more than their share of some rule's drops. So each labelled document stands for an equal part of
all those that met its fate: kept, or rejected for one reason.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tokenmill.errors import UserError
from tokenmill.inspection.samples import require_scores
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import Snapshot

_THRESHOLDS = 10
WHOLE_STAGE = "(all together)"


@dataclass(frozen=True)
class Labelled:
    is_bad: bool
    weight: float
    rules: Sequence[str]
    scores: dict[str, float | None]


def _figures(caught: Sequence[Labelled], documents: Sequence[Labelled]) -> dict[str, Any]:
    hits, all_bad = (sum(one.weight for one in among if one.is_bad) for among in (caught, documents))
    return {
        "labelled": len(caught),
        "bad": sum(one.is_bad for one in caught),
        "precision": round(hits / sum(one.weight for one in caught), 3) if caught else None,
        "recall": round(hits / all_bad, 3) if all_bad else None,
    }


def _fate_sizes(receipt: Receipt) -> dict[str | None, int]:
    sizes = dict[str | None, int](receipt.by_rule("dropped", "flagged"))
    return sizes | {None: receipt.total("documents", "kept") - receipt.total("documents", "flagged")}


class Review:
    def __init__(self, table: Snapshot, labels: dict[str, bool], scores: Sequence[str] = ()) -> None:
        import pyarrow.compute as pc

        assert table.receipt
        require_scores(table, scores)
        self.receipt, self.sizes = table.receipt, _fate_sizes(table.receipt)
        columns = list({"id", "drop_reason", "flag_reason", "broken_rules", *scores} & table.columns)
        rows = dataset_of(table).to_table(columns, pc.field("id").isin(list(labels))).to_pylist()
        if not rows:
            raise UserError(f"None of the {len(labels):,} labelled ids is in {table.location}.")
        fates = [row["drop_reason"] or row["flag_reason"] for row in rows]
        self.absent, self.drawn = len(labels) - len(rows), Counter(fates)
        self.documents = [
            Labelled(
                is_bad=not labels[row["id"]],
                weight=self.sizes[fate] / self.drawn[fate],
                rules=row["broken_rules"] if fate in (row.get("broken_rules") or ()) else [fate] * bool(fate),
                scores={name: row[name] for name in scores},
            )
            for row, fate in zip(rows, fates, strict=True)
        ]

    def rules(self) -> list[dict[str, Any]]:
        counts = {row["rule"]: row for row in self.receipt.details.get("Rules", ())}
        rows = [
            {"rule": rule, "rejects": counts[rule]["broken by"] if rule in counts else self.sizes[rule]}
            | {"alone": counts[rule]["alone"] if rule in counts else None}
            | _figures([one for one in self.documents if rule in one.rules], self.documents)
            for rule in dict.fromkeys([*filter(None, self.sizes), *counts])
        ]
        whole = {"rule": WHOLE_STAGE, "rejects": sum(self.sizes.values()) - self.sizes[None], "alone": None}
        return rows and [*rows, whole | _figures([one for one in self.documents if one.rules], self.documents)]

    def thresholds(self, score: str) -> list[dict[str, Any]]:
        """At evenly spaced ranks of the labelled scores, dropping the end that holds more of the bad."""
        values = [(value, one) for one in self.documents if (value := one.scores[score]) is not None]
        good = sorted(value for value, one in values if not one.is_bad)
        # For each bad document, the good ones below it less those above it.
        balance = sum(bisect_left(good, at) + bisect_right(good, at) - len(good) for at, one in values if one.is_bad)
        sign, side = (1, "at least") if balance >= 0 else (-1, "at most")
        ranked = sorted({sign * value for value, _ in values}, reverse=True)
        bounds = dict.fromkeys(ranked[step * len(ranked) // _THRESHOLDS] for step in range(_THRESHOLDS) if ranked)
        return [
            {f"drop if {side}": float(f"{sign * bound:.6g}")}
            | _figures([one for value, one in values if sign * value >= bound], self.documents)
            for bound in bounds
        ]

    def caveats(self) -> list[str]:
        unseen = [fate or "(kept)" for fate, size in self.sizes.items() if size and fate not in self.drawn]
        return [
            *[f"{self.absent:,} labelled documents are not in this table."] * bool(self.absent),
            *[f"These have no labelled document, and so count for nothing: {', '.join(unseen)}."] * bool(unseen),
        ]
