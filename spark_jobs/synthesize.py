"""Add documents that a model writes from seed documents or topics, or reads from scanned pages."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import mmh3
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.endpoints.client import FAILED, OVER_BUDGET, Client
from spark_jobs.lib.endpoints.spool import Row, spooled, streamed
from spark_jobs.lib.sampling.quotas import drawn, group_sizes, levelled
from spark_jobs.lib.synthesis.scans import read_scan, scanned_files
from spark_jobs.lib.synthesis.settings import SynthesisSettings as Settings
from spark_jobs.lib.synthesis.writing import Order, write
from tokenmill import Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.runtime.jobs.generation import GenerationJob
from tokenmill.tables.columns import COLUMNS
from tokenmill.tables.documents import in_scope, kept_documents
from tokenmill.tables.receipts import Details
from udfs.text.passages import cut_passages

MARKS = ("model", "template", "seed_id")
FIELDS = (
    "id string, source string, origin string, shard int, text string, kind string, lang string, script string, "
    "meta string, drop_reason string, error string, input_bytes bigint, model string, template string, "
    "seed_id string, _topic string, _license string"
)
_SEEDLESS_PER_SHARD = 100_000


def check(stage: Stage[Settings]) -> None:
    settings = stage.settings
    if stage.name in stage.recipe.sources:
        raise UserError("Its documents get its name as their source, and a source has that name already.")
    if stage.input_table is None and (settings.fill_gaps or not (settings.topics or settings.scans)):
        wanted = "documents to count" if settings.fill_gaps else "seed documents, `topics` or `scans`"
        raise UserError(f"It needs {wanted}. Put `ingest` before it, or name a table in `input`.")
    if stage.producer and "tokens" in stage.producer.job.adds:
        raise UserError(f"Put it before '{stage.producer.name}', or its documents will have no tokens.")
    if settings.topics and (unknown := [topic for topic in settings.domains if topic not in settings.topics]):
        raise UserError(f"domains: '{unknown[0]}' is not among `topics`. {suggestion(unknown[0], settings.topics)}")
    if not settings.topics and settings.topic_column == "source":
        stage.require_sources(settings.domains)
    for topic in (None, *settings.domains):
        settings.writer(topic)
    scanned_files(stage)


def files_state(stage: Stage[Settings]) -> object:
    return [(file.name, file.size, file.modified) for file in scanned_files(stage)]


def _identity(stage: Stage[Settings], start: str, number: int) -> Row:
    origin = f"{start}#{number + 1}".encode(errors="replace")
    name = mmh3.mmh3_x64_128_digest(f"{stage.name}\0".encode() + origin).hex()
    return {"id": name, "source": stage.name, "origin": origin.decode()}


def _chance(stage: Stage[Settings], *parts: object) -> int:
    """Some servers take no seed beyond 31 bits, and the solutions of a problem count up from it."""
    return mmh3.hash(json.dumps([stage.seed, *parts]), signed=False) >> 2


def _new_shard(stage: Stage[Settings], place: int) -> int:
    return (max(stage.input.shards) + 1 if stage.input_table else 0) + place // _SEEDLESS_PER_SHARD


def _candidates(stage: Stage[Settings]) -> DataFrame:
    documents = in_scope(kept_documents(stage.spark, stage.input), stage.settings)
    topic = F.col(f"`{stage.settings.topic_column}`").cast("string")
    terms = F.col("license") if "license" in documents.columns else F.lit(None)
    group = topic if stage.settings.fill_gaps else F.lit("")
    seeds = documents.where(F.col("text_bytes") > 0)
    return seeds.select(
        "id", "shard", "text", "kind", topic.alias("topic"), terms.cast("string").alias("license"), group.alias("group")
    )


def topic_orders(stage: Stage[Settings]) -> Iterator[Order]:
    settings = stage.settings
    sizes = dict.fromkeys(settings.topics or (), 0)
    if settings.fill_gaps:
        counted = group_sizes(_candidates(stage).where(F.col("group").isin(list(sizes))), settings.topic_column)
        if not counted:
            stage.warn(f"No document has any of `topics` in `{settings.topic_column}`, so they get equal shares.")
        sizes |= counted
    quotas = levelled(sizes, settings.documents or len(sizes))
    for place, (topic, draw) in enumerate((topic, n) for topic, quota in quotas.items() for n in range(quota)):
        row = _identity(stage, topic, draw) | {"shard": _new_shard(stage, place), "meta": {"topic": topic}}
        yield Order(row | {"_topic": topic}, topic, None, _chance(stage, topic, draw), _chance(stage, topic) + draw)


def _seeds(stage: Stage[Settings]) -> DataFrame:
    settings, seeds = stage.settings, _candidates(stage)
    if not settings.documents or not (sizes := group_sizes(seeds, settings.topic_column)):
        return seeds.where(F.col("group").isNotNull())
    return drawn(seeds, sizes, levelled(sizes, settings.documents), stage)


def seed_orders(stage: Stage[Settings]) -> Iterator[Order]:
    settings = stage.settings
    unused, is_empty = set(settings.domains), True
    for seed in streamed(_seeds(stage), stage):
        name, topic, is_empty = seed["id"], seed["topic"], False
        unused.discard(topic)
        passages = cut_passages(seed["text"], settings.passage_size)
        first = _chance(stage, name)
        known = {"shard": seed["shard"], "seed_id": name, "kind": seed["kind"], "_topic": topic}
        for draw in range(seed.get("draws", len(passages)) if passages else 0):
            # A passage's request does not depend on `documents`, so a larger run reuses a smaller one's answers.
            turn, place = draw // len(passages), (first + draw) % len(passages)
            row = _identity(stage, name, turn * len(passages) + place) | known | {"_license": seed["license"]}
            row["meta"] = {"topic": topic, "passage": place + 1}
            yield Order(row, topic, passages[place], _chance(stage, name, place, turn), first + place + turn)
    if is_empty:
        having = f" and has a `{settings.topic_column}`" if settings.fill_gaps else ""
        raise UserError(f"No kept document is in its `sources` and `languages`{having}, so there is no seed.")
    if unused:
        stage.warn(f"domains: no seed has {', '.join(sorted(unused))} as its `{settings.topic_column}`.")


def _answered(stage: Stage[Settings], client: Client) -> Iterator[Row]:
    settings = stage.settings
    if not settings.scans:
        orders = topic_orders(stage) if settings.topics else seed_orders(stage)
        return client.map(lambda order: write(order, settings, client), orders)
    files = scanned_files(stage)
    rows = client.map(lambda file: read_scan(file, settings, client), files)
    return (
        row | _identity(stage, files[place].name, 0) | {"shard": _new_shard(stage, place)}
        for place, row in enumerate(rows)
    )


def _completed(rows: Iterable[Row]) -> Iterator[Row]:
    from udfs.text.language import identify

    identify("")  # builds its tables before the first thread starts, each of which would build them too
    for row in rows:
        lang, script = identify(row["text"], row["kind"])
        meta = json.dumps(row["meta"], ensure_ascii=False, separators=(",", ":"))
        yield row | {"lang": lang, "script": script, "meta": meta, "input_bytes": len(row["text"].encode())}


def _with_inherited_columns(made: DataFrame, stage: Stage[Settings]) -> DataFrame:
    """A new document has its seed's licence, and its topic in the column that the others have it in."""
    inherited: dict[str, Any] = {}
    if stage.input_table:
        schema = kept_documents(stage.spark, stage.input).schema
        for name, value in ((stage.settings.topic_column, "_topic"), ("license", "_license")):
            if name in schema.names and (name == "license" or name not in (*COLUMNS, *MARKS)):
                inherited[name] = F.col(value).try_cast(schema[name].dataType)
    return made.withColumns(inherited).drop("_topic", "_license")


def generate(stage: Stage[Settings]) -> tuple[DataFrame, Details]:
    with Client.of(stage) as client:
        made = spooled(_completed(_answered(stage, client)), FIELDS, stage)
    if unsent := client.counts[OVER_BUDGET]:
        stage.warn(f"{unsent:,} requests did not fit into `token_budget`. Raise it, and a rerun sends only those.")
    return _with_inherited_columns(made, stage), {"Requests": [client.usage()]}


job = GenerationJob(Settings, generate, watches=files_state, retries=FAILED, adds=MARKS, check=check, version=2)

if __name__ == "__main__":
    job.main()
