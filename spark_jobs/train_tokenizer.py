"""Train a BPE or Unigram tokenizer on a seeded sample that follows the mixture's weights."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import ByteSize, Field, model_validator
from pyspark.sql import DataFrame

from spark_jobs.lib.mixing.pools import group_of
from spark_jobs.lib.mixing.weights import source_weights
from spark_jobs.lib.tokenizing.files import Config, named_tokens
from spark_jobs.lib.tokenizing.passages import Weights, draw_texts, group_sizes
from spark_jobs.lib.tokenizing.replacing import replacement_notices
from spark_jobs.lib.tokenizing.vocabulary import CONFIG_FILE, TOKENIZER_FILE
from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.recipe.settings import Count, Names, Size
from tokenmill.tables.receipts import Details

_MOST_PASSES = 4
_LEAST_LEARNT = 32
_CHATML = ("<|im_start|>", "<|im_end|>")


class Settings(ModelSettings):
    model: Literal["bpe", "unigram"] = Field("bpe", description="Both fall back to bytes, and so can spell any text.")
    vocab_size: Count = Field(
        32_000, le=2**18, description="The number of tokens, special ones and the 256 bytes included."
    )
    special_tokens: Names = Field(
        ["<unk>", "<s>", "</s>", "<pad>"], description="The special tokens, which take the first ids."
    )
    sample_size: Size = Field(ByteSize(100 * 10**6), description="About how much text to train on, on the driver.")
    weights: Weights | None = Field(
        None, description="Shares of the sample, by `source` or `source/lang`. Unset, those of the next `mix`."
    )

    @model_validator(mode="after")
    def _room_for_all(self) -> Self:
        for word in self.special_tokens:
            if len(word) < 2 or self.special_tokens.count(word) > 1:
                raise ValueError(f"special_tokens: {word!r} stands twice, or has fewer than two characters")
        if self.vocab_size < (least := 256 + len(self.special_tokens) + _LEAST_LEARNT):
            raise ValueError(f"vocab_size: with the 256 bytes and the special tokens, it must be at least {least}")
        return self


def check(stage: Stage[Settings]) -> None:
    stage.require_sources(group.partition("/")[0] for group in stage.settings.weights or ())


def sample_weights(stage: Stage[Settings]) -> dict[str, float] | None:
    later = stage.all_stages[len(stage.earlier) :]
    mix = next((other for other in later if other.job_name == "mix"), None)
    return stage.settings.weights or (source_weights(mix) if mix else None)


def weighted_sources(stage: Stage[Settings]) -> list[str] | None:
    """In a table from elsewhere a source's own name may hold a slash, so only the recipe's are told apart."""
    names = {group.partition("/")[0] for group, weight in (sample_weights(stage) or {}).items() if weight}
    return sorted(names) if names and names <= stage.recipe.sources.keys() else None


def _filled(texts: list[str], quota: int) -> Iterator[str]:
    """A group that is too small for its share is repeated, as it would be in the mixture."""
    for text in itertools.chain.from_iterable([texts] * _MOST_PASSES):
        if quota > 0:
            quota -= len(text.encode())
            yield text


def sample(documents: DataFrame, stage: Stage[Settings]) -> dict[str, list[str]]:
    wanted = sample_weights(stage) or {}
    documents = documents.withColumn("group", group_of(wanted))
    sizes = group_sizes(documents, "text_bytes")
    if not sizes:
        raise UserError("Every document is empty, so there is nothing to train on.")
    weights = {group: wanted[group] for group in sizes if wanted.get(group)}
    if missing := sorted(group for group, weight in wanted.items() if weight and group not in sizes):
        stage.warn(f"No text of {', '.join(missing)} reaches it, so the sample goes without.")
    shares = weights or sizes
    total = min(stage.settings.sample_size, sum(sizes[group] for group in shares))
    quotas = {group: round(total * share / sum(shares.values())) + 1 for group, share in shares.items()}
    texts = draw_texts(documents, stage, quotas, sizes, held_out=False)
    if not any(texts.values()):
        stage.warn("There is so little text that none is held out for an audit.")
        texts = draw_texts(documents, stage, quotas, sizes, held_out=True)
    return {group: list(_filled(texts[group], quotas[group])) for group in quotas} if weights else texts


def config_for(special: list[str]) -> Config:
    """The chat template is ChatML if its two tokens are there, and otherwise puts each turn between BOS and EOS."""
    from udfs.tokenizing.templates import plain_template

    named = named_tokens(special)
    if set(_CHATML) <= set(special):
        return Config(named, plain_template(*_CHATML, gap="\n"))
    return Config(
        named, plain_template(named.get("bos_token", ""), named["eos_token"]) if "eos_token" in named else None
    )


def train(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    from udfs.tokenizing.training import train_bpe, train_unigram

    settings, groups = stage.settings, sample(documents, stage)
    trainer = train_bpe if settings.model == "bpe" else train_unigram
    tokenizer = trainer(list(itertools.chain(*groups.values())), settings.vocab_size, settings.special_tokens)
    tokenizer.save(str(folder / TOKENIZER_FILE))
    (folder / CONFIG_FILE).write_bytes(config_for(settings.special_tokens).to_json())
    if (entries := tokenizer.get_vocab_size()) < settings.vocab_size:
        stage.warn(f"The text gave only {entries:,} of the {settings.vocab_size:,} entries asked for.")
    sizes = {group: sum(len(text.encode()) for text in texts) for group, texts in groups.items()}
    rows = [
        {"group": group, "bytes": size, "share %": round(100 * size / sum(sizes.values()), 1)}
        for group, size in sizes.items()
    ]
    return {"Tokenizer": [{"model": settings.model, "entries": entries}], "Sample": rows}


job = ModelJob(
    Settings,
    train,
    check=check,
    context=sample_weights,
    context_name="the weights that its sample follows",
    columns=lambda _: {"source", "lang", "text_bytes"},
    learns_from=weighted_sources,
    replacing=replacement_notices,
)

if __name__ == "__main__":
    job.main()
