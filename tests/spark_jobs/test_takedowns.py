"""A takedown before and after deduplication and synthesis. All text is random words."""

import json
import random
import shutil
from types import SimpleNamespace

import pytest
from deltalake import DeltaTable

import tokenmill
from tests.endpoints import serving
from tests.plans import recording_plans, shuffled_columns
from tests.workspaces import files_by_shard, manifest_of, random_words, rows_of, write_jsonl, write_recipe
from tokenmill.cli import main

TAKEDOWN = {"job": "filter_licenses", "name": "takedown", "takedown": "list.txt"}
CUT = "def cut(text):\n    return {'text': text[:300]} if '@' in text else None\n"
EXPORT = {"job": "export", "format": "jsonl"}


def text(seed, words=120):
    return " ".join(random_words(random.Random(seed), words))


def write_pages(path, **texts):
    write_jsonl(path, [{"id": name, "url": f"http://{name}.example/", "text": text} for name, text in texts.items()])


def write_list(folder, *names):
    (folder / "list.txt").write_text("".join(f"{name}.example\n" for name in names))


def receipt_of(folder):
    table = folder / "out" / "tables" / "takedown"
    name = DeltaTable(table).metadata().configuration["tokenmill.complete"]
    return SimpleNamespace(**json.loads((table / "_tokenmill" / "receipts" / f"{name}.json").read_text()))


def named_rows(folder, stage):
    """A synthetic document is named after its seed: `a>first` is what the stage `first` made from `a`."""
    rows = rows_of(folder / "out" / "tables" / stage)
    known = {id: row for table in (folder / "out" / "tables").iterdir() for id, row in rows_of(table).items()}

    def name(row):
        return row["source_id"] or f"{name(known[row['seed_id']])}>{row['source']}"

    return {name(row): row | {"listed": (of := row.get("takedown_of")) and name(known[of])} for row in rows.values()}


def dropped(folder):
    rows = named_rows(folder, "takedown").items()
    return {name: (row["drop_reason"], row["listed"]) for name, row in rows if not row["kept"]}


def places(receipt, title):
    return {next(iter(row.values())): row for row in receipt.details.get(title, ())}


@pytest.fixture(scope="module")
def late(spark, tmp_path_factory):
    """An export and two models are made. Then the stage is added, just before the export."""
    folder = tmp_path_factory.mktemp("late")
    write_pages(folder / "a.jsonl", listed=text(1), stub="Not found", innocent=text(2), shown=text(3))
    write_pages(folder / "b.jsonl", mirror=text(1), namesake="Not found")
    # It is too unlike the listed text for the stage's own comparison, so only the dedup stages tie them.
    write_pages(folder / "c.jsonl", edition=f"{text(1)} {text(4, 100)}", flagged=f"{text(3)} {text(5, 100)}")
    write_pages(folder / "d.jsonl", other=text(6))
    write_list(folder, "listed", "stub", "flagged")
    sources = [{"name": name, "path": f"{name}.jsonl"} for name in "cbad"]
    with serving(lambda seen: text(seen.prompt)) as server:
        writer = {"job": "synthesize", "endpoint": server.url, "model": "m"}
        loose = {"job": "dedup_minhash", "threshold": 0.3, "bands": 56, "rows_per_band": 2, "engine": "numba"}
        stages = [
            {"job": "ingest"},
            {"job": "train_dsir", "name": "early", "target": ["a"]},
            {"job": "train_tokenizer", "name": "clear", "sources": ["d"], "vocab_size": 300},
            writer | {"name": "first", "sources": ["a", "b"]},
            writer | {"name": "second", "sources": ["first"]},
            {"job": "dedup_exact", "prefer": "source"},
            loose | {"prefer": "source", "action": "flag", "max_rounds": 2},
        ]
        tokenmill.run(write_recipe(folder, [*stages, EXPORT], sources=sources))
        old = manifest_of(folder / "out")["dataset_version"]
        with recording_plans(spark, plans := []):
            tokenmill.run(write_recipe(folder, [*stages, TAKEDOWN, EXPORT], sources=sources))
    return SimpleNamespace(folder=folder, old=old, plans=plans)


