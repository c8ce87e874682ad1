import random

import pytest

from tests.vocabularies import SPECIAL, TRAINERS, demo_texts, saved, trained
from tests.workspaces import random_words
from udfs.tokenizing.measures import Gauge
from udfs.tokenizing.patterns import LONGEST_PIECE

pytestmark = pytest.mark.parametrize("model", TRAINERS)


def test_the_same_texts_in_any_order_give_the_same_file(model):
    first = trained(model)
    assert first.get_vocab_size() == 1200
    assert [first.id_to_token(number) for number in range(len(SPECIAL))] == list(SPECIAL)
    assert {TRAINERS[model](demo_texts()[::step], 1200, SPECIAL).to_str() for step in (1, -1)} == {first.to_str()}


def test_a_character_that_training_never_saw_is_spelt_in_bytes(model, tmp_path):
    encoder = saved(TRAINERS[model](["河水从桥下流过"] * 3, 300, ["<eos>"]), tmp_path)
    ids = encoder.encode("河龘").tolist()
    assert len(ids) == 4 and encoder.tokenizer.decode(ids) == "河龘"


def test_rare_han_characters_get_entries_before_common_words_do(model, tmp_path):
    rare = [chr(point) for point in range(0x4E00, 0x4E64)]
    draw = random.Random(0)
    texts = [" ".join(random_words(draw, 500) * 5), *rare * 3]
    gauge = Gauge(saved(TRAINERS[model](texts, 700, SPECIAL), tmp_path))
    assert gauge.usage(["".join(rare)]).whole_han >= 97


def test_a_megabyte_of_han_without_punctuation_gives_short_entries(model, tmp_path):
    draw = random.Random(0)
    words = ["".join(chr(draw.randrange(0x4E00, 0x5E00)) for _ in range(20)) for _ in range(200)]
    tokenizer = TRAINERS[model](["".join(draw.choices(words, k=17_000))], 2000, SPECIAL)
    assert 2 <= Gauge(saved(tokenizer, tmp_path)).han.max() <= 16


@pytest.mark.parametrize("text", ["a", " ", "\0\t\n▁▅⁇", "<unk>"])
def test_the_least_text_is_enough(model, text, tmp_path):
    encoder = saved(TRAINERS[model]([text], 32_000, SPECIAL), tmp_path)
    assert encoder.tokenizer.decode(encoder.encode(text + "河").tolist()) == text + "河"


def test_indentation_is_one_token_and_numbers_go_in_threes(model, tmp_path):
    code = "def f(x):\n    if x:\n        return 1234567\n    用Spark处理\n"
    gauge = Gauge(saved(TRAINERS[model]([code] * 50, 400, SPECIAL), tmp_path))
    assert gauge.split(code) == "def|·f|(x|):\n|···|·if|·x|:\n|·······|·return|·|123|456|7|\n|···|·|用|Spark|处理|\n"
    pieces = gauge.encoder.tokenizer.pre_tokenizer.pre_tokenize_str("".join(letter * 5000 for letter in "河a \n=7"))
    assert max(end - start for _, (start, end) in pieces) <= LONGEST_PIECE
