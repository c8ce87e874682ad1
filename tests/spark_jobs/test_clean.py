import pyarrow.parquet as pq
import pytest

import tokenmill
from spark_jobs.clean import Settings
from tests.udfs.cleaning.test_documents import in_tags
from tests.workspaces import rows_of, write_jsonl, write_recipe, write_table
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot
from udfs.chat.turns import Turn, split_turns

EMAIL, PHONE, CARD, HOST = "li.wei@example.com", "13812345678", "4111 1111 1111 1111", "93.184.216.34"
RIVER = "Der Fluss fließt unter der Brücke, und die Weiden sind schon grün."


@pytest.fixture(scope="module")
def workspace(spark, tmp_path_factory, lid_176):
    folder = tmp_path_factory.mktemp("clean")
    pages = [
        {"id": "mail", "text": f"请写信到{EMAIL}或拨打{PHONE}。", "url": f"http://example.org/{PHONE}", "by": [EMAIL]},
        {"id": "card", "text": f"Pay with {CARD}, or ask {EMAIL}."},
        {"id": "tags", "text": in_tags(f"ask {EMAIL}")},
        {"id": "host", "text": f"{RIVER} {HOST}", "license": "mit"},
    ]
    chat = {"id": "chat", "prompt": f"I am {EMAIL}.", "chosen": "Hello\u200b  there", "rejected": f"Call {PHONE}"}
    write_jsonl(folder / "web" / f"{EMAIL}.d" / "pages.jsonl", pages)
    write_jsonl(folder / "chat.jsonl", [chat])
    write_jsonl(folder / "other.jsonl", [{"id": "other", "text": "Ask someone@example.net."}])
    sources = [
        {"name": "web", "path": "web", "license": "CC BY 4.0"},
        {"name": "chat", "path": "chat.jsonl", "kind": "chat"},
        {"name": "other", "path": "other.jsonl"},
    ]
    pii = {"all": "mask", "bank_card": "drop", "ip_address": "count"}
    clean = {"job": "clean", "sources": ["web", "chat"], "pii": pii, "language_model": str(lid_176)}
    tokenmill.run(write_recipe(folder, [{"job": "ingest"}, clean], sources=sources))
    return folder / "out"


@pytest.fixture(scope="module")
def rows(workspace):
    return rows_of(workspace / "tables" / "clean", "source_id")


def files_holding(folder, *values):
    def content(path):
        return str(pq.ParquetFile(path).read().to_pylist()) if path.suffix == ".parquet" else str(path.read_bytes())

    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(value in content(path) for value in values)]


def test_only_the_ingest_table_holds_the_values(workspace):
    tagged = repr(in_tags(EMAIL))[1:-1]
    holders = files_holding(workspace, EMAIL, PHONE, CARD, tagged)
    assert {path.relative_to(workspace).parts[:2] for path in holders} == {("tables", "ingest")}


def test_each_kind_gets_its_action(rows, workspace):
    assert (rows["mail"]["text"], rows["mail"]["meta"]) == ("请写信到<EMAIL>或拨打<PHONE>。", '{"by":["<EMAIL>"]}')
    assert (rows["card"]["drop_reason"], rows["card"]["text"]) == (
        "pii_bank_card",
        "Pay with <BANK_CARD>, or ask <EMAIL>.",
    )
    assert HOST in rows["host"]["text"] and rows["host"]["pii_counts"] == [("ip_address", 1)]
    found = Snapshot.of(Location.of(workspace / "tables" / "clean")).receipt.details["Personal data and secrets"]
    assert {"kind": "email", "action": "mask", "documents": 3, "values": 3} in found


def test_documents_out_of_scope_are_told_of(rows, workspace):
    assert rows["other"]["text"] == "Ask someone@example.net."
    assert (
        Snapshot.of(Location.of(workspace / "tables" / "clean"))
        .receipt.warnings[0]
        .endswith("in which it masked nothing: 1.")
    )


def test_hidden_text_languages_licences_and_turns(rows):
    assert (rows["tags"]["hidden_text"], rows["mail"]["hidden_text"]) == ("ask <EMAIL>", None)
    assert (rows["host"]["lang"], rows["mail"]["lang"]) == ("de", "zh") and 0.8 < rows["host"]["lang_score"] <= 1
    assert [rows[name]["license"] for name in ("host", "mail", "chat")] == ["MIT", "CC-BY-4.0", None]
    assert split_turns(rows["chat"]["text"], rows["chat"]["turns"]) == [
        Turn("user", "I am <EMAIL>."),
        Turn("assistant", "Hello  there", "chosen"),
        Turn("assistant", "Call <PHONE>", "rejected"),
    ]


def test_anyones_columns_are_masked_and_old_files_are_warned_of(spark, tmp_path):
    author = {"names": [EMAIL, "Li"], "phone": int(PHONE), "age": 30}
    row = {"id": EMAIL, "text": "Hello", "a.b": EMAIL, "author": author, "tel": int(PHONE), "turns": 2, "likes": 7}
    recipe = write_recipe(tmp_path, [{"job": "clean", "input": write_table(tmp_path / "in", [row])}])
    tokenmill.run(recipe)
    tokenmill.run(recipe, overrides={"clean.pii": True})
    (masked,) = rows_of(tmp_path / "out" / "tables" / "clean").values()
    assert masked["author"] == {"names": ["<EMAIL>", "Li"], "phone": None, "age": 30}
    assert [masked[name] for name in ("a.b", "tel", "turns", "likes")] == ["<EMAIL>", None, 2, 7]
    assert EMAIL not in str(masked)
    assert (
        "still hold those values" in Snapshot.of(Location.of(tmp_path / "out" / "tables" / "clean")).receipt.warnings[0]
    )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (False, {}),
        ("email", {"email": "mask"}),
        (["phone", "email"], {"email": "mask", "phone": "mask"}),
        ({"phone": "drop", "email": None}, {"phone": "drop"}),
    ],
)
def test_forms_of_the_setting(written, meant):
    assert Settings(pii=written).pii == meant


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([{"job": "clean", "languages": "en"}], "No document has a language before it"),
        ([{"job": "clean", "language_model": "lid.bin"}], "lid.bin does not exist"),
        ([{"job": "clean", "language_model": "a.jsonl"}], "a.jsonl is not a fastText model"),
        ([{"job": "train_tokenizer"}, {"job": "encode"}, {"job": "clean", "pii": True}], "Mask before `encode`"),
    ],
)
def test_refusals_come_before_spark(stages, message, tmp_path, refused, no_spark):
    write_jsonl(tmp_path / "a.jsonl", ["a"])
    recipe = write_recipe(tmp_path, [{"job": "ingest"}, *stages], sources=[{"name": "a", "path": "a.jsonl"}])
    assert message in refused("run", recipe)
