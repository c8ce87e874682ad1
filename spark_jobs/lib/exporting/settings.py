"""The settings of `export`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tokenmill.recipe.settings import Count, Names, Settings

MOST_SHARDS = 100_000
_TEXT_FORMATS = ("jsonl", "parquet_text")
_FORMATS_OF_KEY = {
    "tokens_per_shard": ("megatron", "nanotron", "olmo", "parquet"),
    "sequence_length": ("parquet",),
    "tokenizer_name": ("nanotron",),
    "extra_columns": _TEXT_FORMATS,
}


class ExportSettings(Settings):
    format: Literal["megatron", "nanotron", "olmo", "parquet", "jsonl", "parquet_text"] = Field(
        "megatron", description="`jsonl` and `parquet_text` hold text, and the others tokens."
    )
    shards: Count | None = Field(None, le=MOST_SHARDS, description="Write this many shards, of about equal size.")
    tokens_per_shard: Count | None = Field(None, description="In place of `shards`: the tokens in each. Unset, 500M.")
    sequence_length: Count = Field(2048, ge=2, le=2**27, description="The tokens in a row of `parquet`.")
    tokenizer_name: str | None = Field(
        None, pattern=r"^[^|\n]+$", description="Where `nanotron` is to find the tokenizer. Unset, in the export."
    )
    extra_columns: Names | None = Field(None, description="More columns for an export of text, such as `meta`.")

    def for_trial(self, share: float) -> dict[str, Any]:
        return {"shards": None}

    @property
    def is_text(self) -> bool:
        return self.format in _TEXT_FORMATS

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.shards and self.tokens_per_shard:
            raise ValueError("give `shards` or `tokens_per_shard`, not both")
        for key, formats in _FORMATS_OF_KEY.items():
            if key in self.model_fields_set and getattr(self, key) and self.format not in formats:
                raise ValueError(f"`{key}` is for the format {' or '.join(formats)}, not {self.format}")
        return self
