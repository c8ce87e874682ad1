import json
import random

import tokenmill
from tests.repositories import APACHE, MIT, jsonl_of, tar_of, under, write_files, zip_of
from tests.workspaces import rows_of

HEADER = "".join(
    f"# Copyright and license, clause {number} of a long and widely copied text.\n" for number in range(60)
)


def project(seed, files=8, lines=20):
    draw = random.Random(seed)

    def code():
        return "".join(f"v{draw.randrange(10**6)} = f{draw.randrange(10**6)}(x)\n" for _ in range(lines))

    return {f"m{number}.py": HEADER + code() for number in range(files)} | {
        "README.md": "# A project\n",
        "LICENSE": MIT,
    }


def test_forks_and_stubs_are_dropped_and_a_rerun_follows_the_files(spark, tmp_path):
    original = project(1)
    fork = {name: text for name, text in original.items() if name != "m7.py"} | {"new.py": "x = 1\n"}
    record = {"content": "y = 2\n", "repo_name": "ann/sampled", "path": "y.py"}
    files = under("original", original) | under("other", project(2, lines=3)) | under("another", project(3, lines=3))
    files |= {"original.zip": zip_of(fork), "stub/README.md": "To do. " * 200, "stub/a.py": "pass\n"}
    files |= {"stack.jsonl": jsonl_of(record)} | {f"cut{number}.tar": tar_of(fork)[:600] for number in range(25)}
    write_files(tmp_path / "repos", files)
    write_files(tmp_path / "joined", under("copy", dict(list(original.items())[1:])))
    sources = [
        {"name": name, "path": name, "kind": "code", "join_files": name == "joined"} for name in ("repos", "joined")
    ]
    stages = [{"job": "ingest", "max_error_rate": 1}, {"job": "dedup_repositories"}]
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(json.dumps({"workspace": "out", "sources": sources, "stages": stages}))

    tokenmill.run(recipe)
    rows = rows_of(tmp_path / "out/tables/dedup_repositories", "origin")
    assert {(origin.split("/")[0], row["drop_reason"]) for origin, row in rows.items()} == {
        *((name, None) for name in ("original", "other", "another", "stack.jsonl#1")),
        ("original.zip", "fork"),
        ("copy#1", "fork"),
        ("stub", "near_empty_repository"),
    }
    assert rows["original.zip/m3.py#1"]["duplicate_of"] == rows["original/m3.py#1"]["id"]
    kept = {row["id"]: row for row in rows.values() if row["kept"]}
    assert all(row["duplicate_of"] in kept for row in rows.values() if row["drop_reason"] == "fork")
    assert sum(row["cluster_size"] for row in kept.values()) == len(rows) - 2
    (receipt,) = (tmp_path / "out/tables/ingest/_tokenmill/receipts").glob("*.json")
    assert len(json.loads(receipt.read_text())["details"]["Damaged files"]) == 25

    write_files(tmp_path / "repos", {"other/LICENSE": APACHE})
    recipe.write_text(json.dumps({"workspace": "out", "sources": sources, "stages": stages[:1]}))
    assert tokenmill.run(recipe) == ["ingest"] and tokenmill.run(recipe) == []
    rows = rows_of(tmp_path / "out/tables/ingest", "origin")
    licenses = [json.loads(rows[f"{name}/m0.py#1"]["meta"])["license"] for name in ("other", "another")]
    assert licenses == ["Apache-2.0", "MIT"]
