"""What a workspace's receipts say, as plain rows."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokenmill.exports.manifests import Manifest
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.workspace import IndexEntry, receipt_at, stage_entries

Row = dict[str, Any]
Group = tuple[str | None, str | None]


def percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def _removals_first(item: tuple[tuple[str, str], Counter[str]]) -> tuple[bool, int, str]:
    (outcome, rule), counts = item
    return outcome == "changed", -counts["documents"], rule


@dataclass(frozen=True)
class Run:
    workspace: Location
    entries: list[IndexEntry]
    receipts: dict[str, Receipt]  # of the stages that have finished

    @classmethod
    def of(cls, workspace: Location) -> Run:
        entries = stage_entries(workspace)
        found = {entry.name: receipt_at(workspace / entry.path) for entry in entries}
        return cls(workspace, entries, {name: receipt for name, receipt in found.items() if receipt})

    def output(self, stage: str) -> Location:
        return next(self.workspace / entry.path for entry in self.entries if entry.name == stage)

    @cached_property
    def states(self) -> dict[str, str]:
        states: dict[str, str] = {}
        for entry in self.entries:
            receipt, before = self.receipts.get(entry.name), self.receipts.get(entry.input or "")
            if not receipt:
                states[entry.name] = "unfinished"
            elif entry.input and not receipt.settings.get("frozen"):
                is_current = before and before.state == receipt.input_state and states[entry.input] == "done"
                states[entry.name] = "done" if is_current else "out of date"
            else:
                states[entry.name] = "done"
        return states

    @cached_property
    def main_line(self) -> list[Receipt]:
        """The stages of documents that lead to the last one. A recipe may have branches beside them."""
        if not (counted := [receipt for receipt in self.receipts.values() if receipt.tallies]):
            return []
        names = {ancestor.stage for ancestor in counted[-1].lineage} | {counted[-1].stage}
        return [receipt for receipt in counted if receipt.stage in names]

    def datasets(self) -> list[Row]:
        manifests = {name: Manifest.read(self.output(name)) for name in self.receipts}
        return [
            {"stage": name, "shards": len(manifest.content["shards"])}
            | {key: manifest.content.get(key) for key in ("dataset_version", "format", "documents", "tokens")}
            for name, manifest in manifests.items()
            if manifest
        ]

    def stages(self) -> list[Row]:
        rows = []
        for entry in self.entries:
            receipt = self.receipts.get(entry.name)
            row: Row = {"stage": entry.name, "job": entry.job, "state": self.states[entry.name]}
            row["seconds"] = receipt and receipt.seconds
            for key, field, outcomes in (
                ("documents_in", "documents", ("kept", "dropped")),
                ("documents_out", "documents", ("kept",)),
                ("bytes_in", "bytes_in", ("kept", "dropped")),
                ("bytes_out", "bytes_out", ("kept",)),
            ):
                row[key] = receipt.total(field, *outcomes) if receipt and receipt.tallies else None
            rows.append(row)
        return rows

    def funnel(self) -> list[Row]:
        """A row for each stage, source and language."""
        rows = []
        for receipt in self.receipts.values():
            sums: dict[Group, Counter[str]] = defaultdict(Counter)
            for tally in receipt.tallies:
                if tally.outcome in ("kept", "dropped"):
                    counts = {"documents_in": tally.documents, "bytes_in": tally.bytes_in, "bytes_out": tally.bytes_out}
                    sums[tally.source, tally.lang].update(counts, documents_out=tally.documents * (tally.rule is None))
            rows += [{"stage": receipt.stage, "source": s, "lang": lang, **sums[s, lang]} for s, lang in sums]
        return rows

    def survival(self) -> list[Row]:
        """For each source, and below it each of its languages: the documents that came in, and that each stage left."""
        first: dict[Group, int] = {}
        left: dict[Group, dict[str, int]] = defaultdict(dict)
        losses: dict[Group, Counter[str]] = defaultdict(Counter)
        for receipt in self.main_line:
            seen, kept = Counter[Group](), Counter[Group]()
            for tally in (tally for tally in receipt.tallies if tally.outcome in ("kept", "dropped")):
                for group in {(tally.source, None), (tally.source, tally.lang)}:
                    seen[group] += tally.documents
                    kept[group] += tally.documents * (tally.outcome == "kept")
                    losses[group].update({f"{receipt.stage}: {tally.rule}": tally.documents} if tally.rule else {})
            first = dict(seen) | first
            for group in first:
                left[group][receipt.stage] = kept[group]
        return [
            {"source": group[0], "lang": group[1], "documents": first[group], "left": left[group]}
            | {"percent_left": percent([*left[group].values()][-1], first[group])}
            | {"chief_loss": next((reason for reason, _ in losses[group].most_common(1)), None)}
            for group in sorted(first, key=lambda group: (group[0] or "", bool(group[1]), -first[group], group[1]))
        ]

    def rules(self) -> list[Row]:
        """For a rule that edits, `bytes` is what it took out; for any other, the size of its documents."""
        rows = []
        for receipt in self.receipts.values():
            sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
            for tally in receipt.tallies:
                if tally.rule and tally.outcome != "damaged":
                    sums[tally.outcome, tally.rule].update(documents=tally.documents, bytes=tally.bytes_in)
            whole = receipt.total("documents", "kept", "dropped")
            rows += [
                {"stage": receipt.stage, "rule": rule, "outcome": outcome, **counts}
                | {"percent": percent(counts["documents"], whole)}
                for (outcome, rule), counts in sorted(sums.items(), key=_removals_first)
            ]
        return rows
