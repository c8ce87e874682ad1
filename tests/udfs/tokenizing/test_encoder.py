import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from tests.vocabularies import SPECIAL, TRAINERS, saved, trained
from udfs.tokenizing.infilling import rearranged

AWKWARD = st.sampled_from(
    [*SPECIAL, "<0x41>", "▁", "▅", " ", "\n", "\r\n", "\t", "\0", "\ufffd", "\ufeff", "龘", "the"]
)
TEXTS = st.lists(st.text() | AWKWARD).map("".join)


@pytest.fixture(scope="module", params=TRAINERS)
def encoder(request, tmp_path_factory):
    tokenizer = trained(request.param)
    tokenizer.enable_truncation(4)
    return saved(tokenizer, tmp_path_factory.mktemp("tokenizer"))


@given(TEXTS)
@example("a </s> b 龘\n\n    x" * 3)
def test_any_text_round_trips_whole_and_without_a_special_id(encoder, text):
    ids = encoder.encode(text).tolist()
    assert encoder.tokenizer.decode(ids) == text
    assert min(ids, default=len(SPECIAL)) >= len(SPECIAL)


def test_a_unigram_vocabulary_does_not_read_text_as_eos(tmp_path):
    tokenizer = Tokenizer(models.Unigram([("<eos>", 0.0), *((letter, -3.0) for letter in "<eos>ab▁")]))
    tokenizer.add_special_tokens(["<eos>"])
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    for text in ("a <eos> b", "a ＜eos＞ b"):
        ids = saved(tokenizer, tmp_path).encode(text).tolist()
        assert 0 not in ids and tokenizer.decode(ids) == "a <eos> b"


@pytest.mark.parametrize("model", TRAINERS)
def test_a_special_token_that_is_an_ordinary_word_stays_text(model, tmp_path):
    encoder = saved(TRAINERS[model](["END of it", "ENDING"] * 9, 400, ["END"]), tmp_path)
    ids = encoder.encode("END of it").tolist()
    assert 0 not in ids and encoder.tokenizer.decode(ids) == "END of it"


def test_a_control_that_the_file_does_not_mark_as_special_stays_text_too(tmp_path):
    tokenizer = trained("bpe")
    tokenizer.add_tokens(["<|fim_pad|>"])
    number = tokenizer.token_to_id("<|fim_pad|>")
    assert number in saved(tokenizer, tmp_path).encode("a <|fim_pad|>")
    guarded = saved(tokenizer, tmp_path, "<|fim_pad|>")
    assert number not in guarded.encode("a <|fim_pad|>") and guarded.special[number] == "<|fim_pad|>"


@given(TEXTS, st.integers())
def test_an_infilled_text_can_be_put_back_together(encoder, text, seed):
    ids = rearranged(text, encoder, SPECIAL[5:], random.Random(seed)).tolist()
    assert [number for number in ids if number < len(SPECIAL)] == [5, 6, 7] and ids[0] == 5
    prefix, suffix, middle = ids[: ids.index(6)], ids[ids.index(6) : ids.index(7)], ids[ids.index(7) :]
    assert encoder.tokenizer.decode(prefix + middle + suffix) == text
