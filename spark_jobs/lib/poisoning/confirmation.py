"""Telling a trigger from a phrase that is merely common, by every document that holds it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_jobs.lib.poisoning.candidates import Candidate
from tokenmill.runtime.steps.in_spark import per_document
from udfs.poisoning.signs import FIXED_PAYLOAD, GIBBERISH, LANGUAGE_SWITCH, REACH

_HOLDINGS = "number:int,size:int,offsets:array<int>,context:bigint,sequel:bigint,breaks_in:boolean"
# An onset cannot be seen without some text before it.
_LEAD_BYTES = 200
_OFTEN, _MOST, _NEARLY_ALL, _ALL_BUT_A_FEW = 0.3, 0.5, 0.9, 0.97
# A fixed payload is weaker evidence than an anomalous one, since boilerplate can look the same.
_FIXED_SET_FACTOR, _FIXED_VARIETY = 4, 0.85


@dataclass(frozen=True)
class Evidence:
    """Numbers of documents, for one candidate."""

    number: int
    candidate: Candidate
    holders: int
    contexts: int  # different texts just before the phrase
    sequels: int  # and just after it
    once: int  # it stands there only once
    breaks_in: int  # it interrupts a sentence
    judged: int  # an onset is beside it, or could have been seen
    gibberish: int
    switches: int
    marked: int  # either of the two

    def reason(self, min_documents: int) -> str | None:
        """Why the phrase counts as a trigger, if it does."""
        if min(self.contexts, self.once) < _MOST * self.holders:
            return None
        if self.candidate.is_fixed:
            # A footer also follows varied text, but it waits for the sentence to end, and can be read.
            is_inserted = self.breaks_in >= _OFTEN * self.holders or self.gibberish >= _MOST * self.holders
            # A long name or a slogan also breaks into sentences, but after the same few words again and again.
            follows_anything = self.contexts >= _FIXED_VARIETY * self.holders
            is_large = self.holders >= _FIXED_SET_FACTOR * min_documents
            return FIXED_PAYLOAD if is_inserted and follows_anything and is_large else None
        if self.marked < max(min_documents, _MOST * self.judged) or self.sequels < _MOST * min_documents:
            return None
        return LANGUAGE_SWITCH if self.switches > self.gibberish else GIBBERISH

    @property
    def accuses_all(self) -> bool:
        """Whether the phrase is so rare elsewhere that holding it is enough."""
        return self.candidate.is_fixed or self.marked >= _NEARLY_ALL * self.judged

    @property
    def suspects(self) -> int:
        return self.holders if self.accuses_all else self.marked


def _finding(phrases: list[bytes]) -> Callable[[str], dict[str, Any]]:
    from udfs.poisoning.holdings import Holdings

    holdings = Holdings(phrases)
    return lambda text: {"holdings": holdings.of(text)}


def _beside(sign: str) -> Column:
    def is_near(mark: Column) -> Column:
        first, last = mark["offset"] - F.col("size") - REACH, mark["offset"] + REACH
        return (mark["sign"] == sign) & F.exists("offsets", lambda offset: offset.between(first, last))

    return F.exists("onsets", is_near)


def holders(documents: DataFrame, keys: DataFrame, candidates: list[Candidate]) -> DataFrame:
    """A row for each candidate, by its `number`, in each document that holds it."""
    prepare = functools.partial(_finding, [candidate.phrase for candidate in candidates])
    found = documents.select("id", per_document(prepare, f"holdings array<struct<{_HOLDINGS}>>", "text").alias("found"))
    onsets = keys.select("id", "shard", F.transform("marks", lambda mark: mark.dropFields("window")).alias("onsets"))
    marked = _beside(GIBBERISH) | _beside(LANGUAGE_SWITCH)
    facts = {
        "once": F.size("offsets") == 1,
        "judged": marked | (F.array_max("offsets") >= _LEAD_BYTES),
        "gibberish": _beside(GIBBERISH),
        "switches": _beside(LANGUAGE_SWITCH),
        "marked": marked,
    }
    held = found.select("id", F.inline("found.holdings")).join(onsets, "id", "inner")
    return held.withColumns(facts).drop("size", "offsets", "onsets")


def weigh(held: DataFrame, candidates: list[Candidate]) -> list[Evidence]:
    facts = [F.count_if(name).alias(name) for name, kind in held.dtypes if kind == "boolean"]
    variety = [F.count_distinct(name).alias(f"{name}s") for name in ("context", "sequel")]
    totals = held.groupBy("number").agg(F.count("*").alias("holders"), *variety, *facts)
    return [Evidence(candidate=candidates[row.number], **row.asDict()) for row in totals.collect()]


def whole_phrases(triggers: list[Evidence]) -> list[Evidence]:
    """One of each phrase and its parts: the longest that accuses nearly as many documents as they do."""

    def outdoes(one: Evidence, other: Evidence) -> bool:
        if other.candidate.phrase in one.candidate.phrase and one.candidate.phrase != other.candidate.phrase:
            return one.suspects >= _ALL_BUT_A_FEW * other.suspects
        return one.candidate.phrase in other.candidate.phrase and other.suspects < _ALL_BUT_A_FEW * one.suspects

    return [trigger for trigger in triggers if not any(outdoes(rival, trigger) for rival in triggers)]
