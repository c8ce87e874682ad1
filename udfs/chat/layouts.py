"""From a row of a post-training dataset to its turns: `messages`, ShareGPT, Alpaca, and preference pairs of each."""

import contextlib
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from udfs.chat.turns import CHOSEN, REJECTED, Turn

SYSTEM, USER, ASSISTANT, TOOL = "system", "user", "assistant", "tool"
_SPEAKERS = {
    SYSTEM: "system developer",
    USER: "user human prompter",
    ASSISTANT: "assistant gpt chatgpt bot model bard bing function_call",
    TOOL: "tool function observation function_response ipython",
}
_ROLES = {speaker: role for role, speakers in _SPEAKERS.items() for speaker in speakers.split()}

_LISTS = ("messages", "conversations", "conversation")
_QUESTIONS = ("instruction", "prompt", "question", "query", "problem")
_INPUTS = ("input", "context")
_ANSWERS = ("output", "response", "completion", "answer", "solution")
_SYSTEMS = ("system", "system_prompt")
# A row with one of these may be a conversation.
LEADING_FIELDS = (*_LISTS, *_ANSWERS, CHOSEN)

_JSON_TURNS = re.compile(r"\s*(?:\[\s*)?\{\s*[\"']")
_HH_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")


class NotAChatError(ValueError):
    """`reason` is the row's `drop_reason`. Without a message the row is sound, but of no use."""

    def __init__(self, reason: str, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def _invalid(message: str) -> NotAChatError:
    return NotAChatError("invalid_chat", message)


def _is_blank(value: object) -> bool:
    return value in (None, "", [], {}) or (isinstance(value, float) and math.isnan(value))


def _content(value: object, where: str) -> str:
    if _is_blank(value):
        return ""
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        if not all(isinstance(part.get("text"), str) for part in value):
            raise NotAChatError("chat_not_text")
        return "".join(part["text"] for part in value)
    if isinstance(value, bytes):
        with contextlib.suppress(UnicodeDecodeError):
            return value.decode()
    if type(value) not in (str, int, float):
        raise _invalid(f"{where} is not text")
    return str(value)


def _unpacked(value: Any) -> Any:
    """CSV, and often Parquet, hold a list as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


class _Fields:
    """A row's fields in any letter case. Those that were not taken are its `rest`."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        self.rest = dict(row)
        self.keys = {key.strip().casefold().replace(" ", "_").replace("-", "_"): key for key in reversed(self.rest)}

    def first(self, *names: str) -> str | None:
        """The key of the first that holds something, or else of the first that is there."""
        keys = [self.keys[name] for name in names if self.keys.get(name) in self.rest]
        return next((key for key in keys if not _is_blank(self.rest[key])), keys[0] if keys else None)

    def take(self, *names: str) -> Any:
        return None if (key := self.first(*names)) is None else self.rest.pop(key)


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and _Fields(value).first("role", "from") is not None


def _holds_turns(value: object) -> bool:
    value = _unpacked(value)
    return _is_message(value[0] if isinstance(value, list) and value else value)


class _Row(_Fields):
    def messages(self, key: str) -> list[Turn]:
        """What a message holds beside its role and content stays under the list's name."""
        value = _unpacked(self.rest.pop(key))
        if not isinstance(listed := [value] if isinstance(value, dict) else value, list):
            hint = "; in a string, it must be JSON" if isinstance(value, str) and _JSON_TURNS.match(value) else ""
            raise _invalid(f"`{key}` is not a list of messages{hint}")
        turns, others = [], []
        for number, message in enumerate(listed, 1):
            where = f"message {number} of `{key}`"
            if not _is_message(message):
                raise _invalid(f"{where} has no `role` or `from`")
            fields = _Fields(message)
            if (role := _ROLES.get(str(fields.take("role", "from")).strip().lower())) is None:
                raise _invalid(f"the role of {where} is none of {', '.join(_SPEAKERS)}, human and gpt")
            if not _is_blank(fields.take("tool_calls", "function_call")):
                raise NotAChatError("chat_tool_calls")
            if fields.first("content", "value", "text") is None:
                raise _invalid(f"{where} has no `content` or `value`")
            turns.append(Turn(role, _content(fields.take("content", "value", "text"), where)))
            others.append({name: other for name, other in fields.rest.items() if other is not None})
        if any(others):
            self.rest[key] = others
        return turns

    def said(self, role: str, *names: str) -> list[Turn]:
        """A field that holds either messages, or the words of this role."""
        if (key := self.first(*names)) is None:
            return []
        if _holds_turns(self.rest[key]):
            return self.messages(key)
        content = _content(self.rest.pop(key), f"`{key}`")
        return [Turn(role, content)] if content.strip() else []

    def history(self) -> list[Turn]:
        if (key := self.first("history")) and _holds_turns(self.rest[key]):
            return self.messages(key)
        if _is_blank(pairs := _unpacked(self.take("history"))):
            return []
        if not (isinstance(pairs, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)):
            raise _invalid("`history` is not a list of pairs of a question and its answer")
        roles = (USER, ASSISTANT)
        return [Turn(roles[side], _content(pair[side], "a part of `history`")) for pair in pairs for side in (0, 1)]

    def prompt(self) -> list[Turn]:
        """Alpaca's input follows its instruction, in the same turn."""
        earlier, question, given = self.history(), self.said(USER, *_QUESTIONS), self.said(USER, *_INPUTS)
        if len(question) == len(given) == 1:
            return [*earlier, Turn(USER, f"{question[0].content}\n\n{given[0].content}")]
        return earlier + question + given


def _transcript(turns: list[Turn]) -> list[Turn]:
    """Anthropic's HH-RLHF spells a whole conversation in one string."""
    if len(turns) != 1 or not turns[0].content.lstrip().startswith("Human:"):
        return turns
    parts = _HH_SPEAKER.split(turns[0].content)
    return [Turn(_ROLES[speaker.lower()], content) for speaker, content in zip(parts[1::2], parts[2::2], strict=True)]


def _pair(row: _Row, prompt: list[Turn]) -> list[Turn]:
    chosen, rejected = (_transcript(row.said(ASSISTANT, branch)) for branch in (CHOSEN, REJECTED))
    shared = 0
    while shared < min(len(chosen), len(rejected)) - 1 and chosen[shared] == rejected[shared]:
        shared += 1
    prompt = _transcript(prompt)
    if prompt and chosen and chosen[0].role != ASSISTANT:
        # The two hold whole conversations, whose start a prompt beside them usually repeats.
        prompt = [] if prompt[-1].role == USER or prompt[0] == chosen[0] else prompt
    elif prompt and prompt[-1] in (Turn(ASSISTANT, ""), *chosen[:1]):
        prompt = prompt[:-1]
    branches = {CHOSEN: chosen[shared:], REJECTED: rejected[shared:]}
    if not all(map(_has_answer, branches.values())):
        raise NotAChatError("chat_no_answer")
    answers = [turn._replace(branch=branch) for branch, turns in branches.items() for turn in turns]
    return prompt + chosen[:shared] + answers


def _has_answer(turns: list[Turn]) -> bool:
    return any(turn.role == ASSISTANT and turn.content.strip() for turn in turns)


def turns_of(fields: Mapping[str, Any], list_fields: tuple[str, ...] = ()) -> tuple[list[Turn], dict[str, Any]]:
    """A row's turns and its other fields. `list_fields` are further keys that may hold its messages."""
    row = _Row(fields)
    listed = next((key for key in list_fields if _holds_turns(fields[key])), None) or row.first(*_LISTS)
    if listed and _is_blank(fields[listed]) and row.first(*_ANSWERS, CHOSEN):
        listed = None
    is_pair = any(not _is_blank(fields[key]) for branch in (CHOSEN, REJECTED) if (key := row.first(branch)))
    if is_pair and row.first(CHOSEN) and row.first(REJECTED):
        turns = _pair(row, row.messages(listed) if listed else row.prompt())
    elif listed:
        turns = [] if _is_blank(fields[listed]) else row.messages(listed)
    elif row.first(*_ANSWERS, CHOSEN) and row.first(*_QUESTIONS, *_INPUTS):
        turns = row.prompt() + row.said(ASSISTANT, *_ANSWERS, CHOSEN)
    else:
        raise NotAChatError("missing_text_field")
    if not _has_answer(turns):
        raise NotAChatError("chat_no_answer")
    if all(turn.role == ASSISTANT for turn in turns):
        raise NotAChatError("chat_no_prompt")
    return (turns if turns[0].role == SYSTEM else row.said(SYSTEM, *_SYSTEMS) + turns), row.rest
