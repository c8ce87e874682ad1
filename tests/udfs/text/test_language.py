import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.text.language import identify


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
def test_language_and_script(text, language, script):
    assert identify(text) == (language, script)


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
