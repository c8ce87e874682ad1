"""One new document, from a passage or a topic."""

from dataclasses import dataclass
from typing import Any

from spark_jobs.lib.endpoints.client import Client, NoAnswer
from spark_jobs.lib.endpoints.requests import Request
from spark_jobs.lib.endpoints.spool import Row
from spark_jobs.lib.synthesis.settings import SynthesisSettings, Writer
from spark_jobs.lib.synthesis.templates import builtin_prompt, filled, solving_prompt
from udfs.synthesis.agreement import majority
from udfs.synthesis.answers import fault_of, without_preamble


@dataclass(frozen=True)
class Order:
    row: Row  # the columns that are known before the answer
    topic: str | None
    passage: str | None
    seed: int
    turn: int  # picks the audience


def unanswered(reply: NoAnswer) -> Row:
    return {"text": "", "drop_reason": reply.reason, "error": reply.error}


def write(order: Order, settings: SynthesisSettings, client: Client) -> Row:
    from udfs.text.language import identify

    writer, material = settings.writer(order.topic), order.passage or order.topic or ""
    language = identify(material, order.row.get("kind", "prose"))[0]
    template: Any = writer.template
    prompt = settings.prompt if template == "prompt" else builtin_prompt(template, language, bool(order.passage))
    prompt = filled(prompt or "", language, material, order.topic or "", order.turn)
    [reply] = client.ask([Request(writer.endpoint, prompt, writer.parameters, order.seed)])

    keeps_kind = template == "rephrase" and order.row.get("kind") == "math"
    # An exercise is mostly a listing, which the rules for prose would misjudge.
    kind = "math" if template == "math" or keeps_kind else "code" if template == "code" else "prose"
    row = order.row | {"model": writer.model, "template": template, "kind": kind}
    if isinstance(reply, NoAnswer):
        return row | unanswered(reply)
    text = without_preamble(reply.text)
    row |= {"text": text, "drop_reason": fault_of(text, reply.finish, material)}
    if template == "math" and not row["drop_reason"]:
        row |= _solved(row, solving_prompt(text, language), order.seed, settings.solutions, writer, client)
    return row


def _solved(problem: Row, prompt: str, seed: int, count: int, writer: Writer, client: Client) -> Row:
    replies = client.ask(Request(writer.endpoint, prompt, writer.parameters, seed + n) for n in range(count))
    solutions = []
    for reply in replies:
        if isinstance(reply, NoAnswer):
            return unanswered(reply) | {"text": problem["text"]}
        solutions.append((without_preamble(reply.text), fault_of(reply.text, reply.finish)))
    solution, fault = solutions[0]
    meta = problem["meta"]
    if count > 1 and (sound := [text for text, reason in solutions if not reason]):
        agreed, votes = majority(sound, count)
        solution, fault = agreed or sound[0], None if agreed else "answers_disagree"
        meta = meta | {"solutions": count, "agreeing": votes}
    return {"text": f"{problem['text']}\n\n{solution}", "drop_reason": fault, "meta": meta}
