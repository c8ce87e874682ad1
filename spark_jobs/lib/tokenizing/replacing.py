"""Warning that a tokenizer which an export has used is trained again."""

from pathlib import Path
from typing import Any

from spark_jobs.lib.tokenizing.vocabulary import TOKENIZER_FILE
from tokenmill import Stage
from tokenmill.exports.manifests import Manifest, every_version
from tokenmill.runtime.reasons import some_of
from tokenmill.storage.digests import file_checksum
from tokenmill.tables.receipts import MODEL_RECEIPT, read_receipt


def _exports_made_with(stage: Stage[Any]) -> list[Manifest]:
    """If the model's folder is gone, nothing says which tokenizer it held, so any export may have used it."""
    receipt = read_receipt(stage.output / MODEL_RECEIPT)
    versions = [one for _, one in every_version(stage.recipe.workspace) if one and "tokenizer" in one.content]
    checksum = receipt.files.get(TOKENIZER_FILE) if receipt else None
    return [version for version in versions if checksum in (None, version.content["tokenizer"]["sha256"])]


def _ids_changed(export: Manifest, new: Path) -> str:
    from tokenizers import Tokenizer

    copy = export.folder / export.content["tokenizer"]["path"]
    if not copy.exists():
        return "Its ids may have changed"
    before = Tokenizer.from_buffer(copy.read_bytes()).get_vocab()
    now = Tokenizer.from_file(str(new)).get_vocab()
    return f"{sum(now.get(token) != id for token, id in before.items()):,} of its {len(before):,} ids changed"


def replacement_notices(stage: Stage[Any], new: Path | None) -> list[str]:
    if not (exports := _exports_made_with(stage)):
        return []
    names = some_of([export.folder.relative_to(stage.recipe.workspace) for export in exports])
    if new is None:
        way = "" if stage.settings.frozen else " To keep it, set `frozen: true`."
        return [f"Training again replaces the tokenizer that {names} used, and can change its ids.{way}"]
    if file_checksum(new / TOKENIZER_FILE) in {export.content["tokenizer"]["sha256"] for export in exports}:
        return []
    return [
        f"The tokenizer that {names} used was replaced. {_ids_changed(exports[0], new / TOKENIZER_FILE)}, so new "
        "shards do not suit a model that was trained on that export. The export keeps its own copy of the old one."
    ]
