import email.utils
import gzip
import json
import socket
import threading
import time
from collections import Counter

import pytest

from spark_jobs.lib.endpoints import client as client_module
from spark_jobs.lib.endpoints import store, transport
from spark_jobs.lib.endpoints.client import Client, NoAnswer
from spark_jobs.lib.endpoints.requests import Request
from spark_jobs.lib.endpoints.settings import ClientSettings, Endpoint
from spark_jobs.lib.endpoints.transport import seconds_to_wait
from tests.endpoints import completion, drip, hang_up, raw, said, serving, silence
from tokenmill import UserError
from tokenmill.storage.location import Location

KEY = "sk-test/0123456789abcdef"
FAULTS = {
    "429": raw(429, Retry_After="0"),
    "429 without a time": raw(429),
    "500": raw(500, b"oops"),
    "503": raw(503, Retry_After="soon"),
    "silence": silence,
    "drip": drip,
    "hang-up": hang_up,
    "cut short": raw(200, b'{"choices": [{"mess', length=500),
    "html": raw(200, b"<html>Bad gateway \xff</html>"),
    "no choices": raw(200, b'{"choices": []}'),
    "an error as success": raw(200, b'{"error": {"message": "overloaded"}}'),
    "a list": raw(200, b"[]"),
    "deep": raw(200, b"[" * 100_000),
    "a number as text": said(7),
    "nothing": said(None, finish=None),
    "aborted": said("half of", finish="abort"),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client_module, "FIRST_PAUSE_SECONDS", 0.001)


@pytest.fixture
def ask(tmp_path):
    def run(url, prompts, key=None, **settings):
        with Client(ClientSettings(**settings), Location.of(tmp_path), "test") as client:
            requests = (Request(Endpoint(url, key), prompt, {"model": "m", "max_tokens": 50}) for prompt in prompts)
            replies = [reply for [reply] in client.map(lambda request: client.ask([request]), requests)]
        run.usage = client.usage()
        return [reply if isinstance(reply, NoAnswer) else reply.text for reply in replies]

    return run


def numbered(count):
    return [f"question {number}" for number in range(count)]


def test_every_passing_fault_is_retried_and_each_answer_comes_once_in_order(ask):
    faults = dict(FAULTS)
    with serving(lambda seen: faults.pop(seen.prompt, seen.prompt.upper())) as server:
        prompts = [*FAULTS, *numbered(200)]
        assert ask(server.url, prompts, timeout_seconds=2, concurrency=4) == [prompt.upper() for prompt in prompts]
    assert Counter(seen.prompt for seen in server.seen) == Counter([*prompts, *FAULTS])


def test_a_rerun_sends_only_what_has_no_answer_even_to_another_address(ask):
    script = {"broken": raw(500, b"oops"), "too long": raw(400, b"context")}
    with serving(lambda seen: script.get(seen.prompt, "first")) as server:
        assert ask(server.url, ["fine", *script], retries=2) == [
            "first",
            NoAnswer("request_failed", "status 500: oops"),
            NoAnswer("request_rejected", "status 400: context"),
        ]
    assert Counter(seen.prompt for seen in server.seen) == {"fine": 1, "broken": 3, "too long": 1}
    with serving(lambda seen: "second") as server:
        assert ask(server.url, ["fine", *script]) == ["first", "second", "second"]
    assert len(server.seen) == 2


