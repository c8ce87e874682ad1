import json
import random
import shutil
from types import SimpleNamespace

import kenlm
import pytest

import tokenmill
from spark_jobs.lib.scoring.kneser_ney import FALLBACK, discounts_from
from spark_jobs.train_kenlm import build_binary
from tests.ngram_models import estimate, read_arpa
from tests.topics import articles
from tests.workspaces import write_recipe, write_table
from tokenmill.cli import main
from udfs.scoring.kenlm import LanguageModel
from udfs.scoring.pieces import Splitter

ORDER, PRUNE = 4, [0, 0, 1]


def varied_english():
    """Words by Zipf's law, so that every count of counts occurs."""
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 7))) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(draw.choices(words, weights, k=draw.randint(1, 40))) for _ in range(600)]


TEXTS = {
    "en": varied_english() + articles("en", "science", 5),
    "zh": articles("zh", "science", 100),
    "ja": [" ".join(line) for line in ["あいう"] * 5 + ["いうえお"] * 4] + ["あ <s> い </s> <unk>"],
}


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    here = tmp_path_factory.mktemp("kenlm")
    rows = [{"id": f"{lang}{n}", "lang": lang, "text": text} for lang in TEXTS for n, text in enumerate(TEXTS[lang])]
    stage = {"job": "train_kenlm", "input": write_table(here / "in", rows), "order": ORDER, "vocab_size": 2000}
    tokenmill.run(write_recipe(here, [stage | {"languages": [*TEXTS, "fr"]}]))
    return here / "out" / "models" / "train_kenlm"


@pytest.mark.parametrize("language", TEXTS)
def test_the_estimate_is_modified_kneser_ney(folder, language):
    splitter = Splitter(folder / f"{language}.sp.model")
    expected = estimate([pieces for text in TEXTS[language] for pieces in splitter.sentences(text)], ORDER, PRUNE)
    found = read_arpa(folder / f"{language}.arpa")
    assert list(found) == sorted(expected, key=lambda gram: (len(gram), " ".join(gram).encode()))
    assert max(abs(a - b) for gram in found for a, b in zip(found[gram], expected[gram], strict=True)) < 1e-6


@pytest.mark.parametrize("language", TEXTS)
def test_kenlm_loads_it_and_its_probabilities_sum_to_one(folder, language):
    grams, model = read_arpa(folder / f"{language}.arpa"), kenlm.Model(str(folder / f"{language}.arpa"))
    words = [gram[0] for gram in grams if len(gram) == 1]
    for context in random.Random(0).sample([gram for gram in grams if "</s>" not in gram], 5):
        last = (list(model.full_scores(" ".join([*context, word]), bos=False, eos=False))[-1][0] for word in words)
        assert sum(10**score for score in last) == pytest.approx(1, abs=1e-4)


def test_degenerate_text_trains_with_a_warning(folder):
    warnings = json.loads((folder / "receipt.json").read_text())["warnings"]
    assert any("'ja'" in warning and "fall back" in warning for warning in warnings)
    assert not any("'en'" in warning for warning in warnings)
    assert "There is too little text for a model of: fr." in warnings


@pytest.mark.skipif(not shutil.which("build_binary"), reason="KenLM's build_binary is not on PATH")
def test_the_binary_form_scores_alike_and_is_checked(folder, tmp_path, refused):
    text, binary = (LanguageModel(folder / "zh.sp.model", folder / name) for name in ("zh.arpa", "zh.arpa.bin"))
    assert binary(TEXTS["zh"]) == text(TEXTS["zh"])
    shutil.copy(folder / "zh.sp.model", tmp_path)
    stage = {"job": "score", "input": write_table(tmp_path / "in", [{"text": "a"}]), "kenlm": "zh.arpa.bin"}
    recipe, whole = write_recipe(tmp_path, [stage]), (folder / "zh.arpa.bin").read_bytes()
    for content, message in [
        (whole[: len(whole) // 2], "not a KenLM model"),
        ((folder / "en.arpa.bin").read_bytes(), "not trained"),
    ]:
        (tmp_path / "zh.arpa.bin").write_bytes(content)
        assert message in refused("plan", recipe)
    (tmp_path / "zh.arpa.bin").write_bytes(whole)
    main(["plan", str(recipe)])


def test_a_build_binary_that_fails_leaves_the_arpa_file(tmp_path, monkeypatch):
    (tmp_path / "build_binary").write_text('#!/bin/sh\necho half > "$2"; echo no room >&2; exit 1\n')
    (tmp_path / "build_binary").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    warnings = []
    build_binary(tmp_path / "en.arpa", SimpleNamespace(warn=warnings.append))
    assert warnings[0].endswith("no room") and not (tmp_path / "en.arpa.bin").exists()


def test_discounts_that_make_no_sense_fall_back():
    assert discounts_from([100, 50, 25, 10]) == pytest.approx((0.5, 1.25, 2.2))
    assert discounts_from([100, 0, 25, 10]) == discounts_from([10, 1, 50, 1]) == FALLBACK


@pytest.mark.parametrize("prune", [[1], [0, 2, 1], [0, -1]])
def test_pruning_that_would_orphan_ngrams_is_refused(tmp_path, refused, prune):
    assert "never fall" in refused("plan", write_recipe(tmp_path, [{"job": "train_kenlm", "prune": prune}]))
