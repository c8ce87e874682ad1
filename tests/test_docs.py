import re

from docs.generate import PAGE, page
from tests.conftest import ROOT
from tokenmill.recipe.settings import parse_yaml
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location

PAGES = [*ROOT.glob("README*.md"), ROOT / "examples" / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_settings_page_is_current():
    assert PAGE.read_text() == page(), "run `make docs`"


def test_links_lead_somewhere():
    prose = {path: re.sub(r"```.*?```|`[^`\n]*`", "", path.read_text(), flags=re.DOTALL) for path in PAGES}
    links = [(path, link) for path, text in prose.items() for link in re.findall(r"]\((?!https?:)([^)#]+)", text)]
    assert links and [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []


def test_recipes_in_the_docs_load(tmp_path):
    blocks = [block for path in PAGES for block in re.findall(r"```yaml\n(.*?)```", path.read_text(), re.DOTALL)]
    assert blocks
    for written in (parse_yaml(block, "docs") for block in blocks):
        is_stage_list = isinstance(written, list) and "job" in written[0]
        part = {"stages" if is_stage_list else "sources": written} if isinstance(written, list) else written
        if is_stage_list and written[0]["job"] != "ingest":
            part["stages"] = [{"job": "ingest"}, *written]
        assert build_recipe({"stages": [{"job": "ingest"}]} | part, Location.of(tmp_path), str(tmp_path)).stages
