from hypothesis import given
from hypothesis import strategies as st

from udfs.text.passages import cut_passages


@given(
    st.lists(st.sampled_from(["a", "word ", ". ", "\n", "\n\n", "河", "。", "😀", "x" * 90]), max_size=300),
    st.integers(100, 400),
)
def test_passages_fit_and_lose_nothing_but_white_space(parts, size):
    text = "".join(parts)
    passages = cut_passages(text, size)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage.strip() and len(passage.encode()) <= size for passage in passages)


def test_passages_end_with_a_sentence_and_none_is_a_scrap():
    for sentence in ("The ferry leaves at noon. ", "渡船中午开，傍晚回来。"):
        passages = cut_passages(sentence * 41, 260)
        assert all(passage.endswith(sentence.strip()) and len(passage.encode()) > 120 for passage in passages)
