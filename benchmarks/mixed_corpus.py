"""The benchmark data's texts as one table of documents, and a way to run stages on it."""

import json
import sysconfig
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import write_deltalake

from benchmarks.data import data_folder, texts_in
from tokenmill.cli import main
from udfs.text.language import identify

_SOURCES = ("web", "wikipedia", "books", "math_science", "news")
_LANGUAGES = ("en", "zh")


def write_documents(table: Path) -> None:
    """English and Chinese, each text once. The code is the top level of Python's standard library."""
    rows = {}
    for source in _SOURCES:
        files = (path for path in (data_folder() / source).rglob("*") if path.is_file() and "excerpts" not in path.name)
        for text in texts_in(files):
            if (language := identify(text)[0]) in _LANGUAGES:
                rows[text] = {"source": source, "lang": language, "kind": "prose"}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        rows[path.read_text(encoding="utf-8")] = {"source": "code", "lang": "zxx", "kind": "code"}
    documents = [{"id": str(number), "text": text, **row} for number, (text, row) in enumerate(rows.items())]
    write_deltalake(table, pa.Table.from_pylist(documents), target_file_size=10**7)


def run_on_documents(folder: Path, stages: list[dict[str, Any]], seed: int = 0) -> None:
    """Stages name the table as `input: ./documents`. A folder that has been used before is resumed."""
    if not (folder / "documents").exists():
        write_documents(folder / "documents")
    (folder / "recipe.yaml").write_text(json.dumps({"workspace": "out", "seed": seed, "stages": stages}))
    main(["run", str(folder / "recipe.yaml")])
