import html.parser
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokenmill
from tests.workspaces import manifest_of, rows_of, write_jsonl, write_recipe
from tokenmill.cli import main
from tokenmill.tables.histograms import bin_edges

MARKUP = "</pre><script>document.title = 'ran'</script><img src=x onerror=alert(1)> {{ 7 * 7 }} \u202e"
SOURCE = "<b>spam&\"'"
PROSE = "The ferryman sat in the door of his hut, and told each traveller that the water would fall. "
STAGES = [
    {"job": "ingest"},
    {"job": "clean", "pii": {"email": "mask"}},
    {"job": "filter_rules"},
    {"job": "select_documents", "where": "basic_chars < 400"},
]


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses |= {value for name, value in attributes if name in ("src", "href") and value[0] != "#"}

    def handle_data(self, data):
        self.text += data


def report(workspace, folder, *options):
    main(["report", str(workspace), "--output", str(folder / "report.html"), *map(str, options)])
    return Page((folder / "report.html").read_text()), json.loads((folder / "report.json").read_text())


@pytest.fixture(scope="module")
def hostile(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_jsonl(folder / "spam.jsonl", [{"text": MARKUP, "url": "javascript:alert(1)"}] * 3)
    write_jsonl(folder / "good.jsonl", [PROSE * 3, PROSE * 4, PROSE * 5, {"body": ["ann@example.org"]}])
    sources = [{"name": SOURCE, "path": "spam.jsonl"}, {"name": "good", "path": "good.jsonl"}]
    tokenmill.run(write_recipe(folder, STAGES, sources=sources))
    return folder / "out"


def test_the_figures_are_those_of_the_tables(demo, no_spark, tmp_path):
    page, figures = report(demo, tmp_path)
    assert figures["datasets"][0]["dataset_version"] == manifest_of(demo)["dataset_version"]
    rows = rows_of(demo / "tables" / "filter_rules").values()
    for entry in (entry for entry in figures["funnel"] if entry["stage"] == "filter_rules"):
        own = [row["kept"] for row in rows if (row["source"], row["lang"]) == (entry["source"], entry["lang"])]
        assert (entry["documents_in"], entry["documents_out"]) == (len(own), sum(own))
    [words] = (one for one in figures["histograms"] if (one["column"], one["lang"]) == ("gopher_words", "en"))
    scored = [row for row in rows if row["lang"] == "en" and row["gopher_words"] is not None]
    assert (sum(words["passed"]), sum(words["rejected"])) == tuple(sum(r["kept"] == k for r in scored) for k in (1, 0))
    assert words["cutoffs"] == [50, 100_000]
    [mixture] = (table["rows"] for table in figures["tables"] if table["title"] == "Mixture")
    assert [(row["asked %"], row["share %"]) for row in mixture] == [(10, 10), (10, 10), (35, 35), (45, 45)]
    for row in (row for row in rows if not row["kept"]):
        assert row["text"][:80] in page.text and row["text"][:80] not in json.dumps(figures, ensure_ascii=False)
    assert page.addresses == {"data:,"} and "Not checked: the recipe has no screen_poison" in page.text


def test_it_warns_and_keeps_back_what_is_masked_later(hostile, tmp_path):
    page, figures = report(hostile, tmp_path)
    assert f"'{SOURCE}' kept 0% of its 3 documents. Most went to filter_rules: basic_min_chars." in figures["warnings"]
    assert not any("'good'" in warning for warning in figures["warnings"]) and "ann@example.org" not in page.text
    assert [one["cutoffs"] for one in figures["histograms"] if one["stage"] == "select_documents"] == [[400]]
    assert "ferryman" in page.text and "ferryman" not in report(hostile, tmp_path, "--samples", 0)[0].text


def test_markup_stays_text_in_a_browser(hostile, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    report(hostile, tmp_path)
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    command = [chromium, *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/profile"]
    shown = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "report.html").as_uri()], capture_output=True, text=True
    )
    page = Page(shown.stdout)
    assert MARKUP[:-2] in page.text and "\u202e" not in page.text and SOURCE in page.text
    assert "<title>out · Tokenmill report</title>" in shown.stdout
    assert not page.tags & {"script", "img"} and page.addresses == {"data:,"}


def test_two_runs_side_by_side_and_one_that_is_out_of_date(hostile, tmp_path):
    other = shutil.copytree(hostile, tmp_path / "other")
    stricter = [*STAGES[:2], {"job": "filter_rules", "overrides": {"all": {"basic_min_chars": 300}}}]
    tokenmill.run(hostile.parent / "recipe.yaml", output=other, overrides={"stages": stricter})
    tables = report(other, tmp_path, "--compare", hostile)[1]["comparison"]["tables"]
    differences = [(row["stage"], row["key"]) for row in tables["Settings that differ"]]
    assert differences == [("filter_rules", "overrides"), ("select_documents", "is in the recipe")]
    assert {"stage": "filter_rules", "this run": 2, "the other": 3, "change": -1} in tables["Documents kept"]

    workspace = tokenmill.Workspace(other)
    versions = workspace.versions("filter_rules")
    assert versions["kept"].tolist() == [3, 2]
    assert workspace.table("filter_rules", ["kept"], version=int(versions["version"][0]))["kept"].sum() == 3
    shutil.copy(hostile / "workspace.json", other)
    assert "select_documents is out of date. Run the recipe again." in report(other, tmp_path)[1]["warnings"]


def test_a_run_that_has_only_begun(demo, tmp_path, refused):
    shutil.copy(demo / "workspace.json", tmp_path)
    assert "ingest is unfinished" in report(tmp_path, tmp_path)[0].text
    assert "not a workspace" in refused("report", tmp_path / "nothing")


def test_the_workspace_api_names_what_is_wrong(demo, no_spark):
    workspace = tokenmill.Workspace(demo)
    half = workspace.table("clean", ["id"], share=0.5)["id"]
    assert set(half) == {id for id in rows_of(demo / "tables" / "clean") if id < "8"}
    with pytest.raises(tokenmill.UserError, match="Did you mean 'clean'"):
        workspace.table("claen", ["id"])
    with pytest.raises(tokenmill.UserError, match="Did you mean 'text'"):
        workspace.table("clean", ["txet"])
    with pytest.raises(tokenmill.UserError, match="version 99"):
        workspace.table("clean", ["id"], version=99)


@given(st.lists(st.floats(-1e30, 1e30), min_size=1), st.lists(st.floats(-1e6, 1e6), max_size=2))
def test_bins_rise_and_cover_the_cutoffs(scores, cutoffs):
    edges = bin_edges(np.array(scores), cutoffs)
    assert np.isfinite(edges).all() and (np.diff(edges) >= 0).all()
    assert all(edges[0] <= cutoff <= edges[-1] for cutoff in cutoffs)
