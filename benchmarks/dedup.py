"""Two checks of deduplication on real text: python -m benchmarks.dedup substring|against

`substring` holds dedup_substring to a suffix array. `against` holds a run against a stored index to a run over both.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import SparkSession

import tokenmill
from benchmarks.data import data_folder, texts_in, web_texts
from benchmarks.suffix_array import suffix_array_marks, words_of
from tokenmill.cli.console import print_table
from udfs.dedup.cutting import without
from udfs.dedup.units import unit_spans

_MIN_WORDS = 50
_BANDS, _ROWS = 14, 8


def _texts() -> dict[str, list[str]]:
    news = texts_in([data_folder() / "news" / "zh-xinwenlianbo.jsonl.zst"])
    return {"en": web_texts("en"), "zh": web_texts("zh") + news}


def _run(folder: Path, name: str, texts: dict[str, str], stage: dict[str, Any], **recipe: Any) -> dict[str, Any]:
    """One stage over texts by id, in a workspace of its own. Returns its rows by id."""
    write_deltalake(folder / f"{name}-input", pa.table({"id": list(texts), "text": list(texts.values())}))
    stages = [stage | {"input": f"./{name}-input"}]
    (folder / "recipe.yaml").write_text(json.dumps({"workspace": name, "stages": stages, **recipe}))
    tokenmill.run(folder / "recipe.yaml")
    return _rows(folder / name / "tables" / stage["job"])


def _rows(table: Path) -> dict[str, Any]:
    return {row["id"]: row for row in DeltaTable(table).to_pyarrow_dataset().to_table().to_pylist()}


def _less(text: str, marks: list[bool]) -> str:
    """A text without its marked words."""
    cuts = np.flatnonzero(np.diff([0, *marks, 0])).reshape(-1, 2).tolist()
    return "" if marks and all(marks) else without(text, *unit_spans(text, "word"), cuts)


def substring(folder: Path) -> None:
    texts = {f"{language} {n:06}": text for language, own in _texts().items() for n, text in enumerate(own)}
    words = {id: words_of(text) for id, text in texts.items()}
    marks = dict(zip(words, suffix_array_marks(list(words.values()), _MIN_WORDS), strict=True))
    left = {id: _less(text, marks[id]) for id, text in texts.items()}
    results: list[dict[str, object]] = []
    for partitions in (1, 7):
        spark = {"spark.sql.shuffle.partitions": str(partitions)}
        rows = _run(folder, f"on-{partitions}", texts, {"job": "dedup_substring"}, spark=spark)
        # A session keeps the number of partitions that it started with.
        SparkSession.active().stop()
        for language in ("en", "zh"):
            ids = [id for id in texts if id.startswith(language)]
            differing = sum((rows[id]["text"] if rows[id]["kept"] else "") != left[id] for id in ids)
            results.append(
                {"language": language, "partitions": partitions, "documents": len(ids)}
                | {"words": sum(len(words[id]) for id in ids), "repeated words": sum(sum(marks[id]) for id in ids)}
                | {"documents with a repeat": sum(any(marks[id]) for id in ids), "documents that differ": differing}
            )
    print_table("dedup_substring against a suffix array", results)


def _sharing_a_band(old: dict[str, Any], new: dict[str, Any]) -> set[str]:
    def bands(row: dict[str, Any]) -> set[tuple[int, ...]]:
        return {(band, *row["signature"][band * _ROWS :][:_ROWS]) for band in range(_BANDS)}

    known = {band for row in old.values() for band in bands(row)}
    return {id for id, row in new.items() if bands(row) & known}


def against(folder: Path) -> None:
    """A is every other document, and B the rest. A's ids are the lower, so a run over both prefers them too."""
    texts = [text for own in _texts().values() for text in own]
    a, b = ({f"{side} {n:06}": text for n, text in enumerate(texts[start::2])} for start, side in enumerate("AB"))
    stage = {"job": "dedup_minhash", "engine": "numba"}
    _run(folder, "a", a, stage)
    apart, together = _run(folder, "b", b, stage | {"against": "a"}), _run(folder, "both", a | b, stage)
    keys = {name: _rows(folder / name / "keys" / "dedup_minhash") for name in ("a", "b", "both")}
    halves = ({id: keys["both"][id] for id in side} for side in (a, b))
    found = {
        "share a band with A": (_sharing_a_band(keys["a"], keys["b"]), _sharing_a_band(*halves)),
        "dropped for one of A": (
            {id for id in b if apart[id]["duplicate_in"]},
            {id for id in b if together[id]["duplicate_of"] in a},
        ),
        "dropped": ({id for id in b if not apart[id]["kept"]}, {id for id in b if not together[id]["kept"]}),
    }
    rows: list[dict[str, object]] = [
        {"documents of B": title, "against A": len(one), "over both": len(other), "differ": len(one ^ other)}
        for title, (one, other) in found.items()
    ]
    print_table(f"dedup_minhash on {len(a):,} and {len(b):,} documents", rows)


def main() -> None:
    checks = {"substring": substring, "against": against}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    with tempfile.TemporaryDirectory() as folder:
        checks[parser.parse_args().check](Path(folder))


if __name__ == "__main__":
    main()
