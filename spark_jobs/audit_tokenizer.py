"""Measure tokenizers side by side, for each source and language, on text that `train_tokenizer` holds out."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ByteSize, Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.tokenizing.files import TokenizerFile, open_encoder
from spark_jobs.lib.tokenizing.passages import draw_texts, group_sizes
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.recipe.settings import Size, one_or_many
from tokenmill.tables.receipts import Details
from udfs.tokenizing.measures import CODE_SAMPLES, Gauge, percent

AUDIT_FILE, AUDIT_VERSION = "audit.json", 1
_MOST_HAN_FALLBACK_PERCENT = 2
# A few names in an English page say nothing about a tokenizer's Chinese.
_LEAST_HAN = 200
_MOST_GROUPS = 200


class Settings(ModelSettings):
    tokenizers: Annotated[list[TokenizerFile], BeforeValidator(one_or_many), Field(min_length=1)] = Field(
        [TokenizerFile("train_tokenizer")],
        description="Each is named as in `encode`. By default, the last one trained.",
    )
    sample_size: Size = Field(ByteSize(20 * 10**6), description="Text to measure on, shared among the groups.")


def check(stage: Stage[Settings]) -> None:
    for asset in stage.settings.tokenizers:
        if not stage.trainer(asset):
            open_encoder(stage, asset)


def sample(documents: DataFrame, stage: Stage[Settings]) -> tuple[dict[str, list[str]], list[str]]:
    """The same amount of each source and language, and the groups too small to have a held-out passage."""
    documents = documents.withColumn("group", F.concat_ws("/", "source", "lang"))
    if not (sizes := group_sizes(documents, "text_bytes")):
        raise UserError("Every document is empty, so there is nothing to measure on.")
    largest = sorted(sorted(sizes, key=lambda group: -sizes[group])[:_MOST_GROUPS])
    quotas = {group: stage.settings.sample_size // len(largest) + 1 for group in largest}
    texts = draw_texts(documents, stage, quotas, sizes, held_out=True)
    if seen := [group for group in largest if not texts[group]]:
        texts |= draw_texts(documents, stage, {group: quotas[group] for group in seen}, sizes, held_out=False)
        names = ", ".join(seen[:10]) + (" and more" if seen[10:] else "")
        stage.warn(f"Too small to have held-out text, and so measured on text that training may have seen: {names}.")
    return texts, seen


def audit_one(asset: TokenizerFile, texts: dict[str, list[str]], stage: Stage[Settings]) -> dict[str, Any]:
    gauge, trainer = Gauge(open_encoder(stage, asset)), stage.trainer(asset)
    name = trainer.name if trainer else asset.reference
    usages = {group: gauge.usage(passages) for group, passages in texts.items()}
    groups = {group: gauge.on_text(texts[group], usage) for group, usage in usages.items()}
    fallbacks = {
        group: groups[group]["han_fallback_percent"] or 0 for group in groups if usages[group].han >= _LEAST_HAN
    }
    if high := [f"{group} {share}%" for group, share in fallbacks.items() if share > _MOST_HAN_FALLBACK_PERCENT]:
        stage.warn(f"{name}: over {_MOST_HAN_FALLBACK_PERCENT}% of Han characters have no token: {', '.join(high)}.")
    if failures := sum(usage.failures for usage in usages.values()):
        stage.warn(
            f"{name}: {failures:,} of {sum(map(len, texts.values())):,} passages do not come back from their ids."
        )
    entries, unused = gauge.encoder.tokenizer.get_vocab_size(), gauge.unused(list(usages.values()))
    vocabulary = {
        "entries": entries,
        "chinese_percent": percent((gauge.han > 0).sum(), entries),
        "unused_percent": percent(len(unused), entries),
    }
    splits = {title: gauge.split(text) for title, text in CODE_SAMPLES.items()}
    return {"name": name, "vocabulary": vocabulary, "groups": groups, "splits": splits, "unused": unused}


def _titled(figures: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", " ").replace("percent", "%"): value for key, value in figures.items()}


def audit(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    texts, seen = sample(documents, stage)
    audits = [audit_one(asset, texts, stage) for asset in stage.settings.tokenizers]
    written = {"version": AUDIT_VERSION, "not_held_out": seen, "tokenizers": audits}
    (folder / AUDIT_FILE).write_text(json.dumps(written, ensure_ascii=False, indent=1), encoding="utf-8")
    largest_first = sorted(texts, key=lambda group: -len(texts[group]))
    return {
        "By source and language": [
            {"group": group, "tokenizer": one["name"], **_titled(one["groups"][group])}
            for group in largest_first
            for one in audits
        ],
        "Vocabulary": [{"tokenizer": one["name"], **_titled(one["vocabulary"])} for one in audits],
        "How code splits": [
            {"sample": title, "tokenizer": one["name"], "tokens": one["splits"][title]}
            for title in CODE_SAMPLES
            for one in audits
        ],
    }


job = ModelJob(Settings, audit, check=check)

if __name__ == "__main__":
    job.main()
