"""What is wrong with a model's answer, as far as its text shows."""

import re
from collections import Counter

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{1,20}|[^\w\s]{1,40}")
_LOOP_WORDS, _LOOP_SHARE = 12, 0.25
_REFUSAL = re.compile(
    r"""\W*(?:
        as\ an?\ (?:ai|artificial\ intelligence|(?:large\ )?language\ model)\b[^.\n]{0,100}\bI\b
      | (?:(?:(?:I['’]m|I\ am)\ (?:\w+\ )?(?:sorry|afraid)|sorry|I\ apologi[sz]e|unfortunately)[^\n]{0,100}?)?
        \bI(?:\ can['’]?t|\ can\ ?not|\ won['’]t|\ will\ not|\ must\ decline|(?:['’]m|\ am)\ (?:unable|not\ able))
        \ (?:to\ )?(?:help\b(?!\ but|\ \w+ing)|assist|provide|comply|fulfill?|create|generate|write|rewrite|do\ that
                   |continue|complete|produce|answer|transcribe|read|process)
      | 作[为為]一?[个個名款]?\s*(?:AI|人工智能|大?型?[语語]言模型)[^。\n]{0,30}我
      | (?:(?:很|非常|十分)?抱歉|[对對]不起)[^\n]{0,40}?(?:[无無]法|不能)
      | 我(?:[无無]法|不能)(?:[为為][你您])?(?:提供|[协協]助|[帮幫]|回答|完成|生成|[满滿]足|[处處]理)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# A refusal is short. A long text that begins like one goes on to do the work.
_REFUSAL_BYTES = 1200
_PREAMBLE = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay|好的|当然|當然)[^\n]{0,3}[,!.，！。] ?\n*)?"
    r"(?:here(?:['’]s| is| are| it is)|below is|以下是|下面是)[^\n]{0,150}[:：]\s*\n(?:-{3,}\s*\n)?",
    re.IGNORECASE,
)


def is_looping(text: str) -> bool:
    """Whether much of the text is said for at least the third time. Saying a thing twice is common in a lesson."""
    words = _WORD.findall(text)
    counts = Counter(zip(*(words[shift:] for shift in range(_LOOP_WORDS)), strict=False))
    return sum(count - 2 for count in counts.values() if count > 2) > _LOOP_SHARE * len(words)


def is_refusal(text: str) -> bool:
    return len(text.encode()) < _REFUSAL_BYTES and bool(_REFUSAL.match(text))


def without_preamble(text: str) -> str:
    """Without a first line such as "Sure! Here is the text:"."""
    return _PREAMBLE.sub("", text.strip()).strip()


def fault_of(text: str, finish: str, seed: str = "") -> str | None:
    """A drop reason. What a faithful answer takes over from its `seed` is no fault of the model's."""
    if finish == "refused" or (is_refusal(text) and not _REFUSAL.match(seed)):
        return "refused_answer"
    if finish == "looping" or (is_looping(text) and not is_looping(seed)):
        return "looping_answer"
    if finish == "length":
        return "truncated_answer"
    return None if text.strip() else "empty_answer"
