"""Code within prose, marked as in Markdown so that cleaning leaves its white space alone."""

import re

_BACKTICKS = re.compile("`+")


def _longest_run(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code)), default=0)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_run(code) + 1)
    code = code.rstrip().lstrip("\r\n")
    return f"{fence}{language}\n{code}\n{fence}" if code else ""


def inline_code(code: str) -> str:
    return f"`{code}`" if code.strip() and "`" not in code else code
