"""`tokenmill init` and `run --sample`."""

import json
import shutil

import pytest

from tests.conftest import ROOT
from tests.workspaces import rows_of, write_jsonl, write_recipe
from tokenmill.cli import main
from tokenmill.recipe.file import read_recipe
from tokenmill.runtime.recipes import build_recipe
from tokenmill.runtime.sample_run import parse_share, trial_of
from tokenmill.sources.sampling import sampled_files
from tokenmill.sources.walk import SourceFile
from tokenmill.storage.location import Location

PROSE = "The ferryman sat in the door of his hut, and told each traveller that the water would fall."


def test_init_finds_what_each_source_needs(tmp_path, no_spark, capsys, refused):
    raw = shutil.copytree(ROOT / "examples" / "demo", tmp_path / "raw")
    odd = "no: [a], #1\n  - {job: x}"
    write_jsonl(
        raw / odd / "a.jsonl", [{"url": "https://example.org/" + "a" * 200, "post": {"评论": PROSE, "by": "ann"}}]
    )
    turns = [{"role": "user", "content": "Hello?"}, {"role": "assistant", "content": PROSE}]
    write_jsonl(raw / "talks" / "a.jsonl", [{"messages": turns}])
    (raw / "pictures").mkdir()
    (raw / "pictures" / "a.png").write_bytes(b"\x89PNG")
    (raw / "empty").mkdir()
    main(["init", str(raw), "--output", str(recipe := tmp_path / "recipe.yaml")])

    written = read_recipe(str(recipe))[0]
    assert {source.pop("missing") for source in written["sources"]} == {"keep"}
    assert [stage["frozen"] for stage in written["stages"] if stage["job"] == "train_tokenizer"] == [True]
    assert {source.pop("name"): source for source in written["sources"]} == {
        "books": {"path": "raw/books"},
        "code": {"path": "raw/code", "kind": "code"},
        "news": {"path": "raw/news"},
        odd: {"path": f"raw/{odd}", "text_field": "post.评论"},
        "talks": {"path": "raw/talks", "kind": "chat"},
        "web": {"path": "raw/web", "genre": "web"},
    }
    assert "a.png gave unsupported_format" in recipe.read_text() and "zh 100%" in recipe.read_text()
    main(["plan", str(recipe)])
    assert "train_tokenizer" in capsys.readouterr().out
    assert "exists already" in refused("init", raw, "--output", recipe)
    assert "unsupported_format" in refused("init", raw / "pictures", "--output", tmp_path / "other.yaml")


def test_init_calls_pages_of_many_sites_a_crawl_but_not_books_saved_as_pages(tmp_path, no_spark):
    for name, hosts in (("crawl", range(9)), ("wiki", [0] * 9)):
        write_jsonl(
            tmp_path / "raw" / name / "a.jsonl", [{"url": f"http://{n}.example/", "text": PROSE} for n in hosts]
        )
    start, end = (f"<p>*** {edge} OF THE PROJECT GUTENBERG EBOOK THE FERRY ***</p>" for edge in ("START", "END"))
    (tmp_path / "raw" / "books").mkdir()
    (tmp_path / "raw" / "books" / "a.html").write_text(f"<html><body>{start}{f'<p>{PROSE}</p>' * 9}{end}</body></html>")
    main(["init", str(tmp_path / "raw"), "--output", str(recipe := tmp_path / "recipe.yaml")])
    genres = {source["name"]: source.get("genre") for source in read_recipe(str(recipe))[0]["sources"]}
    assert genres == {"books": None, "crawl": "web", "wiki": None}


def test_a_sample_has_its_share_of_each_source_and_a_workspace_of_its_own(spark, tmp_path):
    write_jsonl(tmp_path / "one" / "all.jsonl", [f"Text {number}" for number in range(4000)])
    for file in range(100):
        write_jsonl(tmp_path / "many" / f"{file:03}.jsonl", [f"Text {file:03} {number}" for number in range(10)])
    recipe = write_recipe(tmp_path, [{"job": "ingest"}], sources=[{"name": n, "path": n} for n in ("one", "many")])
    main(["run", str(recipe), "--sample", "10%"])
    rows = rows_of(tmp_path / "out" / "sample" / "tables" / "ingest").values()
    assert 340 < sum(row["source"] == "one" for row in rows) < 460
    assert len({row["origin"][:3] for row in rows if row["source"] == "many"}) == 10
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["sample"]


def test_a_trial_scales_what_is_asked_for(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["Text"])
    stages = [
        {"job": "ingest"},
        {"job": "select_documents", "top": {"column": "text_bytes", "size": "1GB"}},
        {"job": "mix", "phases": [{"tokens": "9B", "weights": {"a": 1}}], "anneal": {"tokens": "1B"}},
        {"job": "export", "shards": 256},
    ]
    path = write_recipe(tmp_path, stages, sources=[{"name": "a", "path": "a.jsonl"}])
    _, select, mix, export = (stage.settings for stage in trial_of(build_recipe(*read_recipe(str(path))), 0.01).stages)
    assert (select.top.size, mix.tokens, mix.anneal.fraction, export.shards) == (10**7, 10**8, 0.1, None)
    assert json.loads(mix.model_dump_json())["phases"][0]["weights"] == {"a": 1}


def test_a_repository_is_sampled_whole():
    files = [
        SourceFile("code", f"{r}/{n}", Location("/"), 10, 0, group=str(r)) for r in range(10, 60) for n in range(3)
    ]
    chosen = sampled_files(files, 0.2, seed=0)
    assert (len(chosen), len({file.group for file in chosen})) == (30, 10)
    assert chosen != sampled_files(files, 0.2, seed=1)


@pytest.mark.parametrize("written", ["1%", " 1 % ", "1％", "0.01", ".01", "1.0%"])
def test_ways_to_write_a_share(written):
    assert parse_share(written) == 0.01


@pytest.mark.parametrize("written", ["1", "0%", "100%", "0,5%", "-1%", "some", ""])
def test_an_unclear_share_is_refused(written, refused):
    assert "such as 1% or 0.01" in refused("plan", ROOT / "examples" / "demo.yaml", f"--sample={written}")
