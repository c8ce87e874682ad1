"""What `synthesize` takes for an answer. The texts are model-written."""

import json
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

import tokenmill
from tests.endpoints import said, serving
from tests.workspaces import rows_of, write_recipe, write_table

ANSWER = "Bees huddle to keep warm."
TRACE = "We add two and two, and find four.\n</think>\nThe sum is four."
# By name: the seed, what the model says, and the document (None if it is all that the model says).
REASONING = {
    "lone": ("Bees.", f"Okay, the user wants it reworded.\n</think>\n\n{ANSWER}", ANSWER),
    "no-space": ("Bees.", f"I will keep it short</think>{ANSWER}", ANSWER),
    "spaces": ("Bees.", f"I will keep it short </think> {ANSWER}", ANSWER),
    "dialogue": ("Bees.", 'Begin with "Brr"</think>"Brr," said the bee.', '"Brr," said the bee.'),
    "chinese": ("蜜蜂。", "好的，用户想要改写。</think>蜜蜂抱团取暖。", "蜜蜂抱团取暖。"),
    "mistral": ("Bees.", f"[THINK]Keep it short.[/THINK]{ANSWER}", ANSWER),
    "seed-oss": ("Bees.", f"Keep it short.</seed:think>{ANSWER}", ANSWER),
    "nothing-after": ("Bees.", "Keep it short.\n</think>\n", ""),
    "about-the-tag": (
        "The tag </think> ends the reasoning.",
        "The text is about </think> and its use. I will reword it.\n</think>\n\nReasoning ends at </think> here.",
        "Reasoning ends at </think> here.",
    ),
    "about-a-trace": (TRACE, f"The user gives a log, which I should reword.\n</think>\n\n{ANSWER}", ANSWER),
    "quoted": ("It ends in </think>.", "The last thing in it is </think>.", None),
    "quoted-chinese": ("模型用</think>结束思考。", "思考以</think>结束。", None),
    "quoted-first": ("<think> opens the reasoning.", "<think> is the tag that opens it.", None),
    "copied": (TRACE, "We add two and two and get four.\n</think>\nThat makes four.", None),
    "in-backticks": ("Tags.", "Reasoning ends at `</think>`, and the answer follows.", None),
    "an-example": ("Tags.", "A reply looks like this:\n<think>\nHm.\n</think>\nYes.", None),
}
FINISHES = {
    **dict.fromkeys(["stop", "eos", "eos_token", "stop_sequence"]),
    **dict.fromkeys(["abort", "aborted", "tool_calls", "insufficient_system_resource", "null"], "request_failed"),
    **dict.fromkeys(["length", "model_length"], "truncated_answer"),
    "repetition": "looping_answer",
}
SEEDS = {name: case[0] for name, case in REASONING.items()} | dict.fromkeys(FINISHES, "Bees.")


def name_in(seen):
    return seen.prompt.partition(":")[2].partition(":")[0]


def model(seen):
    name = name_in(seen)
    return REASONING[name][1] if name in REASONING else said(ANSWER, None if name == "null" else name)


def documents(folder):
    return {row["seed_id"]: row for row in rows_of(folder / "out" / "tables" / "made").values() if row["seed_id"]}


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory):
    """A run, and one that finds only its stored answers, in the first release's form: with no `finish_reason`."""
    folder = tmp_path_factory.mktemp("answers")
    seeds = write_table(folder / "seeds", [{"id": name, "text": f"{name}: {text}"} for name, text in SEEDS.items()])
    with serving(model) as server:
        stage = {"job": "synthesize", "name": "made", "input": seeds, "endpoint": server.url, "model": "m"}
        recipe = write_recipe(folder, [stage | {"prompt": "Reword:{text}", "retries": 1, "max_error_rate": 1}])
        tokenmill.run(recipe)
        first, asked = documents(folder), Counter(map(name_in, server.seen))

        answers = folder / "out" / "tables" / "made" / "_tokenmill" / "answers"
        records = [json.loads(line) for file in answers.iterdir() for line in file.read_bytes().splitlines()]
        for answer in (record["answer"] for record in records):
            if answer.pop("finish_reason", None) == "eos":
                answer["text"] = "Bees huddle to"
        shutil.rmtree(folder / "out")
        answers.mkdir(parents=True)
        (answers / "1.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        server.script, server.seen = lambda seen: "Bought again", []
        tokenmill.run(recipe)
    again = Counter(map(name_in, server.seen))
    return SimpleNamespace(first=first, asked=asked, second=documents(folder), again=again)


@pytest.mark.parametrize("name", REASONING)
def test_reasoning_is_left_out_and_a_quoted_tag_is_not(made, name):
    _, reply, text = REASONING[name]
    row = made.first[name]
    assert (row["text"], row["drop_reason"]) == (
        reply if text is None else text,
        "empty_answer" if text == "" else None,
    )


@pytest.mark.parametrize("finish", FINISHES)
def test_only_a_known_finish_is_one(made, finish):
    is_failed = FINISHES[finish] == "request_failed"
    assert (made.first[finish]["drop_reason"], made.asked[finish]) == (FINISHES[finish], 1 + is_failed)
    assert not is_failed or f"finish_reason is {finish}" in made.first[finish]["error"]


def test_answers_of_the_first_release_are_judged_anew_and_only_the_unsound_are_bought_again(made):
    unsound = {"eos", "nothing-after", *(name for name, reason in FINISHES.items() if reason == "request_failed")}
    assert made.again == Counter(unsound)
    assert {name: row["text"] for name, row in made.second.items()} == {
        name: "Bought again" if name in unsound else row["text"] for name, row in made.first.items()
    }