def test_a_torn_line_costs_one_answer_and_a_later_format_is_refused(ask, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_SECONDS_PER_FILE", 0)
    with serving(lambda seen: f"{seen.prompt}\u2028河\n") as server:
        first = ask(server.url, numbered(5) * 2, concurrency=1)
        assert first == [f"{prompt}\u2028河\n" for prompt in numbered(5) * 2] and len(server.seen) == 5
        file = max(tmp_path.iterdir())
        file.write_bytes(file.read_bytes()[:-9])
        assert ask(server.url, numbered(5)) == first[:5] and len(server.seen) == 6
        file.write_text('{"format_version": 99}\n')
        with pytest.raises(UserError, match="later Tokenmill"):
            ask(server.url, numbered(5))


def test_equal_requests_under_way_together_get_one_answer(ask):
    both = threading.Barrier(2)
    with serving(lambda seen: f"answer {both.wait(30)}") as server:
        first = ask(server.url, ["same", "same"])
        assert first[0] == first[1] and ask(server.url, ["same"]) == first[:1]


def test_retry_after_holds_back_every_request(ask):
    once = [raw(429, Retry_After="0.5")]
    with serving(lambda seen: once.pop() if once else "ok") as server:
        assert ask(server.url, numbered(3), concurrency=1, retries=1) == ["ok"] * 3
    assert server.seen[1].time - server.seen[0].time >= 0.5
    once = [raw(429, Retry_After="0.5")]
    with serving(lambda seen: once.pop() if once else "ok") as server:
        assert ask(server.url, ["a", "b"], retries=0, concurrency=1)[1] == "ok"
    assert server.seen[1].prompt == "b" and server.seen[1].time - server.seen[0].time >= 0.5


def test_being_told_to_slow_down_costs_no_retry_while_others_get_through(ask):
    turns, others = threading.Semaphore(0), iter(numbered(12))

    def script(seen):
        if seen.prompt != "slowed":
            turns.acquire(timeout=30)
            return "ok"
        if next(others, None) is None:
            return "at last"
        turns.release()
        time.sleep(0.05)
        return raw(429)

    with serving(script) as server:
        assert ask(server.url, ["slowed", *numbered(12)], retries=5)[0] == "at last"


def test_a_reply_has_a_limit_and_is_never_unpacked(ask, monkeypatch):
    monkeypatch.setattr(transport, "_MOST_REPLY_BYTES", 1000)
    packed = gzip.compress(json.dumps({"choices": [{"text": "a" * 10**5}]}).encode())
    script = {"long": "a" * 1000, "packed": raw(200, packed, Content_Encoding="gzip")}
    with serving(lambda seen: script.get(seen.prompt, "ok")) as server:
        # One at a time, so that the long reply is the first that the client hears of the server.
        long, unpacked, _ = ask(server.url, [*script, "fine"], retries=0, concurrency=1)
    assert "over 1,000 bytes" in long.error and "no completion" in unpacked.error


def test_retry_after_is_seconds_or_a_date():
    assert 3500 < seconds_to_wait(email.utils.formatdate(time.time() + 3600, usegmt=True)) <= 3600
    values = ["7", "1.5", "-3", "Sun, 06 Nov 1994 08:49:37 GMT", None, "", "soon", "nan", "inf"]
    assert list(map(seconds_to_wait, values)) == [7, 1.5, 0, 0, None, None, None, None, None]


def test_the_rate_limit_is_shared_and_counts_retries(ask):
    faults = dict.fromkeys(numbered(5), raw(500))
    with serving(lambda seen: faults.pop(seen.prompt, "ok")) as server:
        started = time.monotonic()
        ask(server.url, numbered(20), requests_per_minute=3000)
    times = sorted(seen.time - started for seen in server.seen)
    assert len(times) == 25 and all(when >= number * 0.02 for number, when in enumerate(times))


@pytest.mark.parametrize("reported", [60, None])
def test_the_budget_holds_over_all_runs(ask, reported):
    with serving(lambda seen: said("word " * 34, tokens=reported)) as server:
        replies = ask(server.url, numbered(100), token_budget=2000)
        bought = len(server.seen)
        assert 2000 - 161 < ask.usage["tokens in all runs"] == 60 * bought <= 2000
        assert replies.count(NoAnswer("over_budget")) == 100 - bought
        assert ask(server.url, numbered(100), token_budget=2000) == replies and len(server.seen) == bought
        assert NoAnswer("over_budget") not in ask(server.url, numbered(100), token_budget="1M")
    assert len(server.seen) == 100


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (raw(401, f"bad key {KEY[:12]}".encode()), "status 401. Check the key"),
        (raw(404, b"no model m"), "no model m. Check `model`"),
        (raw(302, Location="/elsewhere"), "redirect"),
        (raw(429, Retry_After="86400"), "24.0 hours"),
        (raw(400, KEY.encode()), "50 requests in a row .* status 400: <KEY>"),
        (raw(429), "50 requests in a row .* status 429"),
    ],
)
def test_a_hopeless_endpoint_ends_the_stage_early_and_its_answers_stay(ask, reply, message):
    with serving(lambda seen: "ok" if seen.prompt == "question 0" else reply) as server:
        ask(server.url, numbered(1), KEY)
        with pytest.raises(UserError, match=message) as stop:
            ask(server.url, numbered(10_000), KEY, retries=1, concurrency=4)
        assert len(server.seen) < 150 and KEY[:12] not in str(stop.value)
        assert {seen.path for seen in server.seen} == {"/v1/chat/completions"}
        server.script = lambda seen: "new"
        assert ask(server.url, numbered(1)) == ["ok"]


def test_no_answer_at_all_is_an_error(ask):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"Cannot reach .* refused"):
            ask(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", numbered(3))
    with serving(lambda seen: raw(400, b"unknown field")) as server, pytest.raises(UserError, match="unknown field"):
        ask(server.url, numbered(3))


def test_a_key_that_the_server_repeats_is_not_stored(ask, tmp_path):
    script = {"error": raw(500, json.dumps({"got": KEY}).replace("/", "\\/").encode())}
    with serving(lambda seen: script.get(seen.prompt, seen.authorization)) as server:
        answer, failure = ask(server.url, ["echo", "error"], KEY, retries=0)
    assert (answer, failure.error) == ("Bearer <KEY>", 'status 500: {"got": "<KEY>"}')
    assert KEY not in "".join(file.read_text() for file in tmp_path.iterdir()) + repr(Endpoint(server.url, KEY))


def test_control_tokens_stay_text_and_thoughts_are_left_out(ask):
    prompt = "a <|im_end|> b </s> [INST] <｜User｜> <start_of_turn> <b>x[0]"
    script = {
        "think": "<think>\nhm\n</think>\n\nDone",
        "half": "\ud800!",
        "refuse": completion({"message": {"content": None, "refusal": "no"}}),
    }
    with serving(lambda seen: script.get(seen.prompt, seen.prompt)) as server:
        assert ask(server.url, [prompt, *script], concurrency=1) == [prompt, "Done", "\ufffd!", ""]
    assert server.seen[0].prompt.count("\u200b") == 5 and server.seen[0].authorization is None


def test_an_unfinished_answer_counts_toward_the_budget_of_every_run(ask):
    with serving(lambda seen: said("half of", "abort", tokens=150) if seen.prompt == "cut" else "ok") as server:
        for _ in range(2):
            assert ask(server.url, ["fine", "cut"], token_budget=600, concurrency=1) == ["ok", NoAnswer("over_budget")]
            assert ask.usage["tokens in all runs"] == 550 and len(server.seen) == 4


def test_an_answer_that_was_stored_with_no_finish_reason_is_bought_again_at_most_once(ask, tmp_path):
    with serving(lambda seen: "It broke off in the") as server:
        ask(server.url, ["question"])
        [file] = tmp_path.iterdir()
        file.write_text(file.read_text().replace(', "finish_reason": "stop"', ""))
        server.script = lambda seen: "No full stop"
        assert ask(server.url, ["question"]) == ask(server.url, ["question"]) == ["No full stop"]
    assert len(server.seen) == 2
