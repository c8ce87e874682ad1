"""Asking many questions at once, within a stage's limits, and never the same one twice."""

import collections
import dataclasses
import logging
import random
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import tenacity

from spark_jobs.lib.endpoints.limits import Budget, Pace, Stopped
from spark_jobs.lib.endpoints.settings import ClientSettings, Endpoint
from spark_jobs.lib.endpoints.store import AnswerStore
from spark_jobs.lib.endpoints.transport import Answer, Passing, Rejected, post
from tokenmill.errors import UserError
from tokenmill.runtime.stage import Stage
from tokenmill.storage.digests import digest
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import side_file

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")

FAILED, REJECTED, OVER_BUDGET = "request_failed", "request_rejected", "over_budget"
FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60
_FAILURES_IN_A_ROW = 50
_REPORT_SECONDS = 30
# Work taken on ahead, for each request under way, so that one slow answer does not idle the rest.
_AHEAD = 8
# No token is shorter than a byte. A chat template and a picture add at most about this many.
_TEMPLATE_TOKENS, _PICTURE_TOKENS = 100, 4000
_BYTES_PER_TOKEN = 3
# Servers read these in a message as control tokens. A zero-width space after the bracket keeps them text.
_CONTROL = r"[|｜]|/?s>|/?INST\]|(?:start|end)_of_(?:turn|image)>|(?:bos|eos|image)>"
_AS_CONTROL, _AS_TEXT = re.compile(rf"(?<=[<\[])(?={_CONTROL})"), re.compile(rf"(?<=[<\[])\u200b(?={_CONTROL})")
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Picture:
    name: str  # stands for the content, so that a stored answer is found without drawing it
    draw: Callable[[], str]  # gives a data URL


@dataclass(frozen=True)
class Request:
    endpoint: Endpoint
    prompt: str
    parameters: dict[str, Any]  # the rest of the body: `model`, `max_tokens` and so on
    seed: int = 0  # tells apart the samples for one prompt
    is_chat: bool = True
    picture: Picture | None = None

    @property
    def key(self) -> str:
        return digest(self.prompt, self.parameters, self.seed, self.is_chat, self.picture and self.picture.name)

    @property
    def most_tokens(self) -> int:
        answer = max(int(self.parameters.get(name) or 0) for name in ("max_tokens", "max_completion_tokens"))
        return len(self.prompt.encode()) + _TEMPLATE_TOKENS + _PICTURE_TOKENS * bool(self.picture) + answer

    def body(self) -> dict[str, Any]:
        content: Any = _AS_CONTROL.sub("\u200b", self.prompt)
        if self.picture:
            picture = {"type": "image_url", "image_url": {"url": self.picture.draw()}}
            content = [picture, {"type": "text", "text": content}]
        given = {name: value for name, value in ({"seed": self.seed} | self.parameters).items() if value is not None}
        return given | ({"messages": [{"role": "user", "content": content}]} if self.is_chat else {"prompt": content})


@dataclass(frozen=True)
class NoAnswer:
    reason: str
    error: str | None = None


