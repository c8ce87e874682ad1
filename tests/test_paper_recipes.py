import shutil

import pytest

from tests.conftest import ROOT
from tests.workspaces import write_jsonl
from tokenmill.cli import main
from udfs.scoring.fasttext import train


@pytest.mark.parametrize("name", ["c4", "ccnet", "fineweb", "fineweb2-zh", "dclm"])
def test_a_copy_beside_its_data_passes_every_check(tmp_path, no_spark, capsys, name):
    recipe = shutil.copy(ROOT / "conf" / "recipes" / f"{name}.yaml", tmp_path)
    for folder in ("crawl", "wikipedia"):
        write_jsonl(tmp_path / folder / "pages.jsonl", ["A page."])
    changes = []
    if name == "dclm":
        (tmp_path / "examples.txt").write_text("__label__hq why\n__label__cc buy\n")
        train(tmp_path / "examples.txt", tmp_path / "stand-in.bin", dim=2)
        changes = ["--set", "score.fasttext=stand-in.bin"]
    main(["plan", str(recipe), *changes])
    assert "export" in capsys.readouterr().out
