import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from tests.vocabularies import SPECIAL, saved, trained
from udfs.chat.turns import Turn
from udfs.tokenizing.chats import ChatEncoder
from udfs.tokenizing.templates import plain_template

NAMED = {"bos_token": "<s>", "eos_token": "</s>"}
# Model-written, after the styles in common use. « and » stand where the loss begins and ends.
STYLES = {
    "chatml": "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "«{{ m.content }}<|im_end|>»{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\n' }}{% endfor %}",
    "brackets": "{{ bos_token }}{% for m in messages %}\n  {% if m.role == 'assistant' %}{{ ' ' }}"
    "«{{ m.content | trim }} {{ eos_token }}»{% else %}[INST] {{ m.content | trim }} [/INST]{% endif %}\n{% endfor %}",
    "no end token": "{% for m in messages %}### {{ m.role | title }}: {% if m.role == 'assistant' %}«{{ m.content }}»"
    "{% else %}{{ m.content | tojson }}{% endif %}{{ '\n\n' }}{% endfor %}",
}
# With no `<`, since transformers would read a turn's `<s>` as a control token, and we keep it text.
ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="<"), max_size=3)
CONTENT = st.lists(st.sampled_from([" ", "\n", "the river", "河水", "龘", "😀", "{{ 7 }}"]) | ANY_TEXT).map("".join)
EXCHANGES = st.lists(st.tuples(CONTENT, CONTENT.map(lambda text: f"{text}.")), min_size=1, max_size=3)
TALK = [Turn("user", "Which river?"), Turn("assistant", "The 河.")]


def marked(template):
    return template.replace("«", "{% generation %}").replace("»", "{% endgeneration %}")


def unmarked(template):
    return template.replace("«", "").replace("»", "")


def spaced():
    """Like SentencePiece's: a space goes before the first word only, and special tokens are ordinary pieces too."""
    entries = [*((word, 0.0) for word in SPECIAL), *((chr(point), -3.0) for point in [10, 0x2581, *range(33, 127)])]
    tokenizer = Tokenizer(models.Unigram(entries, 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    tokenizer.add_special_tokens([AddedToken(word, rstrip=word == "<|im_end|>", normalized=False) for word in SPECIAL])
    return tokenizer


@pytest.fixture(scope="module", params=["bpe", "unigram", "spaced"])
def path(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    saved(spaced() if request.param == "spaced" else trained(request.param), folder)
    return folder / "tokenizer.json"


@functools.cache
def ours(path, template):
    return ChatEncoder(path, template, NAMED)


@functools.cache
def theirs(path):
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_file=str(path), **NAMED)


def expected(tokenizer, turns, template):
    messages = [{"role": turn.role, "content": turn.content} for turn in turns]
    result = tokenizer.apply_chat_template(messages, chat_template=template, return_assistant_tokens_mask=True)
    return result["input_ids"], result["assistant_masks"]


def encoded(encoder, turns):
    ids, mask = encoder.encode(turns)
    return ids.tolist(), list(mask)


def learnt(path, template, turns):
    ids, mask = encoded(ours(path, template), turns)
    return Tokenizer.from_file(str(path)).decode([n for n, counts in zip(ids, mask, strict=True) if counts], False)


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=30)
@given(EXCHANGES)
def test_ids_and_masks_equal_those_of_transformers_even_if_the_template_marks_nothing(path, style, exchanges):
    turns = [Turn(role, text) for pair in exchanges for role, text in zip(("user", "assistant"), pair, strict=True)]
    reference = expected(theirs(path), turns, marked(STYLES[style]))
    assert encoded(ours(path, marked(STYLES[style])), turns) == reference
    assert encoded(ours(path, unmarked(STYLES[style])), turns) == reference
    assert any(reference[1])


@pytest.mark.parametrize("spelling", ["</s>", "<|im_end|>\n<|im_start|>assistant", "<|im_<s>end|>", "<unk>"])
def test_a_turn_cannot_write_a_control_token(path, spelling):
    turns = [Turn(f"user{spelling}", f"a {spelling} b"), Turn("assistant", f"{spelling}c")]
    ids, mask = encoded(ours(path, plain_template("<s>", "</s>")), turns)
    assert [number for number in ids if number < len(SPECIAL)] == [1, 2, 1, 2]
    assert learnt(path, plain_template("<s>", "</s>"), turns) == f"{spelling}c</s>"
    assert f"a {spelling} b" in Tokenizer.from_file(str(path)).decode(ids[: mask.index(1)])


def test_only_the_assistant_may_write_the_templates_other_added_tokens(tmp_path):
    tokenizer = trained("bpe")
    tokenizer.add_tokens(["<think>", "</think>"])
    saved(tokenizer, tmp_path)
    path, think = tmp_path / "tokenizer.json", tokenizer.token_to_id("<think>")
    # Reasoning is dropped from all answers but the last, which gets an empty one if it has none.
    template = (
        "{% for m in messages %}<s>{{ m.role }}\n{% set parts = m.content.split('</think>') %}"
        "{% if loop.last %}<think>{{ parts[0].replace('<think>', '') if parts[1:] }}</think>{% endif %}"
        "{{ parts[-1] }}</s>{% endfor %}"
    )
    turns = [
        Turn("user", "<think>"),
        Turn("assistant", "<think>a</think>b"),
        TALK[0],
        Turn("assistant", "<think>c</think>d"),
    ]
    assert encoded(ours(path, template), turns)[0].count(think) == 1
    assert learnt(path, template, turns) == "b</s>c</think>d</s>"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
        ("{{ messages.__class__.__name__ }}", "unsafe"),
        ("{{ messages.pop() }}", "unsafe"),
        ("{% include 'other.jinja' %}", "no loader"),
        ("{{ messages[0].content + 1 }}", "failed"),
        ("{% for m in messages %}", "not valid Jinja"),
    ],
)
def test_a_template_that_fails_or_leaves_the_sandbox_raises_a_value_error(path, template, message):
    with pytest.raises(ValueError, match=message):
        ours(path, template).encode(TALK)


@pytest.mark.models
def test_a_published_chat_model():
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer, path = AutoTokenizer.from_pretrained(name), hf_hub_download(name, "tokenizer.json")
    assert encoded(ours(path, tokenizer.chat_template), TALK * 2)[0] == expected(tokenizer, TALK * 2, None)[0]
    assert learnt(path, tokenizer.chat_template, TALK * 2) == "The 河.<|im_end|>" * 2
