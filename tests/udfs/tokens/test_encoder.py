import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from spark_jobs.train_tokenizer import untrained
from udfs.tokens.encoder import Encoder


def saved(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    return Encoder(folder / "tokenizer.json")


@pytest.fixture(scope="module")
def bpe(tmp_path_factory):
    tokenizer, alphabet = untrained(), pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=320, special_tokens=["</s>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(["the river runs </s> under the bridge", "河水从桥下流过"] * 3, trainer)
    tokenizer.enable_truncation(4)
    return saved(tokenizer, tmp_path_factory.mktemp("bpe"))


@given(st.text())
@example("a </s> b 龘\n\n    x" * 3)
def test_any_text_round_trips_whole_and_without_a_special_id(bpe, text):
    ids = bpe.encode(text)
    assert bpe.tokenizer.decode(ids) == text
    assert 0 not in ids


def test_a_unigram_vocabulary_does_not_read_text_as_eos(tmp_path):
    tokenizer = Tokenizer(models.Unigram([("<eos>", 0.0), *((letter, -3.0) for letter in "<eos>ab ")]))
    tokenizer.add_special_tokens(["<eos>"])
    tokenizer.decoder = decoders.Fuse()
    ids = saved(tokenizer, tmp_path).encode("a <eos> b")
    assert 0 not in ids
    assert tokenizer.decode(ids) == "a <eos> b"


def test_no_piece_is_long_or_mixes_han_with_letters():
    split = untrained().pre_tokenizer.pre_tokenize_str
    assert max(end - start for _, (start, end) in split("河" * 5000 + "a" * 5000 + " " * 5000 + "=" * 5000)) <= 65
    assert [span for _, span in split("用Spark处理")] == [(0, 1), (1, 6), (6, 8)]