class Client:
    """Leaving the `with` block waits for the requests under way, and stores their answers."""

    def __init__(self, settings: ClientSettings, folder: Location, name: str) -> None:
        self.counts = collections.Counter[str]()  # `new`, `stored`, and the reasons of `NoAnswer`
        self._settings, self._name = settings, name
        self._store = AnswerStore(folder)
        self._stopping = threading.Event()
        self._pace = Pace(settings.requests_per_minute, self._stopping)
        self._budget = Budget(settings.token_budget, self._store.tokens)
        self._workers, self._senders = (ThreadPoolExecutor(settings.concurrency) for _ in range(2))
        self._lock = threading.Lock()
        self._reached: set[str] = set()
        self._streaks = collections.Counter[str]()
        self._last_error: str | None = None
        self._fatal: UserError | None = None
        self._reported = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stopping.set()
        try:
            self._workers.shutdown(cancel_futures=True)
            self._senders.shutdown(cancel_futures=True)
        finally:
            self._store.close()
        if isinstance(error, Stopped) and self._fatal:
            raise self._fatal from None
        if error is None and self._last_error and not (self.counts["new"] or self.counts["stored"]):
            raise UserError(f"No request was answered. The last one got: {self._last_error}")

    @classmethod
    def of(cls, stage: Stage[Any]) -> Self:
        return cls(stage.settings, side_file(stage.output, "answers", ""), stage.name)

    def usage(self) -> dict[str, int]:
        unanswered = self.counts.total() - self.counts["new"] - self.counts["stored"]
        answers = {"new answers": self.counts["new"], "stored answers": self.counts["stored"], "unanswered": unanswered}
        return answers | {"tokens in all runs": self._budget.spent}

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`work`, which may call `ask`, on many items at once. The results come in order."""
        pending = collections.deque[Future[R]]()
        for item in items:
            pending.append(self._workers.submit(work, item))
            if len(pending) > _AHEAD * self._settings.concurrency:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def ask(self, requests: Iterable[Request]) -> list[Answer | NoAnswer]:
        return list(self._senders.map(self._reply_to, requests))

    def _reply_to(self, request: Request) -> Answer | NoAnswer:
        try:
            stored = self._store.get(request.key)
            reply = stored or self._buy(request)
            self._count(request.endpoint, reply, stored is not None)
        except UserError as error:
            self._fatal = self._fatal or error
            self._stopping.set()
            raise
        if isinstance(reply, NoAnswer):
            return reply
        return dataclasses.replace(reply, text=_AS_TEXT.sub("", _THOUGHTS.sub("", reply.text)))

    def _count(self, endpoint: Endpoint, reply: Answer | NoAnswer, was_stored: bool) -> None:
        with self._lock:
            if isinstance(reply, Answer):
                self.counts["stored" if was_stored else "new"] += 1
                self._streaks[endpoint.url] = 0
            else:
                self.counts[reply.reason] += 1
                self._streaks[endpoint.url] += reply.error is not None
                self._last_error = reply.error or self._last_error
                if self._streaks[endpoint.url] >= _FAILURES_IN_A_ROW:
                    raise UserError(
                        f"{_FAILURES_IN_A_ROW} requests in a row to {endpoint.url} failed, the last with "
                        f"{self._last_error}. The answers so far are stored, and a rerun goes on from them."
                    )
            if time.monotonic() > self._reported + _REPORT_SECONDS:
                self._reported = time.monotonic()
                log.info("%s: %s", self._name, ", ".join(f"{n:,} {what}" for what, n in self.usage().items()))

    def _buy(self, request: Request) -> Answer | NoAnswer:
        if self._stopping.is_set():
            raise Stopped
        if not self._budget.reserve(request.most_tokens):
            return NoAnswer(OVER_BUDGET)
        used = 0
        try:
            if isinstance(reply := self._send(request), NoAnswer):
                return reply
            text_tokens = len((request.prompt + reply.text).encode()) // _BYTES_PER_TOKEN
            used = reply.tokens or min(request.most_tokens, text_tokens + _PICTURE_TOKENS * bool(request.picture))
            return self._store.put(request.key, dataclasses.replace(reply, tokens=used))
        finally:
            self._budget.settle(request.most_tokens, used)

    def _post(self, endpoint: Endpoint, body: dict[str, Any]) -> Answer:
        self._pace.wait_for_turn()
        return post(endpoint, body, self._settings.timeout_seconds)

    def _send(self, request: Request) -> Answer | NoAnswer:
        url, failures, answered = request.endpoint.url, 0, self.counts["new"]

        def pause_after(attempt: Any) -> float:
            """tenacity asks this after every failure, and only then whether to stop."""
            nonlocal failures, answered
            failure: Passing = attempt.outcome.exception()
            if failure.status:
                self._reached.add(url)
            if failure.wait is not None:
                self._pace.pause(failure.wait)
            # While others get through, being told to slow down is no sign that this request never will.
            failures += failure.status != 429 or self.counts["new"] == answered
            answered = self.counts["new"]
            longest = min(_LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2.0 ** max(0, failures - 1))
            return 0 if failure.wait else longest * random.uniform(0.5, 1)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Passing),
            wait=pause_after,
            stop=lambda _: failures > self._settings.retries,
            sleep=self._stopping.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            answer = retrying(self._post, request.endpoint, request.body())
        except Rejected as rejection:
            return NoAnswer(REJECTED, str(rejection))
        except Passing as failure:
            if url not in self._reached and not str(failure).endswith("timed out"):
                raise UserError(f"Cannot reach {url} ({failure}).") from None
            return NoAnswer(FAILED, str(failure))
        self._reached.add(url)
        return answer
