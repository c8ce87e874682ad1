"""The README's commands, as they are written, in a clone that also holds the reader's files."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.conftest import ROOT
from tests.workspaces import read_export, write_jsonl
from tokenmill.cli import main


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(block):
    return [shlex.split(command, comments=True) for line in block.splitlines() for command in line.split("&&")]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for path in ROOT.iterdir():
        if path.name not in ("raw", "out", "recipe.yaml", "dist") and not path.name.startswith("."):
            (tmp_path / path.name).symlink_to(path)
    shutil.copytree(ROOT / "examples" / "demo", tmp_path / "raw")
    write_jsonl(
        tmp_path / "raw" / "web" / "page.jsonl",
        [
            {
                "url": "https://example.org/page",
                "text": "404 Not Found\nThe page you are looking for could not be found.",
            }
        ],
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_default_recipe_and_then_one_of_ones_own(spark, clone, capsys):
    _, default, own = map(commands, blocks("README.md", "sh"))
    for program, *arguments in default + commands(blocks("README.zh.md", "sh")[1]):
        assert program == "tokenmill"
        main(arguments)
    assert re.search(r"filter_junk +dropped: junk_error", capsys.readouterr().out)
    assert (first := read_export(clone / "out")) and (clone / "out" / "report.html").exists()

    main(["init", "raw/"])
    (clone / "recipe.yaml").write_text(*blocks("README.md", "yaml"))
    for program, *arguments in own:
        if program == "tokenmill" and arguments[0] != "submit":
            main(arguments)
    assert read_export(clone / "out") not in ([], first)


def test_the_commands_that_need_a_cluster_or_an_installation_are_understood(clone, no_spark, capsys):
    """`make test-cluster` runs `make dist` and `submit` for real."""
    every = [command for block in blocks("README.md", "sh") for command in commands(block)]
    for command in (command for command in every if command[0] == "make"):
        subprocess.run([*command, "--dry-run"], check=True, capture_output=True)
    (clone / "recipe.yaml").write_text(*blocks("README.md", "yaml"))
    [submit] = [command[1:] for command in every if command[1] == "submit"]
    main([*submit, "--dry-run", "--output", "out"])
    assert capsys.readouterr().out.count("spark-submit --master yarn") == 8
