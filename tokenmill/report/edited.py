"""A few edits by each rule that edits. A stage that masks personal data shows nothing that it masked."""

import heapq
import itertools
import re
from collections.abc import Iterator

from tokenmill.inspection.changes import TextUnavailable, changed_by, input_of, texts_of, told
from tokenmill.inspection.edits import Edit, edits, shortened
from tokenmill.inspection.run import Row, Run
from tokenmill.report.examples import masks, shards_by_rule, unmasked_stages
from tokenmill.tables.datasets import dataset_of
from tokenmill.tables.receipts import Receipt
from tokenmill.tables.snapshots import Snapshot

_CANDIDATES, _EDITS, _CHARS = 2000, 4, 400
_NAMES = ("id", "shard", "source", "lang", "url", "origin", "changes")
_MASKING, _WITHHELD = "pii_", "(withheld)"
# These cut the characters that can spell a value unseen, and `changes` does not count the masks in what they spelt.
_HIDING = ("unicode_tags", "bidi_controls")


def _chosen(table: Snapshot, rule: str, shards: list[int], count: int) -> list[Row]:
    """An edit is plainest in a document that no other rule has changed."""
    import pyarrow.compute as pc

    scanner = dataset_of(table).scanner(list(_NAMES), pc.field("shard").isin(shards) & changed_by(rule))
    rows: list[Row] = scanner.head(_CANDIDATES).to_pylist()
    return heapq.nsmallest(count, rows, key=lambda row: (len(row["changes"]), row["id"]))


def _shown(row: Row, rule: str, before: str, after: str, is_masking: bool) -> Iterator[Edit]:
    """Edits are not told apart by rule, so in a document with a masked value every cut is withheld."""
    is_private = is_masking and any(name.startswith((_MASKING, *_HIDING)) for name, _ in row["changes"])
    is_a_mask = is_masking and rule.startswith(_MASKING)
    for edit in _masks(after, rule) if is_a_mask else edits(before, after):
        cut = _WITHHELD if is_private and edit.cut else shortened(edit.cut, _CHARS)
        yield edit._replace(cut=cut, put=shortened(edit.put, _CHARS))


def _masks(text: str, rule: str) -> Iterator[Edit]:
    for mask in re.finditer(f"(?:<|&lt;){rule.removeprefix(_MASKING).upper()}(?:>|&gt;)", text):
        yield Edit.at(text, _WITHHELD, *mask.span())


def _of_stage(table: Snapshot, receipt: Receipt, count: int) -> dict[str, list[Row]]:
    chosen = {rule: _chosen(table, rule, shards, count) for rule, shards in shards_by_rule(table, "changed").items()}
    rows = [row for own in chosen.values() for row in own]
    pairs = zip(texts_of(input_of(table), rows), texts_of(table, rows), strict=True) if rows else ()
    texts = {row["id"]: pair for row, pair in zip(rows, pairs, strict=True)}
    return {
        rule: [
            row
            | {"changes": told(row["changes"])}
            | {"edits": list(itertools.islice(_shown(row, rule, *texts[row["id"]], masks(receipt)), _EDITS))}
            for row in own
        ]
        for rule, own in chosen.items()
    }


def edited(run: Run, count: int) -> tuple[dict[tuple[str, str], list[Row]], dict[str, str]]:
    """By stage and rule; and for a stage whose edits cannot be shown, the cause."""
    found: dict[tuple[str, str], list[Row]] = {}
    causes, hidden = {}, unmasked_stages(run)
    for stage, receipt in run.receipts.items():
        if count and receipt.by_rule("changed") and stage not in hidden and (table := Snapshot.of(run.output(stage))):
            try:
                found |= {(stage, rule): rows for rule, rows in _of_stage(table, receipt, count).items()}
            except TextUnavailable as cause:
                causes[stage] = str(cause)
    return found, causes
