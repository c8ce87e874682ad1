"""One request to an endpoint, and what its reply or its failure means."""

import email.utils
import json
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spark_jobs.lib.endpoints.settings import Endpoint
from tokenmill.errors import UserError

_MOST_REPLY_BYTES = 2**25
_ERROR_CHARS = 300
_LONGEST_WAIT = 3600
_PASSING = (408, 409, 425, 429)
_KEY_ADVICE = "Check the key, and that `api_key_env` names its variable."
# No other request would fare better.
_HOPELESS = {
    **dict.fromkeys((401, 403), _KEY_ADVICE),
    402: "The account has no credit left.",
    **dict.fromkeys((404, 405), "Check `model`, and `endpoint`, which mostly ends in /v1."),
    **dict.fromkeys(range(300, 400), "A redirect would take the key along, so set `endpoint` to the final address."),
}
UNFINISHED = "unfinished"
# Any other `finish_reason` is no finish: vLLM's and SGLang's `abort`, a tool call, or Ollama's null when a runner dies.
_FINISHES = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **dict.fromkeys(("content_filter", "refusal"), "refused"),
    "repetition": "looping",
}
# JSON can spell half of a surrogate pair, which no table can hold.
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Answer:
    text: str
    finish: str  # `stop`, `length`, `refused`, `looping` or `unfinished`
    tokens: int | None  # of the prompt and the answer, as the server counts them
    logprobs: list[float] | None = None  # of all tokens but the first, if the request asked for an echo
    finish_reason: str | None = None  # as the server gave it. An answer stored without one has an unchecked `finish`


class Rejected(Exception):
    """The endpoint will not take this request, such as one that is too long."""


class Passing(Exception):
    """A failure that may be gone on another try."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


def seconds_to_wait(retry_after: str | None) -> float | None:
    """The header is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    try:
        seconds = float(retry_after or "")
    except ValueError:
        try:
            date = email.utils.parsedate_tz(retry_after or "")
            seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None


def post(endpoint: Endpoint, body: dict[str, Any], timeout: float) -> Answer:
    import httpx

    from tokenmill.storage.web import web_client

    url = endpoint.url + ("/chat/completions" if "messages" in body else "/completions")
    headers = {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    )
    deadline, status = time.monotonic() + timeout, None
    try:
        # httpx's `json=` cannot spell half of a surrogate pair.
        with web_client(timeout).stream("POST", url, content=json.dumps(body), headers=headers) as response:
            # A server whose reply breaks off has still been reached.
            status = response.status_code
            content = _read(response.iter_raw(), deadline)
    except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise Passing(_quoted(f"{type(error).__name__}: {error}", endpoint), status) from None
    if not response.is_success:
        raise _failure(response.status_code, response.headers.get("Retry-After"), content, endpoint)
    try:
        return _answer(json.loads(content), endpoint)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        start = _quoted(content.decode(errors="replace"), endpoint)
        raise Passing(f"the reply is no completion: {start}", response.status_code) from None


def _read(blocks: Iterator[bytes], deadline: float) -> bytes:
    """A socket's time-out starts afresh with every byte, so it alone would wait for ever on a reply that drips."""
    content = bytearray()
    for block in blocks:
        content += block
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        if len(content) > _MOST_REPLY_BYTES:
            raise OSError(f"the reply is over {_MOST_REPLY_BYTES:,} bytes")
    return bytes(content)


def _storable(text: str, endpoint: Endpoint) -> str:
    # Local servers take stand-ins such as `x` or `EMPTY`, which are words in an honest answer.
    is_secret = endpoint.key is not None and len(endpoint.key) >= 8
    return _SURROGATE.sub("\ufffd", text.replace(endpoint.key or "", "<KEY>") if is_secret else text)


def _quoted(text: str, endpoint: Endpoint) -> str:
    # An error page is often JSON, in which a slash may be escaped.
    return " ".join(_storable(text.replace("\\/", "/"), endpoint).split())[:_ERROR_CHARS]


def _failure(status: int, retry_after: str | None, content: bytes, endpoint: Endpoint) -> Exception:
    advice = _HOPELESS.get(status)
    # A complaint about a key may quote a part of it, which no search for the whole would find.
    detail = "" if advice == _KEY_ADVICE else _quoted(content.decode(errors="replace"), endpoint)
    message = f"status {status}" + (f": {detail}" if detail else "")
    if advice:
        return UserError(f"{endpoint.url} answered with {message}. {advice}")
    if status < 500 and status not in _PASSING:
        return Rejected(message)
    wait = seconds_to_wait(retry_after)
    if wait and wait > _LONGEST_WAIT:
        return UserError(f"{endpoint.url} asks for a wait of {wait / 3600:.1f} hours. Run the stage again then.")
    return Passing(message, status, wait)


def _answer(reply: Any, endpoint: Endpoint) -> Answer:
    choice = reply["choices"][0]
    message = choice["message"] if "message" in choice else {"content": choice["text"]}
    reason = _quoted(str(choice.get("finish_reason") or "null"), endpoint)
    finish = "refused" if message.get("refusal") else _FINISHES.get(reason.lower(), UNFINISHED)
    if not isinstance(text := message.get("content"), str | None):
        raise ValueError
    usage = reply.get("usage") or {}
    tokens = usage.get("total_tokens") or (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
    logprobs = (choice.get("logprobs") or {}).get("token_logprobs") or []
    # Only the first token of a prompt has no probability: a server that ignores `echo` gives one for each.
    echoed = [float(value) for value in logprobs[1:]] if logprobs[:1] == [None] else None
    return Answer(_storable(text or "", endpoint), finish, int(tokens) if 0 < tokens < 2**31 else None, echoed, reason)
