"""The setting `pii`, what it found, and where the values that it masks could still be."""

from typing import Annotated, Any, get_args

import pyarrow as pa
from pydantic import BeforeValidator
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tokenmill import Stage, UserError
from tokenmill.errors import suggestion
from tokenmill.recipe.settings import one_or_many
from tokenmill.tables.columns import COLUMNS, TURNS_TYPE
from tokenmill.tables.commits import own_snapshot
from tokenmill.tables.documents import scope_of
from tokenmill.tables.receipts import Details
from udfs.privacy.kinds import KINDS, Action, Kind


def _actions(value: object) -> object:
    if isinstance(value, bool | None) or value in get_args(Action):
        value = {"all": "mask" if value is True else value} if value else {}
    if isinstance(listed := one_or_many(value), list):
        value = dict.fromkeys(map(str, listed), "mask")
    if not isinstance(value, dict):
        return value
    for key in value:
        if key not in ("all", *KINDS):
            raise ValueError(f"there is no kind '{key}'. {suggestion(str(key), KINDS)}")
    return {kind: action for kind in KINDS if (action := value.get(kind, value.get("all")))}


Pii = Annotated[dict[Kind, Action], BeforeValidator(_actions)]


def maskable_columns(schema: pa.Schema) -> dict[str, pa.DataType]:
    """Those beside `text` that could hold a value: strings and long integers, however deeply nested."""

    def may_hold_values(field: pa.Field) -> bool:
        if field.name in COLUMNS or field.name == "pii_counts" or field.type == TURNS_TYPE:
            return field.name in ("id", "source_id", "origin", "url", "meta")
        return "string" in str(field.type) or "int64" in str(field.type)

    return {field.name: field.type for field in schema if may_hold_values(field)}


def require_maskable(stage: Stage[Any]) -> None:
    while (producer := stage.producer) and "tokens" not in producer.job.adds:
        stage = producer
    if producer or (stage.reads_table and not stage.input.is_foreign and "tokens" in stage.input.columns):
        raise UserError(
            "pii: its input is encoded already, and the tokens would keep the values. Mask before `encode`."
        )


def warn_of_history(stage: Stage[Any]) -> None:
    before = own_snapshot(stage.output) if stage.reads_table else None
    if before and before.fingerprint != stage.fingerprint():
        earlier = before.receipt.settings.get("pii", {}) if before.receipt else {}
        hidden = [kind for kind, action in stage.settings.pii.items() if action != "count"]
        if kinds := [kind for kind in hidden if earlier.get(kind, "count") == "count"]:
            stage.warn(
                f"An earlier run left {', '.join(kinds)} unmasked. The old files of this and later tables, and older "
                "exports, still hold those values. Delete their folders and run again to be rid of them."
            )


def report_findings(table: DataFrame, stage: Stage[Any]) -> Details:
    if (scope := scope_of(stage.settings)) is not None and (passed := table.where(~scope).count()):
        stage.warn(f"Documents outside its `sources` and `languages`, in which it masked nothing: {passed:,}.")
    found = table if scope is None else table.where(scope)
    totals = found.select(F.explode("pii_counts")).groupBy("key").agg(F.count("*"), F.sum("value")).collect()
    counts = {kind: (documents, values) for kind, documents, values in totals}
    return {
        "Personal data and secrets": [
            {"kind": kind, "action": action, "documents": documents, "values": values}
            for kind, action in stage.settings.pii.items()
            for documents, values in [counts.get(kind, (0, 0))]
        ]
    }
