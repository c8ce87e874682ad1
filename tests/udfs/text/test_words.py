import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.text.characters import as_text
from udfs.text.folding import folded_points
from udfs.text.han import BY_PHRASE, to_simplified
from udfs.text.words import split_chinese, split_spaced


def words(split, text):
    _, starts, ends = split(text)
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Stop," she said.', '" Stop , " she said .'),
        ("Dr. Lee didn't, e.g. in the U.S.", "Dr. Lee did n't , e.g. in the U.S."),
        ("It’s well-known (mostly)...", "It ’s well - known ( mostly ) ..."),
        ("$5.50 or 10-20% at 5pm", "$ 5.50 or 10 - 20 % at 5 pm"),
        ("and/or https://example.org/a-b?c=d.", "and / or https://example.org/a-b?c=d ."),
        ("ended.Then", "ended . Then"),
        (" \n", ""),
    ],
)
def test_english_words_as_the_published_thresholds_count_them(text, expected):
    assert words(split_spaced, text) == expected.split()


def test_chinese_words():
    assert words(split_chinese, "我们明天 开会。\n") == ["我们", "明天", "开会", "。"]


@given(st.one_of(st.text(), st.text("aN't.-1$%(:/… \n😀中")), st.sampled_from([split_spaced, split_chinese]))
def test_words_cover_all_but_white_space_in_order(text, split):
    found = words(split, text)
    assert "".join(found) == "".join(text.split())
    assert all(word.split() == [word] for word in found)


@given(st.text())
def test_folding_equals_its_plain_twin(text):
    each = (unicodedata.normalize("NFKC", character) for character in unicodedata.normalize("NFC", text))
    assert as_text(folded_points(text)) == "".join(each).casefold().translate(to_simplified() | BY_PHRASE)


def test_folding_joins_case_width_and_script():
    assert as_text(folded_points("Ｓtraße １０m² 颱風 反覆看著 e\u0301")) == "strasse 10m2 台风 反复看着 é"
