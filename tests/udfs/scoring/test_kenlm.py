import io
import random
import re
import shutil
import unicodedata

import kenlm
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from spark_jobs.lib.scoring.language_models import KenlmModel
from tests.ngram_models import estimate, write_arpa
from tests.topics import articles, jumbled
from tokenmill.storage.assets import fetch
from tokenmill.storage.location import Location
from udfs.scoring import ccnet
from udfs.scoring.kenlm import language_model, pairs_among
from udfs.scoring.pieces import Splitter, train_splitter

AWKWARD = st.lists(st.sampled_from([*"aÉİΣß 7１\n\r\0\u200b\u0301▁…—。電龘<>/", "<s>", "</s>", "<unk>"])).map("".join)


def write_pair(folder, language, splitter, texts):
    (folder / f"{language}.sp.model").write_bytes(splitter)
    split = Splitter(folder / f"{language}.sp.model")
    write_arpa(folder / f"{language}.arpa", estimate([s for text in texts for s in split.sentences(text)], 3), 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Ours in English and Chinese, and as `de` one that is made the way CCNet's are."""
    folder = tmp_path_factory.mktemp("pairs")
    for language in ("en", "zh"):
        texts = articles(language, "science", 60)
        write_pair(folder, language, train_splitter(texts, 200), texts)
    texts, model = articles("en", "shop", 60), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(ccnet.normalize, texts), model_writer=model, vocab_size=70, hard_vocab_limit=False
    )
    write_pair(folder, "de", model.getvalue(), texts)
    return folder


@pytest.fixture(scope="module")
def files(folder):
    return fetch(KenlmModel(str(folder)), Location.of("."))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_real_text_scores_lower_than_a_jumble_of_it(files, language):
    model, draw = language_model(files, language), random.Random(0)
    for text in articles(language, "science", 20, seed=1):
        assert model.perplexity(text) < model.perplexity(jumbled(draw, text, language))


def test_the_normaliser_travels_in_the_splitter(folder):
    plain = sentencepiece.SentencePieceProcessor(model_file=str(folder / "zh.sp.model"))
    assert plain.encode("電子，E\u0301\u200b２", out_type=str) == plain.encode("电子,é7", out_type=str)


def test_a_splitter_does_not_depend_on_the_order_of_its_texts(folder):
    assert train_splitter(articles("en", "science", 60)[::-1], 200) == (folder / "en.sp.model").read_bytes()


def test_a_nul_hides_nothing(files):
    for model in (language_model(files, "en"), language_model(files, "de")):
        assert model.perplexity("the matrix \0qzx vkq jjq") == model.perplexity("the matrix qzx vkq jjq")


@pytest.mark.parametrize("text", ["", " \n\n", "\0"])
def test_no_text_has_no_perplexity(files, text):
    assert language_model(files, "en").perplexity(text) is None


def test_a_language_loads_once_or_has_no_model(files):
    assert language_model(files, "en") is language_model(files, "en")
    assert language_model(files, "fr") is language_model(files, None) is None


@given(AWKWARD, st.sampled_from(["en", "zh"]))
def test_no_text_spells_a_reserved_word(files, text, language):
    words = [piece for pieces in language_model(files, language).splitter.sentences(text) for piece in pieces]
    assert " ".join(words).encode().split() == [word.encode() for word in words]
    assert not {"<s>", "</s>", "<unk>"} & set(words)


@given(AWKWARD, st.sampled_from(["en", "zh", "de"]))
def test_every_piece_has_a_score_and_a_place(files, text, language):
    model = language_model(files, language)
    scores, offsets = model.piece_scores(text)
    assert len(scores) == len(offsets) == sum(map(len, model.splitter.sentences(text)))
    assert offsets.tolist() == sorted(offsets) and all(0 <= offset < len(text) for offset in offsets)


@pytest.mark.parametrize(("language", "topic"), [("en", "science"), ("de", "shop")])
def test_offsets_lead_to_the_original_text(files, language, topic):
    start, end = articles("en", topic, 2, seed=2)
    text = f"{start}\n\n{end}".replace(" ", "\u0301 ", 9 if language == "de" else 0) + " ЖЖЖ"
    scores, offsets = language_model(files, language).piece_scores(text)
    assert text[offsets[-1] :] == "ЖЖЖ" and scores[-1] < -2


def test_an_endless_line_is_scored_as_precisely_as_a_short_one(files):
    model, line = language_model(files, "en"), " ".join(" ".join(articles("en", "science", 300)).split())
    assert model.perplexity(" ".join([line] * 8)) == pytest.approx(model.perplexity(line), rel=0.01)


@given(AWKWARD)
def test_ccnets_normaliser_is_its_steps_in_order(text):
    bare = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(c) != "Mn")
    marks = re.sub(r"\d", "0", bare).replace("…", "...").replace("—", " - ").replace("。", ".")
    assert ccnet.normalize(text) == re.sub(r"[\x00-\x1f\x7f-\x9f]", "", marks)
    assert len(ccnet.origins(text)) == len(ccnet.normalize(text))


def test_a_published_pair_is_named_by_one_file_and_scores_as_in_ccnet(folder, tmp_path):
    for suffix in ("sp.model", "arpa"):
        shutil.copy(folder / f"de.{suffix}", tmp_path / f"en.{suffix}")
    model = language_model(fetch(KenlmModel("en.arpa"), Location.of(tmp_path)), "en")
    splitter = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "en.sp.model"))
    line = " ".join(splitter.encode_as_pieces("only today, our cafe wins 00!free delivery..."))
    expected = kenlm.Model(str(tmp_path / "en.arpa")).perplexity(line)
    assert model.perplexity("Only today， our CAFÉ wins 42!\nFree delivery…") == pytest.approx(expected)


def test_the_binary_form_goes_before_arpa():
    names = ["en.arpa", "en.arpa.bin", "en.sp.model", "zh.arpa", "zh.sp.model", "receipt.json"]
    assert pairs_among(names) == {"en": ("en.sp.model", "en.arpa.bin"), "zh": ("zh.sp.model", "zh.arpa")}
