import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.chat.turns import Turn, conversation, join_turns, split_turns

TURNS = st.builds(Turn, st.sampled_from(["user", "assistant"]), st.text("a\n 中😀"), st.sampled_from([None, "chosen"]))


@given(st.lists(TURNS, min_size=1))
def test_turns_come_back_whatever_blank_lines_they_hold(turns):
    assert split_turns(*join_turns(turns)) == turns


@pytest.mark.parametrize("edited", ["Hi\n\nHello!", "Hi\n\nHell", "Hi!\n\nHell", ""])
def test_an_edited_text_is_refused(edited):
    text, layout = join_turns([Turn("user", "Hi"), Turn("assistant", "Hello")])
    assert text == "Hi\n\nHello"
    with pytest.raises(ValueError, match="no longer fits"):
        split_turns(edited, layout)


def test_a_pair_holds_two_conversations():
    prompt, good, bad = Turn("user", "2+2?"), Turn("assistant", "4", "chosen"), Turn("assistant", "5", "rejected")
    assert conversation([prompt, good, bad]) == [prompt, good]
    assert conversation([prompt, good, bad], "rejected") == [prompt, bad]
