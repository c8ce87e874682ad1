"""Which documents a takedown list names, which go with them, and what the stage says of that."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.licensing.following import LISTED, REASONS, as_listed, followed
from spark_jobs.lib.licensing.history import History, lent_tables, tables_up_to
from spark_jobs.lib.licensing.holders import MOST_NAMED, holders, stages_after
from tokenmill import Stage, UserError
from tokenmill.runtime.reasons import some_of
from tokenmill.runtime.steps.in_spark import step_results
from tokenmill.runtime.steps.step import AS_READ, Step
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.tables.columns import schema_of
from tokenmill.tables.documents import in_scope
from tokenmill.tables.receipts import Details
from udfs.licensing.step import NAMES, Listed, matching, taking_down
from udfs.licensing.takedown import entries_in
from udfs.records.lists import lines_of

_ID = re.compile("[0-9a-f]{32}")
_LARGEST_SHOWN, _MANY_FOLLOWED = 10, 100


def entries(stage: Stage[Any]) -> dict[int, str]:
    listed = stage.settings.takedown
    if not isinstance(listed, Asset):
        return entries_in(listed)
    found = entries_in(lines_of(stage.fetch(listed).path()))
    for number, entry in found.items():
        if not entry.isprintable() or re.search(r'^[^/]*[,;]|[,;] |"[,;]|[,;]"', entry):
            raise UserError(
                f"takedown: line {number} of {listed.reference} is not one entry. "
                "Save the list as plain text, with one address, domain or id on each line and no other column."
            )
    return found


def _step(stage: Stage[Any], prepare: Callable[[Listed], Any], reads: Sequence[str], writes: pa.Schema) -> Step:
    given = stage.settings.takedown
    listed = stage.fetch(given) if isinstance(given, Asset) else tuple(given)
    files = [listed] if isinstance(listed, Fetched) else []
    return Step.by_document(functools.partial(prepare, listed), reads, writes, files=files)


def step(stage: Stage[Any]) -> Step:
    return _step(stage, taking_down, [*NAMES, *(AS_READ + name for name in NAMES)], schema_of("drop_reason"))


def _finds_other_copies(later: Stage[Any], threshold: float | None) -> bool:
    """Whether it may take for a copy what the takedown stage does not."""
    if later.job_name == "dedup_minhash":
        own = later.settings
        return not threshold or own.threshold < threshold or own.shingle_words != 5 or bool(own.shingle_chars)
    return later.job_name == "dedup_semantic"


def _unfollowed(stage: Stage[Any]) -> list[str]:
    threshold = stage.settings.takedown_similarity
    return [later.name for later in stages_after(stage) if _finds_other_copies(later, threshold)]


def watched(stage: Stage[Any]) -> object:
    """What the decisions and the report depend on, beyond the stage's settings and input."""
    lent = [table for first, keys in lent_tables(stage) for table in (first, *keys)]
    after = stages_after(stage)
    bypassing = [one.name for one in stage.all_stages if one.job.folder != "tables" and one not in after]
    return [table.state for table in (*tables_up_to(stage.input), *lent)], _unfollowed(stage), bypassing


def _listed(history: History, stage: Stage[Any]) -> DataFrame:
    lines = _step(stage, matching, NAMES, schema_of(lines=pa.list_(pa.int32())))
    # The first table has no languages yet.
    names = in_scope(history.names, stage.settings.model_copy(update={"languages": None}))
    matches = names.select("id", step_results(names, lines)["lines"].alias("lines"))
    matches, listed = stage.materialize(matches.where(F.col("lines").isNotNull())), entries(stage)
    used = {line for (line,) in matches.select(F.explode("lines")).distinct().collect()}
    unused = {line: entry for line, entry in listed.items() if line not in used}
    if not listed:
        stage.warn("The takedown list is empty.")
    if unused:
        numbers = some_of(list(map(str, unused)), MOST_NAMED)
        stage.warn(
            f"{len(unused):,} of {len(listed):,} takedown entries match no document in the tables (lines {numbers})."
        )
    ids = matches.select("id")
    # A document whose file has left the sources is in no table, but its id may still be in an export, or be a seed's.
    if gone := sorted({entry.lower() for entry in unused.values() if _ID.fullmatch(entry.lower())}):
        ids = ids.union(stage.spark.createDataFrame(pa.table({"id": gone})))
    return stage.materialize(as_listed(ids))


@dataclass(frozen=True)
class Takedowns:
    history: History
    found: DataFrame | None  # `id` and `tie`; None if the list names nothing

    @classmethod
    def of(cls, stage: Stage[Any]) -> Takedowns:
        history = History.of(stage)
        listed = _listed(history, stage)
        if later := _unfollowed(stage):
            stage.warn(
                f"The takedown list does not follow the copies that {some_of(later)} would find, so one may stay in "
                f"place of a listed document. Put this stage after '{later[-1]}'."
            )
        return cls(history, None if listed.isEmpty() else followed(listed, history, stage))

    def decisions(self) -> DataFrame:
        """For the documents that reach the stage."""
        present = self.history.present.select("id", "shard")
        found = as_listed(present.limit(0)) if self.found is None else self.found
        distance = F.col("tie.distance")
        reason, listed = F.lit(REASONS)[distance], F.when(distance != LISTED, F.col("tie.listed"))
        return present.join(found, "id", "inner").select(
            "id", "shard", reason.alias("drop_reason"), listed.alias("takedown_of")
        )

    def report(self, table: DataFrame, stage: Stage[Any]) -> Details:
        if self.found is None:
            return {"Shards that hold takedowns": []}
        settings = stage.settings
        if settings.action == "flag" or settings.sources or settings.languages:
            cause = "`action: flag`" if settings.action == "flag" else "`sources` and `languages`"
            if count := table.where("kept").select("id").join(self.found, "id", "left_semi").count():
                stage.warn(f"{count:,} documents with the text of takedowns stay. To drop them, remove its {cause}.")
        taken = table.where(F.col("takedown_of").isNotNull()).groupBy(F.col("takedown_of").alias("listed"))
        counted = taken.agg(F.count("*").alias("documents")).orderBy(F.desc("documents"), "listed")
        largest = [row.asDict() for row in counted.take(_LARGEST_SHOWN)]
        if largest and largest[0]["documents"] > _MANY_FOLLOWED:
            stage.warn(
                f"{largest[0]['documents']:,} documents went with the listed {largest[0]['listed']}. If they only "
                "share its template, raise `takedown_similarity`, or put this stage after those that cut boilerplate."
            )
        return {"Documents that went with a listed one": largest} | holders(self.found, self.history.names, stage)
