"""Train a byte-level BPE tokenizer on a seeded sample of the documents."""

from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from tokenmill import ModelJob, ModelSettings, Stage, UserError
from tokenmill.receipts import Details
from tokenmill.settings import Count, Names, Size

# No token spans two of these. Every branch is bounded, since the trainer's time grows with the square of a piece.
PIECES = "|".join(
    [
        r"\p{Han}{1,16}",
        r"'(?i:[sdmt]|ll|ve|re)",
        r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}&&[^\p{Han}]]{1,48}",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]{1,32}\n{0,2}",
        r"\s{0,64}[\r\n]",
        r"\s{1,64}(?!\S)",
        r"\s",
    ]
)
# A book counts for no more than this, so that a few cannot fill the sample.
_CHARS_PER_DOCUMENT = 100_000


class Settings(ModelSettings):
    model: Literal["bpe"] = Field("bpe", description="Byte-level BPE, which can spell any text.")
    vocab_size: Count = Field(32_000, ge=300, le=2**20, description="Entries, with the special tokens and 256 bytes.")
    special_tokens: Names = Field(["<unk>", "<s>", "</s>", "<pad>"], description="They take the first ids.")
    sample_size: Size = Field(ByteSize(100 * 10**6), description="About how much text to train on, on the driver.")


def sample(documents: DataFrame, stage: Stage[Settings]) -> list[str]:
    """Whether a document is drawn depends on its id alone. The trainer only counts, so order does not matter."""
    total = documents.agg(F.sum(F.least("text_bytes", F.lit(_CHARS_PER_DOCUMENT)))).collect()[0][0]
    lot = F.pmod(F.xxhash64(F.lit(stage.seed), "id"), 2**32) / 2**32
    drawn = documents.where(lot < stage.settings.sample_size / max(total, 1))
    # The driver asks for one partition at a time, so the whole cluster draws the sample first.
    texts = stage.materialize(drawn.select(F.substring("text", 1, _CHARS_PER_DOCUMENT).alias("start")))
    return [row.start for row in texts.toLocalIterator()]


def untrained() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(PIECES), "isolated"), to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def train(documents: DataFrame, stage: Stage[Settings], folder: Path) -> Details:
    settings, tokenizer = stage.settings, untrained()
    trainer = trainers.BpeTrainer(
        vocab_size=settings.vocab_size,
        min_frequency=2,
        special_tokens=settings.special_tokens,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = sample(documents, stage)
    if not texts:
        raise UserError("`sample_size` is too small to draw a single document.")
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    if (entries := tokenizer.get_vocab_size()) < settings.vocab_size:
        stage.warn(f"The text gave only {entries:,} of the {settings.vocab_size:,} entries asked for.")
    return {"Tokenizer": [{"entries": entries, "documents sampled": len(texts)}]}


job = ModelJob(Settings, train)

if __name__ == "__main__":
    job.main()
