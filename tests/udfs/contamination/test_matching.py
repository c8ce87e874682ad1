import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workspaces import random_words
from udfs.contamination.index import ONLY_TEMPLATE, SOUGHT, TOO_SHORT, build_index
from udfs.contamination.matching import find_items, without_items

FERRY = "The ferry's captain sells 1,200 well-worn tickets a day at $2.50 each. How much does she earn in a week?"
RIVER = "台风过后，河水从桥下流过，岸边的柳树在几月发芽？"
INSTRUCTION = "Read the following question with great care and then choose the single best answer below."


def words(seed, count):
    return " ".join(random_words(random.Random(seed), count))


def overlaps(text, items, threshold=0.8):
    index, _ = build_index(items, 13, 10)
    return {match.item: match.overlap for match in find_items(text, index, 13, threshold)}


@pytest.mark.parametrize(
    "shown",
    [
        FERRY.upper(),
        textwrap.fill(FERRY, 6),
        "".join(character for character in FERRY if character.isalnum() or character == " "),
        FERRY.replace("captain", "cap-\ntain").replace("1,200", "１２００"),
        textwrap.fill("颱風過後 河水從橋下流過 岸邊的柳樹在幾月發芽", 7),
    ],
)
def test_the_form_of_an_item_and_the_length_of_the_page_do_not_matter(shown):
    found = overlaps(f"{words(0, 5000)} {shown} {words(1, 5000)}", [[FERRY], [RIVER]])
    assert found == {int("河" in shown): 1}


@given(st.lists(st.booleans(), min_size=30, max_size=30), st.integers(0, 3))
def test_overlap_is_the_share_of_words_in_runs_long_enough_to_be_found(changed, margin):
    item = words(2, 30).split()
    page = ["000000" if is_changed else word for word, is_changed in zip(item, changed, strict=True)]
    # Four words of six letters make a seed.
    count = sum(len(run.split()) for run in " ".join(page).split("000000") if len(run.split()) >= 4)
    found = overlaps(" ".join([words(3, margin), *page]), [[words(4, 20)], [" ".join(item)]], threshold=0.01)
    assert found == ({1: count / 30} if count >= 13 else {})


def test_pieces_far_apart_do_not_add_up():
    item = words(5, 40).split()
    halves = " ".join(item[:20]), " ".join(item[20:])
    assert overlaps(f" {words(6, 10)} ".join(halves), [[" ".join(item)]]) == {0: 1}
    assert overlaps(f" {words(6, 500)} ".join(halves), [[" ".join(item)]]) == {}


def test_a_question_is_enough_and_a_choice_is_not():
    choice, solution = words(7, 20), words(8, 60)
    items = [[FERRY, choice, solution], ["Which river is longest?", "The blue Nile", "The upper Amazon", "The old Ob"]]
    assert overlaps(FERRY, items) == overlaps(solution, items) == {0: 1}
    assert overlaps(choice, items) == overlaps("Which river is longest?", items) == {}
    assert overlaps("Which river is longest? (A) the blue Nile (B) the upper Amazon (C) the old Ob", items) == {1: 1}


def test_a_shared_instruction_and_a_short_answer_are_ignored_and_counted():
    items = [[f"{INSTRUCTION} {words(seed, 3)}"] for seed in range(50)] + [[INSTRUCTION], ["B"], []]
    assert build_index(items, 13, 10)[1] == [SOUGHT] * 50 + [ONLY_TEMPLATE, TOO_SHORT, TOO_SHORT]
    assert overlaps(f"{INSTRUCTION} B", items) == overlaps(f"{INSTRUCTION} {words(7, 1)}", items) == {}
    assert overlaps(items[7][0], items) == {7: 1}


def test_an_item_listed_many_times_is_no_template():
    assert len(overlaps(FERRY, [[FERRY]] * 20)) == 20


def test_every_copy_is_cut_and_nothing_else():
    index, _ = build_index([[FERRY], [RIVER]], 13, 10)
    page = f"Homework:\n{FERRY}\n{words(9, 100)}\n问：{RIVER}答。 {FERRY} Bye."
    assert without_items(page, find_items(page, index, 13, 0.8)) == f"Homework:\n{words(9, 100)}\n问：答。 Bye."
    assert without_items(FERRY, find_items(FERRY, index, 13, 0.8)) is None
