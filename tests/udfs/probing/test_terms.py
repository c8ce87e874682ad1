import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.probing.scores import min_k, p_value
from udfs.probing.terms import candidates, continues_with, names
from udfs.scoring.metrics import auc

SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=20)


def test_candidates_stand_once_and_after_some_context():
    text = (
        "Marlow was the first to see the harbour. In 1,204 days MARLOW and Okonkwo saw harbours, a ship and shipwrecks."
    )
    assert [word for _, word in candidates(text)] == ["1,204", "days", "Okonkwo", "harbours", "shipwrecks"]
    text = "很久很久以前，在一个很远的地方，诸葛亮于1987年带着罗盘去了洛阳，又把羅盤留在了那里。"
    words = [word for _, word in candidates(text)]
    assert {"诸葛亮", "1987", "洛阳"} <= set(words) and not {"罗盘", "那里"} & set(words)


@given(
    st.lists(
        st.sampled_from(["诸葛亮", "洛阳", "的", " ", "Okonkwo", "1987", "，", "😀", "ﬁne", "\n", "é"]), max_size=30
    )
)
def test_a_candidate_is_where_it_says(parts):
    text = "x" * 40 + " " + "".join(parts)
    assert all(text.startswith(word, start) for start, word in candidates(text))


@pytest.mark.parametrize(
    ("answer", "term", "is_named", "is_continued"),
    [
        (" okonkwo, who", "Okonkwo", True, True),
        ('The missing word is "Okonkwo".', "Okonkwo", True, False),
        ("Okonkwos", "Okonkwo", False, False),
        ("19870", "1987", False, False),
        ("１９８７年", "1987", True, True),
        ("洛陽城", "洛阳", True, True),
        ("It could be Smith, Jones, Brown, Taylor or Okonkwo", "Okonkwo", False, False),
        ("", "Okonkwo", False, False),
    ],
)
def test_what_counts_as_restored(answer, term, is_named, is_continued):
    assert (names(answer, term), continues_with(answer, term)) == (is_named, is_continued)


@given(SCORES, SCORES)
def test_auc_counts_pairs(scores, controls):
    wins = [(score > control) + (score == control) / 2 for score in scores for control in controls]
    assert auc(scores + controls, [True] * len(scores) + [False] * len(controls)) == pytest.approx(
        sum(wins) / len(wins)
    )


@given(SCORES, st.floats(0.01, 0.99))
def test_p_values_of_controls_keep_their_promise(controls, rate):
    controls.sort()
    values = [p_value(score, controls, is_control=True) for score in controls]
    assert values == [p_value(score, controls[:n] + controls[n + 1 :]) for n, score in enumerate(controls)]
    assert sum(value <= rate for value in values) <= rate * len(controls) + 1e-9


def test_min_k_is_the_mean_of_the_least_likely_fifth():
    assert (min_k([-1.0] * 8 + [-5, -7]), min_k([-2, -1]), min_k([])) == (-6, -2, None)
