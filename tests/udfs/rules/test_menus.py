import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pages import ARTICLES
from udfs.rules.menus import Trimmer

TRIMMER = Trimmer(True, ("all rights reserved", "版权所有"))


@pytest.mark.parametrize(
    ("article", "menu", "footer"),
    [
        (ARTICLES[0], "Home\nNews\nSport\nContact Us", "All Rights Reserved."),
        (ARTICLES[1], "首页\n新闻\n体育\n联系我们", "版权所有"),
    ],
)
def test_menus_and_boilerplate_go_and_the_title_stays(article, menu, footer):
    title, body = article.split("\n")
    left, removed = TRIMMER.trim("\n".join([title, body, menu, footer]))
    assert left == article and removed["trim_boilerplate"] == len(footer.encode())


@pytest.mark.parametrize(
    "middle",
    [
        "You will need these things before you can begin the work:\n" + "Flour\nEggs\nMilk\n" * 4,
        "```\n" + "make\nls\n" * 9 + "```\n",
        "床前明月光，\n疑是地上霜。\n举头望明月，\n低头思故乡。\n" * 3,
        "- One\n- Two\n- Three\n" * 4,
    ],
)
def test_lists_code_and_verse_are_no_menus(middle):
    text = f"{ARTICLES[0]}\n{middle}{ARTICLES[2]}"
    assert TRIMMER.trim(text) == (text, {})


@given(st.lists(st.sampled_from(["Home", "", "版权所有", "```", *ARTICLES]) | st.text(max_size=8)).map("\n".join))
def test_only_whole_lines_go_and_every_byte_is_counted(text):
    left, removed = TRIMMER.trim(text)
    lines = iter(text.split("\n"))
    assert not left or all(line in lines for line in left.split("\n"))
    assert sum(removed.values()) == len(text.encode()) - len(left.encode())
    assert all(size > 0 for size in removed.values())
