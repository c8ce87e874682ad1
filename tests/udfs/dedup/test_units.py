import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.suffix_array import words_of
from udfs.dedup.blocks import marked_runs
from udfs.dedup.cutting import without
from udfs.dedup.units import unit_hashes, unit_spans
from udfs.text.characters import as_text
from udfs.text.folding import folded_points, unfolded_offsets

TEXTS = st.lists(st.sampled_from([*"aB17 \n\n.-，“颱台ßﬁé😀\x07", "e\u0301", "\r\n", "\u1112\u1161"])).map("".join)


def pattern(items):
    items = list(items)
    return list(map(items.index, items))


def line_key(line):
    line = as_text(folded_points(regex.sub("[，“]", "\0", line)))
    return " ".join(regex.sub(r"\d", "0", regex.sub("[\0\x07]", "", line)).split())


@given(st.text() | TEXTS)
def test_every_folded_character_has_its_place_in_the_text(text):
    offsets = unfolded_offsets(text)
    assert len(offsets) == len(folded_points(text)) + 1 and offsets[-1] == len(text) and (np.diff(offsets) >= 0).all()


@given(TEXTS, st.sampled_from([("line", "\n"), ("paragraph", r"\n\s*\n")]))
def test_lines_and_paragraphs_match_on_ccnets_key(text, kind):
    unit, separator = kind
    parts = [part.strip() for part in regex.split(separator, text) if line_key(part)]
    assert pattern(np.frombuffer(unit_hashes(text, unit), np.uint64)) == pattern(map(line_key, parts))
    assert [text[start:end] for start, end in zip(*unit_spans(text, unit), strict=True)] == parts


def test_the_key_of_a_line_ignores_case_digits_script_and_only_wide_punctuation():
    assert unit_hashes("  © 2019 ACME，版權所有。", "line") == unit_hashes("© 2024 Acme版权所有", "line")
    assert unit_hashes("Go on.", "line") != unit_hashes("Go on", "line")


@given(TEXTS)
def test_words_know_their_places_and_whether_they_open_a_line(text):
    hashes, words = np.frombuffer(unit_hashes(text, "word"), np.uint32), words_of(text)
    assert pattern(hashes >> 1) == pattern(words)
    assert (hashes & 1).tolist() == [place == 0 for line in text.split("\n") for place in range(len(words_of(line)))]
    spans = zip(*unit_spans(text, "word"), strict=True)
    assert [words_of(text[start:end]) for start, end in spans] == [[word] for word in words]


@given(TEXTS, st.sampled_from(["word", "line"]), st.data())
def test_a_cut_leaves_just_the_other_units(text, unit, data):
    starts, ends = unit_spans(text, unit)
    marks = np.array([data.draw(st.booleans()) for _ in starts], bool)
    rest = without(text, starts, ends, marked_runs(marks, np.array([0, len(marks)]))[0].reshape(-1, 2).tolist())
    left = [text[start:end] for start, end in zip(starts[~marks], ends[~marks], strict=True)]
    assert [rest[start:end] for start, end in zip(*unit_spans(rest, unit), strict=True)] == left


@pytest.mark.parametrize(
    ("text", "cut", "rest"),
    [
        ('He said: "cut this." Then left.', (2, 4), "He said: Then left."),
        ("One.\n\n- cut this!\n  two", (1, 3), "One.\n\n  two"),
        ("Cut this.\r\n\r\nOne.", (0, 2), "One."),
        ("One.\r\nCut this.\r\nTwo.\r\n", (1, 3), "One.\r\nTwo.\r\n"),
        ("One. Cut this.\n", (1, 3), "One."),
        ("河水。删去。柳树。", (2, 4), "河水。柳树。"),
        ("Size 6½ cut this", (2, 5), "Size 6½"),
        ("one删去two", (1, 3), "one two"),
    ],
)
def test_a_cut_takes_its_own_punctuation_and_leaves_the_layout(text, cut, rest):
    assert without(text, *unit_spans(text, "word"), [cut]) == rest
