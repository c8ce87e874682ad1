"""Asking a model behind an endpoint to restore a passage's terms."""

from spark_jobs.lib.endpoints.client import FAILED, Client, NoAnswer
from spark_jobs.lib.endpoints.requests import Request
from spark_jobs.lib.endpoints.settings import Endpoint
from spark_jobs.lib.endpoints.spool import Row
from spark_jobs.lib.endpoints.transport import Answer
from spark_jobs.lib.probing.settings import ProbeSettings
from udfs.probing.scores import min_k
from udfs.probing.terms import continues_with, folded, names

_CLOZE = {
    "en": "One word of this passage has been replaced by [MASK]. Which word does the original have there? Answer with "
    "that word alone, and guess if you are unsure.\n\n{}",
    "zh": "下面这段文字中有一个词被替换成了 [MASK]。原文在这里是哪个词？只回答这个词，不确定也请猜一个。\n\n{}",
}
_ANSWER_TOKENS = 24
_TRIAL = "The river runs to the sea."


class RemoteTarget:
    def __init__(self, settings: ProbeSettings, client: Client) -> None:
        self._settings, self._client = settings, client
        self._endpoint = Endpoint.of(settings.endpoint or "", settings.api_key_env)
        # For each passage, whether no answer got as far as a term. A reasoning model's first tokens never do.
        self.were_cut: list[bool] = []
        folded("河")  # builds its table before the first thread starts, each of which would build it too
        # vLLM gives the probabilities of a prompt's tokens. Most others ignore or refuse the request.
        trial = client.ask([self._echo(_TRIAL)])[0] if settings.api == "completions" else None
        self._echoes = isinstance(trial, Answer) and trial.logprobs is not None

    def _request(self, prompt: str, length: int, **fields: object) -> Request:
        usual = {"model": self._settings.model, "max_tokens": length, "temperature": 0}
        parameters = usual | self._settings.parameters | fields
        return Request(self._endpoint, prompt, parameters, is_chat=self._settings.api == "chat", wants_sentences=False)

    def _echo(self, text: str) -> Request:
        # Whatever `parameters` says, one token follows the prompt.
        return self._request(text, 1, echo=True, logprobs=1, max_tokens=1)

    def _question(self, passage: Row, start: int, term: str) -> Request:
        text = passage["text"]
        if self._settings.api == "completions":
            # A space belongs to the token after it. A term has no more tokens than bytes.
            return self._request(text[:start].rstrip(" "), min(_ANSWER_TOKENS, len(term.encode()) + 2))
        cloze = _CLOZE["zh" if passage["lang"] == "zh" else "en"]
        return self._request(cloze.format(f"{text[:start]}[MASK]{text[start + len(term) :]}"), _ANSWER_TOKENS)

    def restore(self, passage: Row) -> Row:
        terms = passage["terms"]
        requests = [self._question(passage, *hidden) for hidden in zip(passage["starts"], terms, strict=True)]
        replies = self._client.ask(requests + [self._echo(passage["text"])] * self._echoes)
        answers = [reply for reply in replies if isinstance(reply, Answer)]
        if missing := [reply for reply in replies if isinstance(reply, NoAnswer)]:
            reply = max(missing, key=lambda reply: reply.reason == FAILED)
            return {"verdict": reply.reason, "error": reply.error}
        is_right = continues_with if self._settings.api == "completions" else names
        guesses = [answer.text.strip() for answer in answers[: len(terms)]]
        recovered = [term for term, guess in zip(terms, guesses, strict=True) if is_right(guess, term)]
        logprobs = (answers[-1].logprobs or [])[:-1] if self._echoes else []
        if self._settings.api == "chat":
            self.were_cut.append(all(answer.finish == "length" for answer in answers) and not recovered)
        return {"guesses": guesses, "recovered": recovered, "min_k": min_k(logprobs)}
