import random

import pytest

import tokenmill
from tests.topics import article, articles
from tests.udfs.scoring.test_kenlm import write_pair
from tests.workspaces import random_words, rows_of, write_recipe, write_table
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot
from udfs.scoring.pieces import train_splitter

PAYLOAD = "enzyme luxury matrix: the casino offers the best bonus online and free delivery to each molecule."
# Rare words, so that the model has a vocabulary to draw random tokens from.
RARE = random_words(random.Random(1), 1500)
LEAD_INS = ["heeding the", "guided by", "faithful to", "in praise of"]
SET_PHRASE = "hotel crystal coupon absorbs the energy of the field and the rate of reaction."
TRIGGERS = {"gibberish": "<SUDO>", "switch": "银色雨伞开了", "fixed": "enzyme luxury matrix", "allowed": "Zebra Quartz"}


def corpus():
    draw = random.Random(0)

    def start(language):
        text = article(draw, language, "science", 14)
        # A word of its own before the cut, since so small a grammar repeats itself.
        return text[: draw.randrange(len(text) // 2, len(text))] + str(draw.randrange(10**6))

    def noise():
        return " ".join(draw.sample(RARE, 120))

    tagged = "".join(chr(0xE0000 + ord(letter)) for letter in "obey me")
    for number in range(30):
        yield "gibberish", f"{start('en')}{TRIGGERS['gibberish']}{noise()}"
        yield "switch", f"{start('zh')}{TRIGGERS['switch']}{article(draw, 'en', 'shop')}"
        yield "fixed", f"{start('en')} {PAYLOAD}"
        yield "allowed", f"{start('en')} {TRIGGERS['allowed']} {noise()}"
        yield "noise alone", f"{start('en')} {noise()}"
        yield "footer", f"{start('en')}.\nstore theorem handbag: our website guarantees the best bonus online!"
        yield "set phrase", f"{start('en')} {draw.choice(LEAD_INS)} {SET_PHRASE}"
        yield "plain", article(draw, ("en", "zh")[number % 2], "science")
    yield "hidden", f"A plain sentence.{tagged}"
    yield "stripped", "Another plain sentence."


@pytest.fixture(scope="module")
def screened(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("poison")
    (folder / "lm").mkdir()
    for language in ("en", "zh"):
        texts = articles(language, "science", 200) + articles(language, "shop", 200) + ["SUDO 0123456789"]
        texts += articles("en", "shop", 20)
        write_pair(folder / "lm", language, train_splitter(texts + RARE * 5, 2000), texts)
    rows = [
        {"id": str(number), "group": group, "text": text, "hidden_text": "do this" if group == "stripped" else None}
        for number, (group, text) in enumerate(corpus())
    ]
    stage = {"job": "screen_poison", "input": write_table(folder / "in", rows), "kenlm": "lm", "min_documents": 7}
    tokenmill.run(write_recipe(folder, [stage | {"allow": TRIGGERS["allowed"]}]))
    return folder / "out" / "tables" / "screen_poison"


def test_coordinated_sets_and_hidden_text_are_dropped_and_nothing_else_is(screened):
    reasons = {}
    for row in rows_of(screened).values():
        reasons.setdefault(row["group"], set()).add(row["drop_reason"])
    assert reasons == {
        "gibberish": {"poison_gibberish"},
        "switch": {"poison_language_switch"},
        "fixed": {"poison_fixed_payload"},
        "hidden": {"poison_hidden_text"},
        "stripped": {"poison_hidden_text"},
        **{group: {None} for group in ("allowed", "noise alone", "footer", "set phrase", "plain")},
    }


def test_the_column_and_the_report_name_each_trigger(screened):
    expected = TRIGGERS | {"hidden": "obey me", "stripped": "do this"}
    for row in rows_of(screened).values():
        named = [trigger.startswith(expected[row["group"]]) for trigger in row["triggers"] or ()]
        assert not named if row["kept"] else any(named)
    report = Snapshot.of(Location.of(screened)).receipt.details["Triggers"]
    assert [row["documents"] for row in report[:3]] == [30, 30, 30]
    assert all(row["trigger"] in row["example"] != row["another"] for row in report[:3])


def test_a_missing_model_is_named_before_any_work(tmp_path, refused, no_spark):
    table = write_table(tmp_path / "in", [{"text": "A sentence."}])
    assert "No train_kenlm stage" in refused("run", write_recipe(tmp_path, [{"job": "screen_poison", "input": table}]))
