"""What needs no model. The whole job runs in test_real_models.py."""

import pytest

from spark_jobs.lib.endpoints.client import Client
from spark_jobs.lib.probing.remote import RemoteTarget
from spark_jobs.lib.probing.settings import ProbeSettings
from spark_jobs.lib.probing.verdicts import judge, summary
from tests.endpoints import completion, raw, serving
from tests.workspaces import write_recipe
from tokenmill.storage.location import Location

TEXT = "The ferry was built by Okonkwo in Lerwick."
PASSAGE = {"text": TEXT, "lang": "en", "terms": ["Okonkwo", "Lerwick"], "starts": [23, 34]}


def restored(tmp_path, script, **keys):
    with serving(script) as server:
        settings = ProbeSettings(endpoint=server.url, model="m", retries=0, **keys)
        with Client(settings, Location.of(tmp_path), "probe") as client:
            return RemoteTarget(settings, client).restore(PASSAGE), server.seen


def test_a_chat_model_gets_one_blank_at_a_time(tmp_path):
    result, seen = restored(tmp_path, lambda seen: "Lerwick." if "in [MASK]" in seen.prompt else "Smith")
    assert result == {"guesses": ["Smith", "Lerwick."], "recovered": ["Lerwick"], "min_k": None}
    assert {request.prompt.partition("\n\n")[2] for request in seen} == {
        TEXT.replace(term, "[MASK]") for term in PASSAGE["terms"]
    }


@pytest.mark.parametrize(
    ("echo", "min_k"),
    [
        (completion({"text": "", "logprobs": {"token_logprobs": [None, -1, -6, -2, -9]}}), -6),
        (completion({"text": "", "logprobs": {"token_logprobs": [-9]}}), None),
        (raw(400, b"echo is not supported"), None),
    ],
)
def test_a_base_model_continues_and_gives_probabilities_if_it_can(tmp_path, echo, min_k):
    def script(seen):
        return echo if seen.body.get("echo") else completion({"text": TEXT.removeprefix(seen.prompt)})

    result, seen = restored(tmp_path, script, api="completions")
    assert (result["recovered"], result["min_k"]) == (PASSAGE["terms"], min_k)
    assert {request.path for request in seen} == {"/v1/completions"}


def test_a_passage_with_a_missing_answer_gets_no_score(tmp_path):
    result, _ = restored(tmp_path, lambda seen: "Lerwick" if "in [MASK]" in seen.prompt else raw(500))
    assert result == {"verdict": "request_failed", "error": "status 500"}


def test_verdicts_are_calibrated_within_each_language():
    def passage(source, lang, recovered, terms=10):
        return {"source": source, "lang": lang, "terms": ["t"] * terms, "recovered": ["t"] * recovered}

    rows = [passage("old", "en", 3), passage("old", "en", 4), passage("old", "zh", 2), passage("old", "zh", 1)]
    rows += [passage("old", "en", 1, terms=1), passage("old", "en", 0) | {"verdict": "over_budget"}]
    rows += [passage("new", "en", number % 4) for number in range(20)]
    warnings = []
    judge(rows, ["new"], 0.05, warnings.append)
    assert [(row["verdict"], row.get("p_value")) for row in rows[:6]] == [
        ("no_evidence", 6 / 21),
        ("memorized", 1 / 21),
        ("memorized", None),
        ("no_evidence", None),
        ("too_few_terms", None),
        ("over_budget", None),
    ]
    assert len(warnings) == 1 and "in zh are not calibrated" in warnings[0]
    assert [(row["source"], row["scored"], row["memorized"], row["AUC"]) for row in summary(rows)] == [
        ("new (control)", 20, 0, None),
        ("old", 2, 1, 0.938),
        ("old", 2, 1, None),
    ]


@pytest.mark.parametrize("keys", [{}, {"model": "m"}, {"model": "m", "local_model": "folder"}])
def test_it_takes_exactly_one_target(tmp_path, refused, no_spark, keys):
    assert "either with `endpoint` and `model`" in refused("plan", write_recipe(tmp_path, [{"job": "probe"} | keys]))


def test_a_guess_is_what_follows_the_reasoning(tmp_path):
    result, _ = restored(tmp_path, lambda seen: "Okonkwo, perhaps? No.\n</think>\n\nLerwick")
    assert (result["guesses"], result["recovered"]) == (["Lerwick", "Lerwick"], ["Lerwick"])
