"""Test whether a model has memorized passages, by asking it for the terms in them that are hardest to guess."""

import functools
import json
from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.contamination.items import items_digest
from spark_jobs.lib.endpoints.client import FAILED, Client
from spark_jobs.lib.endpoints.settings import Endpoint
from spark_jobs.lib.endpoints.spool import Row, spooled, streamed
from spark_jobs.lib.probing import passages
from spark_jobs.lib.probing.settings import ProbeSettings as Settings
from spark_jobs.lib.probing.verdicts import MIN_RECOVERED, judge, summary
from tokenmill import Stage, UserError
from tokenmill.runtime.extras import require_extra
from tokenmill.runtime.jobs.verdicts import VerdictJob
from tokenmill.runtime.shards import Wanted, sync_shards
from tokenmill.runtime.steps.in_spark import per_document
from tokenmill.storage.assets import Fetched
from tokenmill.storage.digests import digest
from tokenmill.storage.hub_models import HubModel, as_folder, require_weights
from tokenmill.tables.documents import read_table, with_results
from tokenmill.tables.receipts import Details

TERMS = "terms array<string>, starts array<int>"
RESTORED = "recovered array<string>, min_k double"
FIELDS = (
    f"{passages.FIELDS}, is_control boolean, {TERMS}, guesses array<string>, {RESTORED}, score double, "
    "p_value double, verdict string, error string"
)
# The terms do not depend on these, so probing another model does not run the reference again.
_OF_THE_TARGET = frozenset({"model", "api", "local_model", "parameters", "false_positive_rate"})
# Small files spread the models' work over the cores.
_PASSAGES_PER_FILE = 50


def _require_kind(stage: Stage[Settings], key: str, model: HubModel, is_masked: bool) -> None:
    files = stage.fetch(model)
    require_weights(model, files)
    built_as = " ".join(json.loads(files.path("config.json").read_bytes()).get("architectures") or ())
    # Given the wrong kind, transformers makes up the missing layers at random.
    kinds = ("MaskedLM", "PreTraining") if is_masked else ("CausalLM", "LMHead")
    if built_as and not any(kind in built_as for kind in kinds):
        wanted = "masked language model such as BERT" if is_masked else "causal language model"
        raise UserError(f"{key}: '{model.reference}' is a {built_as}, not a {wanted}.")


def check(stage: Stage[Settings]) -> None:
    settings = stage.settings
    require_extra("models", "torch", "transformers")
    if settings.reads_documents and stage.input_table is None:
        if settings.benchmarks and settings.control_sources:
            raise UserError(f"control: '{settings.control_sources[0]}' is not among `benchmarks`.")
        raise UserError("It has no passages: put `ingest` before it, name a table in `input`, or give `benchmarks`.")
    stage.require_sources(settings.control_sources)
    if settings.endpoint:
        Endpoint.of(settings.endpoint, settings.api_key_env)
    _require_kind(stage, "reference", settings.reference, is_masked=True)
    if settings.local_model:
        _require_kind(stage, "local_model", settings.local_model, is_masked=False)


def _picking(files: Fetched, most: int, min_surprisal: float) -> Callable[[str], dict[str, Any]]:
    from udfs.probing.models import Reference

    with as_folder(files) as folder:
        reference = Reference(folder)

    def pick(text: str) -> dict[str, Any]:
        found = reference.surprising(text, most, min_surprisal)
        return {"terms": [term for _, term in found], "starts": [start for start, _ in found]}

    return pick


def _restoring(files: Fetched) -> Callable[..., dict[str, Any]]:
    from udfs.probing.models import LocalTarget

    with as_folder(files) as folder:
        return LocalTarget(folder).restore


def passages_with_terms(stage: Stage[Settings]) -> DataFrame:
    settings = stage.settings

    def build(shards: list[int]) -> DataFrame:
        rows = spooled(passages.passages_of(stage), passages.FIELDS, stage, _PASSAGES_PER_FILE)
        prepare = functools.partial(_picking, stage.ship(settings.reference), settings.terms, settings.min_surprisal)
        return with_results(rows, per_document(prepare, TERMS, "text")).withColumn("shard", F.lit(0))

    fingerprint = stage.fingerprint(exclude=_OF_THE_TARGET)
    stamp = digest(fingerprint, stage.input.state if stage.input_table else None)
    written = sync_shards(stage, stage.keys_table, fingerprint, {0: Wanted(stamp, 0)}, build)
    return read_table(stage.spark, written).drop("shard", "stamp")


def _ask_endpoint(rows: list[Row], stage: Stage[Settings]) -> Details:
    from spark_jobs.lib.probing.remote import RemoteTarget

    if not (askable := [row for row in rows if len(row["terms"]) >= MIN_RECOVERED]):
        return {}
    with Client.of(stage) as client:
        target = RemoteTarget(stage.settings, client)
        for row, result in zip(askable, client.map(target.restore, askable), strict=True):
            row |= result
    if cut := sum(target.were_cut):
        stage.warn(
            f"For {cut:,} passages every answer reached `max_tokens`, and they score 0. "
            "If the model reasons before it answers, raise `max_tokens` in `parameters`."
        )
    if unanswered := sum("verdict" in row for row in askable):
        stage.warn(f"{unanswered:,} passages lack an answer. Their `verdict` and `error` say why.")
    return {"Requests": [client.usage()]}


def probe(stage: Stage[Settings]) -> tuple[DataFrame, Details]:
    settings, table = stage.settings, passages_with_terms(stage)
    if settings.local_model:
        prepare = functools.partial(_restoring, stage.ship(settings.local_model))
        table = with_results(table, per_document(prepare, RESTORED, "text", "starts", "terms"))
    rows = sorted(streamed(table, stage), key=lambda row: row["id"])
    requests = _ask_endpoint(rows, stage) if settings.endpoint else {}
    judge(rows, settings.control or [], settings.false_positive_rate, stage.warn)
    if not any("score" in row for row in rows):
        stage.warn("No passage has a score. Short or plain ones have too few terms above `min_surprisal`.")
    return spooled(rows, FIELDS, stage), {"Memorization": summary(rows), **requests}


def chosen_items(stage: Stage[Settings]) -> str:
    return items_digest(passages.benchmark_items(stage))


job = VerdictJob(
    Settings,
    probe,
    retries=FAILED,
    check=check,
    context=chosen_items,
    context_name="the items of its benchmarks",
    version=2,
)

if __name__ == "__main__":
    job.main()
