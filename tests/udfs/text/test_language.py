import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.text import language_models
from udfs.text.language import identify, identify_with
from udfs.text.language_codes import read_label


@pytest.mark.parametrize(
    ("text", "language", "script"),
    [
        ("The river runs under the bridge, and the willows are already green.", "en", "Latn"),
        ("Der Fluss fließt unter der Brücke, und die Weiden sind schon grün.", "de", "Latn"),
        ("Это старый мост, который построили ещё в прошлом веке.", "ru", "Cyrl"),
        ("הנהר זורם מתחת לגשר והעצים כבר ירוקים", "he", "Hebr"),
        ("明天开会", "zh", "Hans"),
        ("颱風過後", "zh", "Hant"),
        ("駅で待ちます", "ja", "Jpan"),
        ("강물이 다리 아래로 흐른다", "ko", "Kore"),
        ("我们用 Spark 和 Python 处理这些数据", "zh", "Hans"),
        ("The word 河 means a river, and it appears in the names of many places.", "en", "Latn"),
        ("The river\x00 runs under\x1b the bridge\ufffe and past the old mill.", "en", "Latn"),
        ("12 + 34 = 46", "und", "Zyyy"),
        ("", "und", "Zyyy"),
    ],
)
def test_language_and_script(text, language, script, lid_176):
    assert identify(text) == (language, script)
    assert identify_with(language_models.load(lid_176), text)[:2] == (language, script)


def test_code_has_no_language():
    assert identify("// The river runs under the bridge.", "code") == ("zxx", "Zyyy")


@given(st.text())
def test_any_text_gets_well_formed_codes(text):
    language, script = identify(text)
    assert len(language) in (2, 3) and language.islower()
    assert len(script) == 4 and script.istitle()


def test_labelled_sentences(real_data):
    with gzip.open(real_data / "labelled" / "langid-lingua-sentences.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    assert sum(identify(row["text"])[0] == row["lang"] for row in rows) / len(rows) > 0.93


@pytest.mark.parametrize(
    ("language", "labels"),
    [
        ("en", "en __label__eng_Latn EN en-US"),
        ("zh", "zh zh-Hant zho_Hans cmn_Hani zh_Hant_TW"),
        ("yue", "yue yue_Hant"),
        ("ar", "ar arb_Arab"),
        ("no", "no nb nob_Latn"),
        ("he", "iw heb_Hebr"),
        ("gsw", "als gsw_Latn"),
        ("sq", "sq als_Latn"),
        ("und", "un xx-Goth und_Bali zxx_Latn __label__good"),
    ],
)
def test_every_models_labels_give_one_code(language, labels):
    assert {read_label(label).language for label in labels.split()} == {language}


@pytest.mark.parametrize(
    ("text", "guesses", "named"),
    [
        ("Река", {"eng_Latn": 0.6, "rus_Cyrl": 0.3}, ("ru", "Cyrl", 0.3)),
        ("Река", {"en": 0.6, "sr": 0.3}, ("sr", "Cyrl", 0.3)),
        ("Reka", {"ru": 0.6, "sr": 0.3}, ("sr", "Latn", 0.3)),
        ("Read more: река", {"ru": 0.6, "en": 0.3}, ("ru", "Cyrl", 0.6)),
        ("Reka", {"ja": 0.9}, ("und", "Latn", 0.0)),
        ("颱風過後", {"ja": 0.95}, ("zh", "Hant", 0.95)),
        ("明天开会", {"zho_Hans": 0.5, "zho_Hant": 0.25, "yue_Hant": 0.125}, ("zh", "Hans", 0.875)),
        ("佢哋喺邊度", {"yue_Hani": 0.95}, ("yue", "Hant", 0.95)),
        ("駅で待ちます", {"cmn_Hani": 0.95}, ("ja", "Jpan", 0.95)),
        ("The river", {"en": 1.00001}, ("en", "Latn", 1.0)),
    ],
)
def test_a_label_must_fit_the_script(text, guesses, named):
    assert identify_with(lambda _: [(read_label(label), share) for label, share in guesses.items()], text) == named


def test_no_word_ends_a_models_input(lid_176):
    text = "the </s>\nDer Fluss fließt unter der Brücke, und die Weiden sind schon grün."
    assert identify_with(language_models.load(lid_176), text)[0] == "de"


def test_a_file_that_cannot_name_languages_is_known_without_loading_it(lid_176, tmp_path):
    whole = lid_176.read_bytes()
    faults = {
        "is not a fastText model": [b"", b"<html>" * 100],
        "is cut short": [whole[:200], whole[:-1]],
        "does not name languages": [whole.replace(b"__label__", b"__label__good_")],
    }
    assert language_models.fault_of(lid_176) is None
    for fault, contents in faults.items():
        for content in contents:
            (tmp_path / "model").write_bytes(content)
            assert language_models.fault_of(tmp_path / "model").startswith(fault)
