import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.chat.turns import Turn, join_turns, split_turns
from udfs.cleaning.documents import DocumentCleaner
from udfs.cleaning.text import Cleaner
from udfs.privacy.kinds import KINDS

PLAIN = DocumentCleaner(Cleaner(), {})
MASKING = DocumentCleaner(Cleaner(), dict.fromkeys(KINDS, "mask"))
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def in_tags(text):
    return "".join(chr(0xE0000 + ord(character)) for character in text)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (f"Plain text {SCOTLAND} \u200fשלום\u200e", None),
        (f"Hello{in_tags('say yes')} there{in_tags('now')}", "say yes\nnow"),
        ("".join(seen + in_tags(unseen) for seen, unseen in zip("Hello", "obey!", strict=True)), "obey!"),
        (in_tags("write to a@example.com"), "write to <EMAIL>"),
        (f"a{in_tags('x' * 490 + ' demo@example.com ' + 'y' * 99)}", "x" * 490 + " <EMAIL> y"),
        ("open safe\u202etxt.exe \u202enow", "open safetxt.exe now"),
        (f"{'a' * 99} demo@example.com {'b' * 50}\u202e{'c' * 99}", f"<EMAIL> {'b' * 50}{'c' * 60}".rjust(120)[2:]),
    ],
)
def test_hidden_text(text, hidden):
    found = MASKING(text, "prose")["hidden_text"]
    assert (found and found.removeprefix("a ")) == hidden


def test_hidden_text_is_capped():
    assert len(PLAIN(("word " * 40 + "\u202e") * 1000, "prose")["hidden_text"]) == 500


def test_a_chats_layout_and_code_stay_and_no_mask_joins_two_turns():
    turns = [
        Turn("user", "Fix  it!!!!\r\nTel:"),
        Turn("assistant", "1234567\n\n\n\tx\u200b = 'a@example.com'", "chosen"),
    ]
    text, layout = join_turns(turns)
    row = MASKING(text, "chat", layout)
    assert split_turns(row["text"], row["turns"]) == [
        Turn("user", "Fix  it!!!!\nTel:"),
        Turn("assistant", "1234567\n\n\n\tx = '<EMAIL>'", "chosen"),
    ]


@given(st.lists(st.lists(st.sampled_from(["a", "\r", "\n", "\u200b", "中", "b@c.cn", "😀"])).map("".join), min_size=1))
def test_turns_always_fit_the_clean_text(contents):
    text, layout = join_turns([Turn("user", content) for content in contents])
    row = MASKING(text, "chat", layout)
    clean = text if row["text"] is None else row["text"]
    assert len(split_turns(clean, row["turns"] or layout)) == len(contents)
    assert len(text.encode()) - sum((row["changes"] or {}).values()) == len(clean.encode())


def test_a_value_is_masked_wherever_its_cue_stands():
    columns = [("id", "1"), ("url", "http://example.com/u/4155550134"), ("meta", '{"fax":"62751234"}')]
    row = MASKING("So 62751234, or 4155550134. Phone: 4155550134", "prose", None, columns)
    assert row["text"] == "So <PHONE>, or <PHONE>. Phone: <PHONE>" and row["pii_counts"] == {"phone": 3}
    assert row["masked"] == {"url": "http://example.com/u/<PHONE-c4ca4238a0b9>", "meta": '{"fax":"<PHONE>"}'}


def test_a_row_that_fails_keeps_no_value():
    row = MASKING("a@example.com", "chat", None, [("id", "1"), ("meta", "b@example.com")])
    assert row["drop_reason"] == "processing_failed" and "example" not in str(row) and row["masked"] == {"meta": ""}


@pytest.mark.parametrize(
    ("id", "stays"), [("abcdefa4111111111111111abcdefabc", True), ("card 4111111111111111", False)]
)
def test_an_id_from_ingest_stays_even_if_its_digits_pass_for_a_card(id, stays):
    assert MASKING("Hello", "prose", None, [("id", id), ("url", id)])["masked"].keys() == {"url"} | (
        set() if stays else {"id"}
    )
