"""The passages of a probe: a sample of each source's text, and of each benchmark's items."""

import functools
from collections.abc import Iterator

from pyspark.sql import functions as F

from spark_jobs.lib.contamination.items import Item, read_items
from spark_jobs.lib.endpoints.spool import Row, streamed
from spark_jobs.lib.probing.settings import MOST_PASSAGES, ProbeSettings
from spark_jobs.lib.sampling.quotas import drawn, group_sizes
from tokenmill import Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.storage.digests import digest
from tokenmill.tables.documents import in_scope, kept_documents
from udfs.text.passages import cut_passages

FIELDS = "id string, document_id string, source string, origin string, lang string, text string"


@functools.lru_cache(maxsize=1)
def benchmark_items(stage: Stage[ProbeSettings]) -> list[Item]:
    """Those that the stage draws."""
    chosen = []
    for benchmark in stage.settings.benchmarks or ():
        items = [item for item in read_items(benchmark, stage.recipe) if item.parts]
        chosen += sorted(items, key=lambda item: digest(stage.seed, item.name))[: stage.settings.passages]
    return chosen


def _from_documents(stage: Stage[ProbeSettings]) -> Iterator[Row]:
    settings = stage.settings
    named = [*(settings.sources or ()), *settings.control_sources]
    scope = settings.model_copy(update={"sources": named if settings.sources or settings.benchmarks else None})
    documents = in_scope(kept_documents(stage.spark, stage.input), scope).select(
        "id", "origin", "text", F.coalesce("source", F.lit("")).alias("group")
    )
    sizes = group_sizes(documents, "source")
    if missing := [name for name in named if name not in sizes]:
        raise UserError(f"Source '{missing[0]}' has no kept document to probe. {suggestion(missing[0], sizes)}")
    if len(sizes) * settings.passages > MOST_PASSAGES:
        raise UserError(f"A probe takes up to {MOST_PASSAGES:,} passages. Lower `passages`, or name fewer `sources`.")
    for document in (
        streamed(drawn(documents, sizes, dict.fromkeys(sizes, settings.passages), stage), stage) if sizes else ()
    ):
        texts = enumerate(cut_passages(document["text"], settings.passage_size))
        named_texts = sorted((digest(stage.seed, document["id"], place), text) for place, text in texts)
        known = {"document_id": document["id"], "source": document["group"], "origin": document["origin"]}
        for name, text in named_texts[: document["draws"]]:
            yield known | {"id": name, "text": text}


def passages_of(stage: Stage[ProbeSettings]) -> list[Row]:
    from udfs.text.language import identify

    passages = list(_from_documents(stage)) if stage.settings.reads_documents else []
    for item in benchmark_items(stage):
        whole = "\n".join(item.parts).encode(errors="replace").decode()
        known = {"id": digest(item.benchmark, item.name), "source": item.benchmark, "origin": item.name}
        passages.append(known | {"text": cut_passages(whole, stage.settings.passage_size)[0]})
    if not passages:
        raise UserError("No kept document with text is in its `sources` and `languages`, so there is nothing to probe.")
    return [passage | {"lang": identify(passage["text"])[0]} for passage in passages]
