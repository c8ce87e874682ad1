"""All that `clean` does to one row."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from udfs.chat.turns import Layout, join_turns, split_turns
from udfs.cleaning.text import HIDDEN_CHARS, Cleaner
from udfs.privacy.kinds import KINDS, Action, Kind
from udfs.privacy.masking import Masker
from udfs.text.language import identify, identify_with
from udfs.text.language_models import Guess

# These tell documents apart, so their masks do too.
_NAMING_COLUMNS = ("source_id", "origin", "url")
_TAG_CHARS = 12
# An id that `ingest` gave never changes, though a run of its digits may pass for a card.
_HASH = re.compile("[0-9a-f]{32}")


def _masked_columns(masker: Masker, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Those that change."""
    tag = "-" + hashlib.md5(str(columns.get("id")).encode(), usedforsecurity=False).hexdigest()
    masked = {}
    for name, value in columns.items():
        if value is None:
            continue
        if name == "id":
            spelt = value if _HASH.fullmatch(value) or masker.field(value) == value else tag[1:]
        elif name in _NAMING_COLUMNS:
            spelt = masker.field(value, tag=tag[: 1 + _TAG_CHARS])
        else:
            spelt = masker.any_value(value, name)
        if spelt != value:
            masked[name] = spelt
    return masked


@dataclass(frozen=True)
class DocumentCleaner:
    cleaner: Cleaner
    pii: Mapping[Kind, Action]
    guess: Guess | None = None

    def _edited(self, text: str, kind: str, layout: Layout | None, masker: Masker | None) -> dict[str, Any]:
        """Each turn of a chat is cleaned as a text of its own, so no rule reaches across two."""
        turns = split_turns(text, layout) if kind == "chat" else []
        contents, hidden, changes = [], [], Counter[str]()
        for content in [turn.content for turn in turns] or [text]:
            clean, changed = self.cleaner.clean(content, kind, masker)
            if "unicode_tags" in changed or "bidi_controls" in changed:
                hidden += self.cleaner.hidden(content, clean, kind, masker)
            contents.append(clean)
            changes.update(changed)
        edited: dict[str, Any] = {
            "text": contents[0],
            "changes": dict(changes),
            "hidden_text": "\n".join(hidden)[:HIDDEN_CHARS] or None,
        }
        if turns:
            edited["text"], edited["turns"] = join_turns(
                [turn._replace(content=content) for turn, content in zip(turns, contents, strict=True)]
            )
        return edited

    def _masked(self, text: str, kind: str, layout: Layout | None, columns: Mapping[str, Any]) -> dict[str, Any]:
        masker = Masker(self.pii)
        for _ in range(2):
            masker.counts.clear()
            row = self._edited(text, kind, layout, masker) | {"masked": _masked_columns(masker, columns)}
            if not masker.evidence.came_late:
                break
        reasons = (f"pii_{found}" for found in KINDS if masker.counts[found] and self.pii[found] == "drop")
        return row | {"pii_counts": dict(masker.counts) or None, "drop_reason": next(reasons, None)}

    def __call__(
        self, text: str, kind: str, layout: Layout | None = None, columns: list[tuple[str, Any]] | None = None
    ) -> dict[str, Any]:
        """`columns` are the row's other values. Those that were masked come back in `masked`."""
        others = dict(columns or ())
        try:
            row = self._masked(text, kind, layout, others) if self.pii else self._edited(text, kind, layout, None)
        except ValueError as error:
            if not self.pii:
                raise
            # A row that cannot be masked keeps nothing to be masked, and a message may quote it.
            emptied = {name: "" for name in others if name != "id"}
            cause = "its `turns` do not fit its text" if kind == "chat" else type(error).__name__
            return {"text": "", "masked": emptied, "drop_reason": "processing_failed", "error": cause}
        clean = row["text"]
        named = identify_with(self.guess, clean, kind) if self.guess else identify(clean, kind)
        row |= dict(zip(("lang", "script", "lang_score"), named, strict=False))
        is_empty = not clean or clean.isspace()
        # An empty row shows what it was, unless that could spell something masked.
        if not row["changes"] or (is_empty and not self.pii):
            row |= {"text": None, "changes": None, "turns": None}
        return row | {"drop_reason": "empty_text"} if is_empty else row
