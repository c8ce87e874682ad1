"""Topics against a news site's sections, a rare subject, and paraphrases: python -m benchmarks.topics FOLDER

Paraphrases need the extra `models`.
"""

import csv
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from sklearn.metrics import normalized_mutual_info_score

import tokenmill
from benchmarks.data import data_folder, texts_in
from tokenmill.cli.console import print_table
from tokenmill.storage.location import Location
from tokenmill.tables.workspace import document_table

Row = dict[str, Any]
_RARE_SHARE = 0.005
_THRESHOLDS = (0.95, 0.9, 0.85, 0.8)


def run(folder: Path, documents: list[Row], stages: list[Row], seed: int = 0) -> dict[str, list[Row]]:
    """The first stage reads the documents. Gives each stage's rows."""
    write_deltalake(folder / "documents", pa.Table.from_pylist(documents), mode="ignore")
    recipe = {"workspace": ".", "seed": seed, "stages": [stages[0] | {"input": "./documents"}, *stages[1:]]}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    tokenmill.run(folder / "recipe.yaml")
    names = [stage.get("name") or stage["job"] for stage in stages]
    return {name: DeltaTable(folder / "tables" / name).to_pyarrow_dataset().to_table().to_pylist() for name in names}


def news() -> list[Row]:
    with (data_folder() / "news" / "zh-thucnews.csv").open(encoding="utf-8-sig", newline="") as file:
        return [
            {"id": f"news-{number}", "section": row["category"], "text": row["content"]}
            for number, row in enumerate(csv.DictReader(file))
        ]


def sections(folder: Path) -> None:
    articles, scores = news(), {}
    stage = {"job": "cluster_topics", "topics": len({article["section"] for article in articles})}
    for seed in range(3):
        rows = run(folder, articles, [stage], seed)["cluster_topics"]
        score = normalized_mutual_info_score([row["section"] for row in rows], [row["topic"] for row in rows])
        scores[f"NMI, seed {seed}"] = round(score, 3)
    print_table("THUCNews", [scores])
    pairs = Counter((row["topic"], row["section"]) for row in rows).most_common(stage["topics"])  # type: ignore[arg-type]
    print_table("Largest overlaps", [{"topic": topic, "section": name, "articles": n} for (topic, name), n in pairs])


def rare_subject(folder: Path) -> None:
    """One section of the news is hidden among other text, on a domain that a block list names."""
    paths = [*(data_folder() / "wikipedia").iterdir(), *(data_folder() / "web").iterdir()]
    others = [
        {"id": f"other-{n}", "url": "http://example.org/", "text": text} for n, text in enumerate(texts_in(paths))
    ]
    articles, draw = news(), random.Random(0)
    section = draw.choice(sorted({article["section"] for article in articles}))
    rare = [article | {"url": "http://rare.example/"} for article in articles if article["section"] == section]
    planted = draw.sample(rare, round(len(others) * _RARE_SHARE))
    stages: list[Row] = [{"job": "cluster_topics"}, {"job": "filter_rules", "url_blocklist": ["rare.example"]}]
    rows = run(folder, others + planted, stages)["cluster_topics"]
    topics = Counter(row["topic"] for row in rows if row["id"].startswith("news"))
    print(f"\n{len(planted)} articles on {section} among {len(others):,} documents fell in: {topics.most_common(3)}")
    receipt = document_table(Location.of(folder), "filter_rules").receipt
    print("\n".join(receipt.warnings if receipt else ()))


def paraphrases(folder: Path) -> None:
    """Each answer is set beside its source alone, in a scope of their own."""
    lines = (data_folder() / "labelled" / "neardup-clough-stevenson.jsonl").read_text("utf-8").splitlines()
    answers = [json.loads(line) for line in lines]
    documents = [
        {"id": f"{answer['id']} {field}", "pair": answer["id"], "reuse": answer["category"], "text": answer[field]}
        for answer in answers
        for field in ("text", "source_text")
    ]
    stages: list[Row] = [
        {"job": "dedup_minhash"},
        *({"job": "dedup_semantic", "name": f"semantic_{round(t * 100)}", "threshold": t} for t in _THRESHOLDS),
    ]
    tables = run(folder, documents, [stage | {"input": "./documents", "scope": "pair"} for stage in stages])
    found = {name: Counter(row["reuse"] for row in rows if not row["kept"]) for name, rows in tables.items()}
    sizes = Counter(answer["category"] for answer in answers)
    rows = [{"reuse": kind, "pairs": n} | {name: of[kind] for name, of in found.items()} for kind, n in sizes.items()]
    print_table("Answers found to be duplicates of their source", rows)


def main() -> None:
    for part in (sections, rare_subject, paraphrases):
        part(Path(sys.argv[1], part.__name__).absolute())


if __name__ == "__main__":
    main()