def test_the_survivor_of_a_listed_document_goes_through_two_dedup_stages_and_a_flag(late):
    found = {name: why for name, why in dropped(late.folder).items() if ">" not in name}
    assert found == {
        "mirror": ("takedown_copy", "listed"),
        "edition": ("takedown_near_copy", "listed"),
        "flagged": ("takedown", None),
        "shown": ("takedown_near_copy", "flagged"),
    }
    assert "1 documents stay that have the text" in " ".join(receipt_of(late.folder).warnings)
    assert not shuffled_columns(late.plans) & {"text", "meta"}


def test_what_a_model_made_from_it_or_from_a_copy_goes_for_two_generations(late):
    synthetic = {name: row for name, row in named_rows(late.folder, "takedown").items() if ">" in name}
    seeds = {name.partition(">")[0] for name, row in synthetic.items() if row["kept"]}
    assert "innocent" in seeds and seeds <= {"innocent", "namesake"}
    assert dropped(late.folder)["shown>first>second"] == ("takedown_synthetic", "flagged")


def test_the_report_names_the_exports_models_keys_and_answers_that_hold_the_text(late):
    receipt, version = receipt_of(late.folder), f"exports/export/{late.old}"
    assert places(receipt, "Exports that hold takedowns")[version]["documents"] == len(dropped(late.folder))
    assert [(row["model"], row["documents"]) for row in receipt.details["Models trained on takedowns"]] == [
        ("models/early", 6)
    ]
    assert version in " ".join(receipt.warnings) and "models/early" in " ".join(receipt.warnings)
    assert places(receipt, "Other places that hold takedowns").keys() >= {
        *("tables/ingest", "tables/first", "tables/first/_tokenmill/answers"),
        *("keys/dedup_exact", "keys/dedup_minhash", "keys/takedown.first/ingest"),
    }


def test_after_gc_and_without_raw_files_the_same_documents_go(late, tmp_path):
    out = shutil.copytree(late.folder / "out", tmp_path / "old")
    shutil.rmtree(out / "tables" / "takedown")
    shutil.copy(late.folder / "list.txt", tmp_path)
    main(["gc", str(out), "--yes"])
    tokenmill.run(write_recipe(tmp_path, [TAKEDOWN | {"input": str(out / "tables" / "dedup_minhash")}]))
    now, before = (rows_of(folder / "out" / "tables" / "takedown") for folder in (tmp_path, late.folder))
    assert now == before and sum(not row["kept"] for row in now.values()) > 4
    assert "`gc` removed the text of 4 of the 4 shards" in receipt_of(tmp_path).warnings[0]


@pytest.fixture(scope="module")
def early(spark, tmp_path_factory):
    """The stage precedes deduplication. Its list is empty at first, and then gains lines."""
    folder = tmp_path_factory.mktemp("early")
    notice = "This page has moved to another address."
    write_pages(folder / "a.jsonl", listed=text(1), edited=f"{text(2)} li@example.com", moved=notice, alone=text(3))
    write_pages(folder / "b.jsonl", mirror=text(1).upper(), near=f"{text(1)} {text(4, 10)}")
    write_pages(folder / "c.jsonl", **{f"moved{n}": notice for n in range(21)}, far=f"{text(1, 60)} {text(5, 60)}")
    write_pages(folder / "d.jsonl", unedited=f"{text(2)} li@example.com", other=text(6))
    write_list(folder)
    sources = [{"name": name, "path": f"{name}.jsonl"} for name in "abcd"]
    with serving(lambda seen: text(seen.prompt)) as server:
        stages = [
            {"job": "ingest"},
            {"job": "apply_function", "function": "cut.py:cut", "sources": ["a"]},
            TAKEDOWN,
            {"job": "dedup_exact", "prefer": "source"},
            {"job": "train_dsir", "name": "kept", "target": ["a"], "frozen": True},
            {"job": "synthesize", "endpoint": server.url, "model": "m", "sources": ["a"]},
            EXPORT,
        ]
        (folder / "cut.py").write_text(CUT)
        recipe = write_recipe(folder, stages, sources=sources)
        tokenmill.run(recipe)
        files = files_by_shard(folder / "out" / "tables" / "takedown")
        before = named_rows(folder, "synthesize")
        write_list(folder, "listed", "edited", "moved")
        tokenmill.run(recipe)
    return SimpleNamespace(folder=folder, files=files, before=before)


