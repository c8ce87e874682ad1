"""Each recipe under conf/recipes, copied beside a small crawl and run. tests/test_readme.py runs the default one."""

import csv
import html
import json
import random
import shutil

import pytest
from tokenizers import Tokenizer

from tests.conftest import ROOT
from tests.topics import article, articles
from tests.udfs.readers.test_warc import record
from tests.workspaces import manifest_of, read_export, rows_of, write_jsonl
from tokenmill.cli import main
from udfs.scoring.fasttext import train

# The languages that each keeps, and a stage of its own with what that must drop.
EXPECTED = {
    "c4": ({"en"}, "filter_rules", "c4_max_lorem_ipsum_lines"),
    "ccnet": ({"en", "zh"}, "select_documents", "select_where"),
    "dclm": ({"en"}, "select_documents", "select_top"),
    "fineweb": ({"en"}, "dedup_minhash", "near_duplicate"),
    "fineweb2-zh": ({"zh"}, "chinese", "select_where"),
}


def write_crawl(path):
    demo = ROOT / "examples" / "demo"
    # The last line is cut off, for the demo to drop.
    texts = [json.loads(line)["text"] for line in (demo / "web" / "pages.jsonl").read_text().split("\n")[:12]]
    with (demo / "news" / "articles.csv").open(encoding="utf-8-sig") as file:
        texts += [row["content"] for row in csv.DictReader(file)]
    texts += (demo / "books" / "the-ferry.txt").read_text().split("\n\n")
    texts += [article(random.Random(seed), "zh", "science", 25) for seed in range(9)]
    path.parent.mkdir()
    with path.open("wb") as warc:
        for number, text in enumerate(texts):
            page = "<article>" + "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines()) + "</article>"
            reply = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<html><body>{page}</body></html>"
            warc.write(record(reply.encode(), url=f"http://example.org/{number}"))


def test_none_is_left_out():
    assert {path.stem for path in (ROOT / "conf" / "recipes").iterdir()} == {*EXPECTED, "default"}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_copy_beside_its_data_is_planned_and_gives_shards(spark, tmp_path, capsys, name):
    recipe, out = shutil.copy(ROOT / "conf" / "recipes" / f"{name}.yaml", tmp_path), tmp_path / "out"
    write_crawl(tmp_path / "crawl" / "pages.warc")
    write_jsonl(tmp_path / "wikipedia" / "pages.jsonl", articles("en", "science", 30) + articles("zh", "science", 30))
    changes = []
    if name == "dclm":
        # The published classifier is 2 GB.
        (tmp_path / "examples.txt").write_text("__label__hq why\n__label__cc buy\n")
        train(tmp_path / "examples.txt", tmp_path / "stand-in.bin", dim=2)
        changes = ["--set", "score.fasttext=stand-in.bin"]
    main(["plan", str(recipe), *changes])
    assert "export" in capsys.readouterr().out
    main(["run", str(recipe), *changes])

    languages, stage, reason = EXPECTED[name]
    assert reason in {row["drop_reason"] for row in rows_of(out / "tables" / stage).values()}
    documents = rows_of(out / "tables" / "encode").values()
    assert {row["lang"] for row in documents} == languages
    tokenizer = Tokenizer.from_file(str(out / "exports" / "export" / manifest_of(out)["tokenizer"]["path"]))
    assert set(map(tokenizer.decode, read_export(out))) == {row["text"] for row in documents}
