"""The step: a function from an Arrow batch to an Arrow batch, which knows nothing of Spark."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tokenmill.storage.assets import Fetched

if TYPE_CHECKING:
    from numpy.typing import NDArray

BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]
# Gets one document's values, and returns the results that are not null.
DocumentFunction = Callable[..., dict[str, Any]]
# Gives each text a score, or None if it has nothing to judge.
Scorer = Callable[[list[str]], Sequence[float | None]]
# The scorer for a language, if there is one. It must cache what it loads.
ScorerFor = Callable[[str], Scorer | None]
# Before a name in `reads`: that column as it was before any stage changed it. It is null where the rows are a table's.
AS_READ = "as read: "


@dataclass(frozen=True)
class Step:
    """`prepare` runs once in each task. Its function gets the columns `reads`, and returns the columns `writes`.

    A column that the documents lack is read as nulls. Where a result is null, the document's old value stays.
    """

    prepare: Callable[[], BatchFunction]
    reads: Sequence[str]
    writes: pa.Schema
    # The results that replace the old value even where they are null.
    replaces: Sequence[str] = ()
    # Models and lists that executors need.
    files: Sequence[Fetched] = ()
    # Set by `scoring`, so that Spark can run each as a pandas UDF.
    scorers: Mapping[str, ScorerFor] = field(default_factory=dict)

    @classmethod
    def by_document(
        cls, prepare: Callable[[], DocumentFunction], reads: Sequence[str], writes: pa.Schema, **options: Any
    ) -> Step:
        """If it writes `error`, a ValueError costs only its document. Any other exception is no fault of the text's."""
        return cls(functools.partial(_over_documents, prepare, writes), reads, writes, **options)

    @classmethod
    def scoring(cls, scorers: Mapping[str, ScorerFor], files: Sequence[Fetched]) -> Step:
        """A column of doubles for each scorer."""

        def score(batch: pa.RecordBatch) -> pa.RecordBatch:
            texts, languages = (column.to_pylist() for column in batch.columns)
            columns = {name: scores_of(texts, languages, scorer_for) for name, scorer_for in scorers.items()}
            return pa.record_batch({name: pa.array(scores, from_pandas=True) for name, scores in columns.items()})

        writes = pa.schema(dict.fromkeys(scorers, pa.float64()))
        return cls(lambda: score, ("text", "lang"), writes, writes.names, files, scorers)


def scores_of(texts: Sequence[str], languages: Sequence[str | None], scorer_for: ScorerFor) -> NDArray[np.float64]:
    """NaN where there is no score."""
    scores = np.full(len(texts), np.nan)
    for language in filter(None, dict.fromkeys(languages)):
        if scorer := scorer_for(language):
            rows = [row for row, own in enumerate(languages) if own == language]
            scores[rows] = np.array(scorer([texts[row] for row in rows]), np.float64)
    return scores


def _over_documents(prepare: Callable[[], DocumentFunction], writes: pa.Schema) -> BatchFunction:
    function, row_type = prepare(), pa.struct(writes)

    def sparing(*values: Any) -> dict[str, Any]:
        try:
            return function(*values)
        except ValueError as error:
            return {"drop_reason": "processing_failed", "error": f"{type(error).__name__}: {error}"}

    each = sparing if "error" in writes.names else function

    def over_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
        rows = list(map(each, *(column.to_pylist() for column in batch.columns)))
        return pa.RecordBatch.from_struct_array(pa.array(rows, row_type))

    return over_batch