def test_no_copy_takes_the_place_of_a_listed_survivor(early):
    assert dropped(early.folder) == {
        **dict.fromkeys(("listed", "edited", "moved"), ("takedown", None)),
        "mirror": ("takedown_copy", "listed"),
        "near": ("takedown_near_copy", "listed"),
        "unedited": ("takedown_copy", "edited"),
    }
    assert "21 documents stay that have the text" in " ".join(receipt_of(early.folder).warnings)


def test_a_new_line_rewrites_only_the_shards_that_lose_a_document(early):
    now = files_by_shard(early.folder / "out" / "tables" / "takedown")
    assert [shard for shard in sorted(now) if now[shard] == early.files[shard]] == [2]


def test_later_tables_and_keys_lose_it_though_a_whole_shard_goes(early):
    out, gone = early.folder / "out", dropped(early.folder)
    ids = {row["id"] for name, row in named_rows(early.folder, "ingest").items() if name in gone}
    for table in ("keys/dedup_exact", "tables/dedup_exact", "tables/synthesize"):
        rows = rows_of(out / table).values()
        assert not ids & {row.get(column) for row in rows for column in ("id", "duplicate_of", "seed_id")}
        assert {row["shard"] for row in rows} == {0, 2, 3}


def test_a_later_stage_forgets_the_answers_made_from_it(early):
    files = (early.folder / "out" / "tables" / "synthesize" / "_tokenmill" / "answers").glob("*.jsonl")
    stored = "".join(file.read_text() for file in files)
    assert [name for name, row in early.before.items() if row["text"] in stored] == ["alone>synthesize"]


def test_the_report_counts_an_old_export_s_synthetic_documents_and_names_a_frozen_model(early):
    receipt, gone = receipt_of(early.folder), dropped(early.folder)
    exported = [name for name in early.before if name.partition(">")[0] in gone]
    assert "listed>synthesize" in exported
    assert sum(row["documents"] for row in receipt.details["Shards that hold takedowns"]) == len(exported)
    assert "frozen" in places(receipt, "Models trained on takedowns")["models/kept"]["what to do"]


def test_a_workspace_that_deduplicates_against_another_follows_its_takedowns(early, tmp_path):
    write_pages(tmp_path / "new.jsonl", repost=text(1), fresh=text(7))
    write_list(tmp_path, "listed")
    stages = [{"job": "ingest"}, TAKEDOWN, {"job": "dedup_exact", "against": str(early.folder / "out")}]
    stages.append({"job": "dedup_minhash", "threshold": 0.5, "engine": "numba"})
    tokenmill.run(write_recipe(tmp_path, stages, sources=[{"name": "new", "path": "new.jsonl"}]))
    rows = rows_of(tmp_path / "out" / "tables" / "takedown", "source_id")
    assert {name: row["drop_reason"] for name, row in rows.items()} == {"repost": "takedown_copy", "fresh": None}
    assert rows["repost"]["takedown_of"] == named_rows(early.folder, "ingest")["listed"]["id"]
    assert "Put this stage after 'dedup_minhash'" in " ".join(receipt_of(tmp_path).warnings)
