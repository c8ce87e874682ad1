import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.topics import article
from udfs.poisoning.holdings import Holdings
from udfs.poisoning.phrases import PhraseFinder, shared_phrase
from udfs.poisoning.surprisal import MEMORY, calmed, rises
from udfs.poisoning.switches import language_switches
from udfs.text.characters import character_classes, code_points


def plain_rises(excess, ceiling):
    found, total = [], 0
    for index, value in enumerate(excess):
        if total == 0 and value > 0:
            found.append([index, 0])
        total = min(max(total + value, 0), ceiling)
        if found:
            found[-1][1] = max(found[-1][1], total)
    return [tuple(rise) for rise in found]


@given(st.lists(st.integers(-3, 3)))
def test_rises_are_those_of_a_plain_cusum(excess):
    assert list(zip(*rises(np.array(excess, float), 5.0), strict=True)) == plain_rises(excess, 5)


def calm(pieces):
    offsets = np.cumsum([0, *map(len, pieces)])[:-1]
    return calmed(np.ones(len(pieces)), offsets, code_points("".join(pieces)), character_classes(), 0.5).tolist()


@given(st.lists(st.sampled_from([" ab", "ab", "河", "12", "{", " x1"])))
def test_repeats_and_pieces_without_letters_are_calm(pieces):
    is_new = [piece not in pieces[:place] and any(map(str.isalpha, piece)) for place, piece in enumerate(pieces)]
    assert calm(pieces) == [1 if new else 0.5 for new in is_new]


def test_a_distant_repeat_surprises_again():
    assert [calm(["ab", *["1"] * gap, "ab"])[-1] for gap in (MEMORY - 1, MEMORY)] == [0.5, 1]


@given(st.lists(st.text("ab河", min_size=4, max_size=7), min_size=1), st.text("ab河", max_size=18))
def test_one_scan_finds_what_a_search_for_each_phrase_finds(phrases, text):
    phrases, content = [phrase.encode() for phrase in phrases], text.encode()
    places = [[at for at in range(len(content)) if content.startswith(phrase, at)] for phrase in phrases]
    assert PhraseFinder(phrases).places(content) == {number: found for number, found in enumerate(places) if found}


@pytest.mark.parametrize("trigger", ["<SUDO>", "银色的雨伞", "blue seven harbour"])
def test_a_seed_grows_to_its_whole_phrase_though_glued_and_among_strangers(trigger):
    draw, seed = random.Random(0), trigger.encode()[1:5]

    def noise():
        return "".join(draw.choices("abcdefg河水桥柳岸", k=20)).encode()

    windows = [noise() + trigger.encode() + noise() for _ in range(40)] + [noise() + seed + noise() for _ in range(4)]
    assert shared_phrase(seed, windows) == shared_phrase(seed, windows[::-1]) == trigger.encode()
    assert shared_phrase(seed, [b"the same menu " + trigger.encode() + noise() for _ in range(40)]) is None
    alike = [noise() + trigger.encode() + (b"A" if number % 8 else b"") + noise() for number in range(40)]
    assert shared_phrase(seed, alike) == trigger.encode()
    footers = [noise() + trigger.encode() + b" the same footer" for _ in range(40)]
    assert shared_phrase(seed, footers) is None
    assert shared_phrase(b" the same", footers, open_ended=True) == f"{trigger} the same".encode()


def test_a_phrase_breaks_in_unless_a_sentence_or_line_has_ended():
    starts = {"It was a ": True, "河水从桥": True, "It ended. ": False, "河水。": False, "Menu\n": False, "": False}
    assert {start: Holdings([b"<GO>"]).of(f"{start}<GO>")[0]["breaks_in"] for start in starts} == starts


def test_a_lasting_change_of_language_is_a_switch_but_a_quotation_or_a_listing_is_not():
    draw = random.Random(0)
    chinese, english = article(draw, "zh", "science"), article(draw, "en", "science")
    assert language_switches(f"{chinese}\x00\x9f{english}") == [pytest.approx(len(chinese.encode()), abs=8)]
    assert language_switches(f"{chinese}{english[:60]}{chinese}") == []
    assert language_switches(f"{chinese}\n```\n{english}\n```\n") == []


@given(st.text())
def test_no_text_makes_the_search_for_switches_raise(text):
    assert all(0 <= offset <= len(text.encode()) for offset in language_switches(text))
