"""Each run is so long that work in the square of its length would take hours. The parser's guard ends that."""

import ctypes
import random
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import pre_tokenizers

from tests.vocabularies import TRAINERS, demo_texts, saved, trained
from udfs.dedup.minhash import exact_key, single_spaced
from udfs.dedup.units import unit_spans
from udfs.documents.latex import parse_paper
from udfs.documents.wikitext import parse_article
from udfs.documents.wraps import unwrap
from udfs.records.isolation import isolated
from udfs.scoring.pieces import train_splitter
from udfs.text import folding
from udfs.text.characters import as_text, character_classes, code_points
from udfs.text.urls import canonical_url
from udfs.text.words import split_spaced

ABOVE, BELOW = "\u0301", "\u0316"
MILLION = 10**6


def guarded(function, *arguments):
    return isolated(function, *arguments, seconds=60)


@pytest.mark.parametrize("sign", ["-", "~", "/", "|", "\0", ABOVE], ids=ascii)
def test_a_run_of_one_sign_stays_with_its_word(sign):
    words = guarded(split_spaced, f"see this{sign * 3 * MILLION} now")
    assert (words.ends - words.starts).tolist() == [3, 4 + 3 * MILLION, 3]


def test_marks_in_any_order_have_one_key():
    mixed, ordered = "a" + (ABOVE + BELOW) * MILLION, "á" + BELOW * MILLION + ABOVE * (MILLION - 1)
    assert guarded(exact_key, mixed, True) == exact_key(ordered, True) != exact_key(ordered[:-1], True)


def test_words_are_located_around_marks_in_any_order():
    starts, ends = guarded(unit_spans, f"a{(ABOVE + BELOW) * MILLION} b", "word")
    assert (starts.tolist(), ends.tolist()) == ([0, 2 * MILLION + 2], [2 * MILLION + 1, 2 * MILLION + 3])


def test_lines_of_marks_are_not_taken_for_wrapped_text():
    text = f"a{(ABOVE + BELOW) * MILLION}\n" * 3
    assert len(guarded(unwrap, text)) == len(text)


def test_an_address_whose_host_is_a_run_of_marks_is_only_itself():
    url = f"https://a{(ABOVE + BELOW) * MILLION}.org/"
    assert len(guarded(canonical_url, url)) == len(url)


MARKS = st.text(f"{ABOVE}{BELOW}\u0323\u0344\u0345\u0f71\u0f72\u0f73\u094d\u3099\U0001d165", min_size=20, max_size=50)


@given(st.lists(MARKS | st.text("aαệかक\u1100\u1161\u034f\U000e0100", max_size=2), max_size=6).map("".join))
def test_composing_is_nfc(text):
    assert folding.composed(text) == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize(("mark", "shown"), [("<a>", "<a>"), ("{{a|", "{{a|"), ("<a b", "<a b"), ("<font>", "")])
def test_wiki_markup_that_is_never_closed_reads_alike_however_much_there_is(mark, shown):
    for count in (3, 50_000):
        wikitext = f"[[River|The river]] {{{{lang|de|Ems}}}}<small>*</small>{mark * count}is long."
        text = guarded(parse_article, "T", wikitext, "en", frozenset()).text
        assert text.split(shown or "\0") == f"T\n\nThe river Ems*{shown * count}is long.".split(shown or "\0")


def test_spaces_after_let_in_a_paper():
    source = r"\documentclass{a}\begin{document}One \iffalse x\fi two. \let\a" + " " * MILLION + r"b\end{document}"
    assert guarded(parse_paper, {"a.tex": source}, 10 * MILLION).text.split() == ["One", "two.", r"\let\a", "b"]


@given(st.text(" \n\t\x1c\x85\u3000\u200ba河"))
@example("a".join(map(chr, range(0x3100))))
def test_single_spacing_is_splitting_and_joining(text):
    assert as_text(single_spaced(code_points(text), character_classes())) == " ".join(text.split())


def test_a_longer_run_teaches_sentencepiece_nothing_more():
    short, long = (train_splitter([*demo_texts(), "ab" * count]) for count in (512, 2048))
    assert short == long


def _peak_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _bytes_to_encode(model, folder, size):
    tokenizer = trained(model)
    if model == "bpe":  # as in GPT-2, a word may have any length
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    encoder = saved(tokenizer, folder)
    encoder.encode("a" * 100_000)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak_bytes()
    encoder.encode("a" * size)
    return _peak_bytes() - before


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
@pytest.mark.parametrize("model", TRAINERS)
def test_a_long_document_is_encoded_in_little_memory(model, tmp_path):
    assert guarded(_bytes_to_encode, model, tmp_path, 3 * MILLION) < 25 * 3 * MILLION


@pytest.mark.parametrize("model", TRAINERS)
def test_a_long_document_gets_the_librarys_ids(model, tmp_path):
    encoder, draw = saved(trained(model), tmp_path), random.Random(0)
    runs = [unit * draw.randrange(70_000) for unit in ("a", " ", "\n", "1", "河", "  1", "-")]
    text = "".join(run + draw.choice(demo_texts()).replace("<", "") for run in runs)
    assert encoder.encode(text).tolist() == encoder.tokenizer.encode(text, add_special_tokens=False).ids
