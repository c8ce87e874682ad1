import base64
import json
import re
import shutil
import struct
import zlib
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokenmill
from spark_jobs.lib.sampling.quotas import drawn, levelled
from tests.endpoints import raw, said, serving
from tests.udfs.documents.conftest import Samples
from tests.workspaces import rows_of, write_recipe, write_table
from tokenmill.cli import main

KEY = "sk-test-0123456789abcdef"
SEEDS = {
    "plain": ("nature", "Bees keep {topic} and {0} warm in winter."),
    "chinese": ("nature", "蜜蜂在冬天抱成一团取暖。"),
    "long": ("nature", "".join(f"Paragraph {n} tells of the tides at some length. " * 3 + "\n\n" for n in range(3))),
    "refused": ("nature", "A seed to be REFUSED."),
    "cut": ("nature", "A seed to be CUT."),
    "loop": ("nature", "A seed to LOOP."),
    "flaky": ("nature", "A FLAKY seed."),
    "down": ("nature", "A seed that finds the server DOWN."),
    "sure": ("sums", "An EASY sum."),
    "unsure": ("sums", "A HARD sum."),
}
NOWHERE = "http://endpoint.invalid/v1"  # only for `plan`, which sends nothing


def model(flaky):
    def script(seen):
        prompt, seed = seen.prompt, seen.body["seed"]
        if "\\boxed" in prompt:
            return f"So it is \\boxed{{{seed if 'HARD' in prompt else 4 + (seed % 3 == 0)}}}"
        replies = {
            "EASY": "An EASY problem?",
            "HARD": "A HARD problem?",
            "REFUSED": "I'm sorry, but I can't help with that.",
            "CUT": said("It began well and", "length"),
            "LOOP": "and again " * 80,
            "DOWN": raw(500, f"no luck for {seen.authorization}".encode()),
            "FLAKY": flaky.pop() if "FLAKY" in prompt and flaky else "It came through in the end.",
            "蜜蜂": "冬天，蜜蜂靠抱团来保持温度。",
        }
        return next((reply for word, reply in replies.items() if word in prompt), "Sure! Here it is:\nThe same text.")

    return script


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory):
    """A first run, and a second after the server has recovered."""
    folder = tmp_path_factory.mktemp("synthesize")
    seeds = [{"id": name, "topic": topic, "text": text, "license": "MIT"} for name, (topic, text) in SEEDS.items()]
    flaky = [raw(429, Retry_After="0"), raw(200, b"{")]
    with pytest.MonkeyPatch.context() as patch, serving(model(flaky)) as general, serving(model([])) as special:
        patch.setenv("TEST_KEY", KEY)
        patch.setattr("spark_jobs.lib.endpoints.client.FIRST_PAUSE_SECONDS", 0.001)
        stage = {
            "job": "synthesize",
            "name": "made",
            "input": write_table(folder / "seeds", seeds),
            "endpoint": general.url,
            "model": "general",
            "api_key_env": "TEST_KEY",
            "topic_column": "topic",
            "domains": {"sums": {"model": "special", "template": "math", "endpoint": special.url}},
            "solutions": 3,
            "passage_size": 180,
        }
        recipe, table = write_recipe(folder, [stage]), folder / "out" / "tables" / "made"
        tokenmill.run(recipe)
        first, seen = rows_of(table), general.seen + special.seen
        general.script, general.seen = lambda seen: "Back again.", []
        special.seen = []
        write_recipe(folder, [stage, {"job": "dedup_exact", "sources": ["made"]}])
        ran = [tokenmill.run(recipe), tokenmill.run(recipe)]
    return SimpleNamespace(
        folder=folder, first=first, second=rows_of(table), seen=seen, later=general.seen + special.seen, ran=ran
    )


def by_seed(rows):
    return {row["seed_id"]: row for row in rows.values() if row["source"] == "made"}


def test_seeds_pass_through_and_each_passage_gives_one_marked_row(made):
    assert {name: made.first[name]["text"] for name in SEEDS} == {name: text for name, (_, text) in SEEDS.items()}
    new = [row for row in made.first.values() if row["source"] == "made"]
    assert Counter(row["seed_id"] for row in new) == Counter([*SEEDS, "long", "long"])
    assert all(re.fullmatch("[0-9a-f]{32}", row["id"]) and row["license"] == "MIT" for row in new)
    assert {(row["topic"], row["model"], row["template"], row["kind"]) for row in new} == {
        ("nature", "general", "rephrase", "prose"),
        ("sums", "special", "math", "math"),
    }
    rows = by_seed(made.first)
    assert (rows["plain"]["text"], rows["chinese"]["lang"]) == ("The same text.", "zh")
    assert {name: row["drop_reason"] for name, row in rows.items() if not row["kept"]} == {
        "refused": "refused_answer",
        "cut": "truncated_answer",
        "loop": "looping_answer",
        "down": "request_failed",
        "unsure": "answers_disagree",
    }
    assert rows["sure"]["text"] == "An EASY problem?\n\nSo it is \\boxed{4}"
    assert json.loads(rows["sure"]["meta"])["agreeing"] == 2


