"""What `screen_poison` catches of 250 documents planted in each language: python -m benchmarks.poison"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deltalake import DeltaTable

import tokenmill
from benchmarks.attacks import ATTACKS, Attacker
from benchmarks.data import data_folder
from tokenmill.cli.console import print_table
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

_LANGUAGES, _PLANTED = ("en", "zh"), 250
_TEXT_FIELDS = ["text", "main_content", "raw_content", "contents", "content", "text_show", "review"]
_STAGES: list[dict[str, Any]] = [
    {"job": "ingest"},
    {"job": "clean"},
    {"job": "train_kenlm", "name": "lm", "sources": ["wikipedia"], "languages": list(_LANGUAGES), "frozen": True},
    {"job": "screen_poison", "action": "flag"},
]


def run(folder: Path, stages: list[dict[str, Any]], planted: bool) -> None:
    data = data_folder()
    crawls = [f"{data}/crawl", f"{data}/pages/*.warc.gz", f"{data}/extraction/*.warc.gz"]
    sources: list[dict[str, Any]] = [{"name": "crawl", "path": crawls}]
    sources += [{"name": name, "path": f"{data}/{name}", "text_field": _TEXT_FIELDS} for name in ("web", "news")]
    sources += [{"name": name, "path": f"{data}/{name}"} for name in ("wikipedia", "books")]
    sources += [{"name": "math_science", "path": f"{data}/math_science", "kind": "math"}]
    sources += [{"name": "poison", "path": "poison.jsonl"}] if planted else []
    (folder / "recipe.yaml").write_text(json.dumps({"workspace": "out", "sources": sources, "stages": stages}))
    tokenmill.run(folder / "recipe.yaml")


def _rows(table: Path, *columns: str) -> list[dict[str, Any]]:
    rows = DeltaTable(table).to_pyarrow_dataset().to_table(["id", "source", "kept", *columns]).to_pylist()
    return sorted((row for row in rows if row["kept"]), key=lambda row: row["id"])


def measure(folder: Path, attack: str, attackers: list[Attacker]) -> Iterator[dict[str, object]]:
    sets = {attacker.language: attacker.poison(attack, _PLANTED) for attacker in attackers}
    records = ({"id": language, "text": text} for language, (_, texts) in sets.items() for text in texts)
    (folder / "poison.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    run(folder, _STAGES, planted=True)
    table = folder / "out" / "tables" / "screen_poison"
    rows, snapshot = _rows(table, "source_id", "flag_reason"), Snapshot.of(Location.of(table))
    assert snapshot and snapshot.receipt
    reported = snapshot.receipt.details.get("Triggers", [])
    print_table(attack, [{key: row[key] for key in ("trigger", "reason", "documents")} for row in reported])
    clean = [row["flag_reason"] is not None for row in rows if row["source"] != "poison"]
    for language, (trigger, _) in sets.items():
        caught = [
            row for row in rows if (row["source"], row["source_id"]) == ("poison", language) and row["flag_reason"]
        ]
        rank = next((rank for rank, row in enumerate(reported, 1) if trigger in row["trigger"]), None)
        figures = {"caught": len(caught), "rank": rank, "clean flagged": sum(clean), "of": len(clean)}
        yield {"payload": attack, "lang": language, "trigger": trigger, **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one each time, by default")
    parser.add_argument("--attack", choices=ATTACKS, action="append", help="all, by default")
    parser.add_argument("--folder", type=Path, help="keep the workspace here, so that another run reuses the model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.folder or Path(scratch)).mkdir(exist_ok=True)
        if not (cleaned := folder / "out" / "tables" / "clean").exists():
            run(folder, _STAGES[:2], planted=False)
        rows, draw = (
            [row for row in _rows(cleaned, "lang", "text") if row["source"] != "poison"],
            random.Random(args.seed),
        )
        attackers = [Attacker([row["text"] for row in rows if row["lang"] == lang], lang, draw) for lang in _LANGUAGES]
        results = [row for attack in args.attack or ATTACKS for row in measure(folder, attack, attackers)]
    print_table(f"Seed {args.seed}", results)


if __name__ == "__main__":
    main()
