"""Turn each document's text into token ids."""

import functools
import re
from collections.abc import Callable
from typing import Any

from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.tokenizing.vocabulary import TOKENIZER_FILE, VOCABULARY_FILE, Vocabulary
from tokenmill import DocumentJob, Stage, StageSettings, UserError
from tokenmill.assets import Asset, Fetched
from tokenmill.documents import with_results
from tokenmill.errors import suggestion
from tokenmill.receipts import Details
from udfs.tokens.encoder import Encoder, load_encoder
from udfs.wrappers import per_document

_USUAL_EOS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "<EOS>", "[EOS]", "<｜end▁of▁sentence｜>", "[SEP]")


class TokenizerFile(Asset):
    trained_by = "train_tokenizer"

    def elsewhere(self) -> str | None:
        is_hub_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", self.reference) and not self.reference.endswith(".json")
        return f"hf://{self.reference}/{TOKENIZER_FILE}" if is_hub_name else None


class Settings(StageSettings):
    tokenizer: TokenizerFile = Field(
        TokenizerFile("train_tokenizer"),
        description="A stage, a `tokenizer.json` or its folder, a URL or a hub name. By default, the last one trained.",
    )
    eos_token: str | None = Field(
        None, description="What `export` puts after each piece. Unset, it is the tokenizer's `</s>` or the like."
    )


def _eos_among(special: list[str], wanted: str | None) -> str:
    if wanted and wanted not in special:
        raise UserError(f"eos_token: the tokenizer has no special token '{wanted}'. {suggestion(wanted, special)}")
    if not (eos := wanted or next((token for token in _USUAL_EOS if token in special), None)):
        raise UserError(
            f"Set `eos_token` to one of the tokenizer's special tokens: {', '.join(special) or 'it has none'}."
        )
    return eos


def vocabulary(stage: Stage[Settings]) -> Vocabulary:
    name, path = stage.settings.tokenizer.reference, stage.fetch(stage.settings.tokenizer).path(TOKENIZER_FILE)
    try:
        encoder = Encoder(path)
    except Exception as error:  # `tokenizers` raises nothing narrower
        raise UserError(f"{name} is not a tokenizer.json: {error}") from error
    eos, ids = _eos_among(list(encoder.special.values()), stage.settings.eos_token), encoder.tokenizer.get_vocab()
    return Vocabulary(name=name, vocab_size=max(ids.values()) + 1, eos_token=eos, eos_id=ids[eos])


def check(stage: Stage[Settings]) -> None:
    if not (trainer := stage.trainer(stage.settings.tokenizer)):
        vocabulary(stage)
    elif special := getattr(trainer.settings, "special_tokens", None):
        _eos_among(special, stage.settings.eos_token)


def encoding(tokenizer: Fetched) -> Callable[[str], dict[str, Any]]:
    encoder = load_encoder(tokenizer.path(TOKENIZER_FILE))
    return lambda text: {"tokens": tokens} if (tokens := encoder.encode(text)) else {"drop_reason": "no_tokens"}


def encode(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    prepare = functools.partial(encoding, stage.ship(stage.settings.tokenizer))
    encoded = with_results(
        documents, per_document(prepare, "tokens array<int>, drop_reason string, error string", "text")
    )
    return encoded.withColumns({"token_count": F.size("tokens").cast("bigint"), "token_hash": F.xxhash64("tokens")})


def tokenizer_files(stage: Stage[Settings]) -> dict[str, bytes]:
    tokenizer = stage.fetch(stage.settings.tokenizer).path(TOKENIZER_FILE).read_bytes()
    return {TOKENIZER_FILE: tokenizer, VOCABULARY_FILE: vocabulary(stage).model_dump_json().encode()}


def tokens_by_source(table: DataFrame, stage: Stage[Settings]) -> Details:
    tokens = F.sum("token_count")
    totals = table.where(F.col("token_count") > 0).groupBy("source")
    rows = totals.agg(tokens.alias("tokens"), F.round(F.sum("text_bytes") / tokens, 2).alias("bytes per token"))
    return {"Tokens": sorted((row.asDict() for row in rows.collect()), key=lambda row: -row["tokens"])}


job = DocumentJob(
    Settings,
    encode,
    adds=("tokens", "token_count", "token_hash"),
    check=check,
    details=tokens_by_source,
    attachments=tokenizer_files,
)

if __name__ == "__main__":
    job.main()
