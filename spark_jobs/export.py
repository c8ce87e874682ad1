"""Write the planned token stream as shard files that a trainer reads."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.mixing.stream import everything_once
from spark_jobs.tokenizing.vocabulary import TOKENIZER_FILE, Vocabulary, attached_tokenizer
from tokenmill import Stage, UserError
from tokenmill.digests import digest
from tokenmill.jobs.export import Dataset, ExportJob
from tokenmill.lookup import ShardLookup
from tokenmill.settings import Count
from tokenmill.settings import Settings as BaseSettings
from tokenmill.storage import Location
from udfs.tokens.megatron import index_bytes, token_dtype
from udfs.tokens.pieces import cut_pieces

_TOKENS_PER_SHARD = 500 * 10**6
_MOST_SHARDS = 100_000
# A finished shard's entry waits here for the manifest, so that a rerun need not write the shard again.
_ENTRIES = "_entries"


class Settings(BaseSettings):
    format: Literal["megatron"] = Field("megatron", description="A `.bin` and an `.idx` for each shard.")
    shards: Count | None = Field(None, le=_MOST_SHARDS, description="Write this many shards, of about equal size.")
    tokens_per_shard: Count | None = Field(None, description="Or start a new shard after so many; 500M if unset.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.shards and self.tokens_per_shard:
            raise ValueError("give `shards` or `tokens_per_shard`, not both")
        return self


def file_numbers(settings: Settings, pieces: int, tokens: int, longest: int) -> tuple[Column, int]:
    """The shard that each piece goes to, and a bound on their number. No piece is split."""
    if not (count := settings.shards):
        size = settings.tokens_per_shard or _TOKENS_PER_SHARD
        if (count := -(-tokens // size)) > _MOST_SHARDS:
            raise UserError(
                f"That makes {count:,} shards, and the limit is {_MOST_SHARDS:,}. Raise `tokens_per_shard`."
            )
        return F.expr(f"token_offset div {size}"), count
    if count > pieces:
        raise UserError(f"The stream has only {pieces:,} pieces, which cannot fill {count:,} shards.")
    # Where one piece could span a whole shard and leave it empty, they go by count instead.
    column, total = ("token_offset", tokens) if tokens // count >= longest else ("position", pieces)
    return F.expr(f"cast({column} as decimal(25)) * {count} div {total}"), count


def write_shard(folder: Location, number: int, contents: Iterable[bytes], dtype: str) -> None:
    name, checksum, sizes = f"shard-{number:05d}", hashlib.sha256(), []
    with (folder / f"{name}.bin").create() as file:
        for content in contents:
            file.write(content)
            checksum.update(content)
            sizes.append(len(content))
    lengths = np.array(sizes) // np.dtype(dtype).itemsize
    index = index_bytes(lengths, dtype)
    (folder / f"{name}.idx").write_bytes(index)
    entry = {
        "path": f"{name}.bin",
        "tokens": int(lengths.sum()),
        "documents": len(lengths),
        "sha256": checksum.hexdigest(),
    }
    entry |= {"index_path": f"{name}.idx", "index_sha256": hashlib.sha256(index).hexdigest()}
    (folder / _ENTRIES / f"{number}.json").write_json(entry)


def write_shards(
    documents: DataFrame, plan: DataFrame, count: int, vocabulary: Vocabulary, folder: Location, scratch: Location
) -> None:
    """Tokens are shuffled once, as packed bytes, from the tables' files straight to their shard's task."""
    dtype, eos_id = token_dtype(vocabulary.vocab_size), vocabulary.eos_id
    wanted = plan.groupBy("id", "shard").agg(
        F.collect_list(F.struct("file", "position", "start", "end")).alias("pieces")
    )
    found = ShardLookup.store(wanted, scratch).found()["pieces"].alias("pieces")

    def cut(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield cut_pieces(batch["tokens"], batch["pieces"], eos_id, dtype)

    def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rows = (
            row
            for batch in batches
            for row in zip(batch["file"].to_pylist(), batch["content"].to_pylist(), strict=True)
        )
        for number, group in itertools.groupby(rows, key=lambda row: row[0]):
            write_shard(folder, number, (content for _, content in group), dtype)
        yield from ()

    drawn = documents.select("tokens", found).where(F.col("pieces").isNotNull())
    pieces = drawn.mapInArrow(cut, "file int, position bigint, content binary")
    ordered = pieces.repartitionById(count, "file").sortWithinPartitions("position")
    ordered.mapInArrow(write, "file int").collect()


def _finished(folder: Location) -> dict[int, Location]:
    entries = (file for file, info in (folder / _ENTRIES).children() if info.extension == "json")
    return {int(file.name.removesuffix(".json")): file for file in entries}


def prepare(documents: DataFrame, plan: DataFrame | None, stage: Stage[Settings]) -> Dataset:
    vocabulary, tokenizer = attached_tokenizer(stage.input)
    if plan is None:
        plan = stage.materialize(everything_once(documents, stage.seed, stage.materialize))
    piece_hash = F.xxhash64("position", "token_hash", "start", "end", "phase").cast("decimal(38,0)")
    totals = plan.agg(F.count("*"), F.sum("token_count"), F.max("token_count"), F.sum(piece_hash), F.min("phase"))
    pieces, tokens, longest, stream_hash, phase = totals.collect()[0]
    file, count = file_numbers(stage.settings, pieces, tokens, longest)
    described = vocabulary.model_dump() | {"path": TOKENIZER_FILE, "sha256": hashlib.sha256(tokenizer).hexdigest()}

    def write(folder: Location) -> dict[str, Any]:
        missing = plan.withColumn("file", file.cast("int")).where(~F.col("file").isin(list(_finished(folder))))
        write_shards(documents, missing, count, vocabulary, folder, stage.scratch_folder())
        (folder / TOKENIZER_FILE).write_bytes(tokenizer)
        shards = [entry.read_json() | {"phase": phase} for _, entry in sorted(_finished(folder).items())]
        (folder / _ENTRIES).delete()
        if (written := sum(shard["tokens"] for shard in shards)) != tokens:
            raise RuntimeError(f"The plan has {tokens:,} tokens, but {written:,} were written.")
        layout = {"format": stage.settings.format, "dtype": token_dtype(vocabulary.vocab_size)}
        return layout | {"tokens": tokens, "documents": pieces, "shards": shards, "tokenizer": described}

    version = digest(stage.settings_digest(), described["sha256"], vocabulary.eos_id, str(stream_hash))
    return Dataset(version[:16], write)


job = ExportJob(Settings, prepare, needs=("tokens", "token_count", "token_hash"))

if __name__ == "__main__":
    job.main()