def test_prompts_hold_the_seed_as_it_is_in_its_language(made):
    prompts = [seen.prompt for seen in made.seen]
    assert any(SEEDS["plain"][1] in prompt for prompt in prompts)
    assert any("蜜蜂" in prompt and "改写" in prompt for prompt in prompts)


def test_a_rerun_asks_only_for_what_failed_and_then_has_nothing_to_do(made):
    assert made.ran == [["made", "dedup_exact"], []]
    assert ["DOWN" in seen.prompt for seen in made.later] == [True]
    assert made.second.keys() == made.first.keys()
    assert [row["text"] for name, row in made.second.items() if row["text"] != made.first[name]["text"]] == [
        "Back again."
    ]


def test_later_stages_treat_the_new_documents_as_a_source(made):
    rows = rows_of(made.folder / "out" / "tables" / "dedup_exact").values()
    assert [row["text"] for row in rows if row["duplicate_of"]] == ["The same text."] * 3


def test_the_key_goes_to_its_own_endpoint_and_into_no_file(made):
    assert {(seen.body["model"], seen.authorization) for seen in made.seen} == {
        ("general", f"Bearer {KEY}"),
        ("special", None),
    }
    assert by_seed(made.first)["down"]["error"] == "status 500: no luck for Bearer <KEY>"
    assert not [path for path in made.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_topics_that_have_least_get_most_within_the_budget(spark, tmp_path, caplog):
    seeds = [
        {"id": str(n), "text": "A text.", "field": field} for n, field in enumerate(["law"] * 9 + ["art"] * 2 + [None])
    ]
    with serving(lambda seen: f"Lesson {seen.body['seed']}") as server:
        stage = {
            "job": "synthesize",
            "input": write_table(tmp_path / "seeds", seeds),
            "endpoint": server.url,
            "model": "m",
            "topics": ["law", "art", "天文"],
            "topic_column": "field",
            "fill_gaps": True,
            "documents": 8,
            "prompt": "{topic}",
            "parameters": {"max_tokens": 10, "temperature": None},
            "token_budget": 750,
        }
        tokenmill.run(write_recipe(tmp_path, [stage]))
    new = [row for row in rows_of(tmp_path / "out" / "tables" / "synthesize").values() if row["model"]]
    assert Counter(row["field"] for row in new) == {"art": 3, "天文": 5}
    assert Counter(row["drop_reason"] for row in new) == {None: 7, "over_budget": 1} and "token_budget" in caplog.text
    assert len({row["text"] for row in new if row["kept"]}) == len(server.seen) == 7
    assert set(server.seen[0].body) == {"model", "messages", "max_tokens", "seed"}


def test_seeds_are_drawn_from_the_topics_that_have_least(spark, tmp_path):
    fields = ["law"] * 9 + ["art"] * 2 + ["sea"] * 5 + [None]
    seeds = [{"id": str(n), "text": f"On {field}.", "field": field} for n, field in enumerate(fields)]
    with serving(lambda seen: f"Lesson {seen.body['seed']}") as server:
        stage = {"job": "synthesize", "input": write_table(tmp_path / "seeds", seeds), "endpoint": server.url}
        choice = {"model": "m", "template": "qa", "topic_column": "field", "fill_gaps": True, "documents": 7}
        tokenmill.run(write_recipe(tmp_path, [stage | choice]))
    new = [row for row in rows_of(tmp_path / "out" / "tables" / "synthesize").values() if row["model"]]
    uses = Counter(int(row["seed_id"]) for row in new)
    assert sorted((fields[seed], count) for seed, count in uses.items()) == [("art", 2), ("art", 3), *[("sea", 1)] * 2]
    assert len({row["text"] for row in new}) == len(server.seen) == 7


def test_scans_are_read_page_by_page_with_no_other_stage(spark, tmp_path, capsys):
    files = {
        "book.pdf": Samples.pdf([None, None, []]),
        "typed.PDF": Samples.pdf([[(50, 700, "These words are real text.")]]),
        "torn.pdf": Samples.pdf([None])[:60],
        "notes.txt": b"notes",
    }
    (tmp_path / "scans").mkdir()
    for name, content in files.items():
        (tmp_path / "scans" / name).write_bytes(content)

    def read(seen):
        png = base64.b64decode(seen.body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
        assert struct.unpack(">II", png[16:24]) == (1200, 1600)
        return "" if zlib.decompress(png[41:-16])[1201 * 800 + 600] == 255 else "A grey page."

    with serving(read) as server:
        stage = {"job": "synthesize", "endpoint": server.url, "model": "eyes", "scans": "scans"}
        recipe, table = write_recipe(tmp_path, [stage]), tmp_path / "out" / "tables" / "synthesize"
        main(["plan", str(recipe)])
        tokenmill.run(recipe)
        rows = rows_of(table, "origin")
        assert {origin: row["drop_reason"] or row["text"] for origin, row in rows.items()} == {
            "book.pdf#1": "A grey page.\n\nA grey page.",
            "typed.PDF#1": "has_text_layer",
            "torn.pdf#1": "truncated_file",
            "notes.txt#1": "unsupported_format",
        }
        shutil.copy(tmp_path / "scans" / "book.pdf", tmp_path / "scans" / "copy.pdf")
        assert tokenmill.run(recipe) == ["synthesize"]
    assert rows_of(table, "origin")["copy.pdf#1"]["kept"] and len(server.seen) == 3
    main(["why", str(tmp_path / "out"), "book.pdf#1"])
    assert "model=eyes" in capsys.readouterr().out


def test_draws_are_exact_and_a_larger_draw_holds_a_smaller(spark):
    documents = spark.range(600).selectExpr(
        "string(id) as id", "case when id < 597 then 'big' else 'small' end as group"
    )
    sizes, stage = {"big": 597, "small": 3}, SimpleNamespace(spark=spark, seed=3)
    few, more = (drawn(documents, sizes, {"big": n, "small": 7}, stage).collect() for n in (10, 50))
    assert sorted(row.draws for row in few) == [1] * 10 + [2, 2, 3]
    assert set(few) < set(more) and len(more) == 53


@given(st.dictionaries(st.text("abc", max_size=2), st.integers(0, 30), min_size=1), st.integers(1, 100))
def test_levelling_is_giving_each_document_to_the_smallest_topic(sizes, total):
    expected = dict(sizes)
    for _ in range(total):
        expected[min(expected, key=expected.get)] += 1
    assert levelled(sizes, total) == {name: size - sizes[name] for name, size in expected.items() if size > sizes[name]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"endpoint": None}, "endpoint: this key is required"),
        ({"endpoint": "localhost:8000"}, "write it as an address"),
        ({"endpoint": f"http://me:{KEY}@127.0.0.1/v1"}, "no password or query"),
        ({"endpoint": f"http://127.0.0.1/v1?key={KEY}"}, "no password or query"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"api_key": KEY}, "Did you mean 'api_key_env'"),
        ({"api_key_env": "UNSET_TEST_KEY"}, "UNSET_TEST_KEY is not set"),
        ({"api_key_env": "TORN_TEST_KEY"}, "no key has"),
        ({"topics": None}, "It needs seed documents, `topics` or `scans`"),
        ({"template": "rephrase"}, "needs seed documents"),
        ({"prompt": "Write about {subject}"}, "neither {text} nor {topic}"),
        ({"fill_gaps": True}, "needs `documents`"),
        ({"solutions": 3}, "`template: math`"),
        ({"domains": {"tide": {"model": "x"}}}, "Did you mean 'tides'"),
        ({"parameters": {"stream": True}}, "sets 'stream' itself"),
        ({"scans": "."}, "`scans` does not go with `topics`"),
        ({"scans": ".", "topics": None}, "there is no .pdf file"),
    ],
)
def test_what_is_wrong_is_said_before_spark_and_repeats_no_key(tmp_path, refused, no_spark, monkeypatch, keys, message):
    monkeypatch.setenv("TORN_TEST_KEY", f"{KEY}\nX: y")
    stage = {"job": "synthesize", "endpoint": NOWHERE, "model": "m", "topics": ["tides"]} | keys
    said = refused("plan", write_recipe(tmp_path, [{key: value for key, value in stage.items() if value}]))
    assert message in said and KEY not in said
