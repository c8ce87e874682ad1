"""Expanding the macros that an author defines as shorthand. Those that compute are left as they are."""

import re
from dataclasses import dataclass, field

from udfs.documents.parsing import Refused

MAX_DEPTH = 50
VERBATIM = (
    r"\\begin\{(?P<listing>verbatim\*?|Verbatim|lstlisting|minted)\}(?s:.*?)(?:\\end\{(?P=listing)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^a-zA-Z\s{\[]).{0,1000}?(?P=mark)"
)
_COMMAND = re.compile(rf"{VERBATIM}|\\(?P<name>[a-zA-Z]+|.)")
_BRACE = re.compile(r"\\.|[{}]")
_NAME = r"\\(?P<name>[a-zA-Z@]+|.)"
_LATEX_HEAD = re.compile(
    rf"(?P<star>\*?)\s*+\{{?\s*+{_NAME}\s*+\}}?\s*+(?:\[(?P<count>\d)\]\s*+(?:\[(?P<default>[^\[\]]*)\])?)?"
)
_TEX_HEAD = re.compile(rf"\s*+{_NAME}\s*+(?P<parameters>[^{{}}\n]{{0,80}})(?=\{{)")
_ALIAS = re.compile(rf"\s*+{_NAME}\s*+=?\s*+\\(?P<target>[a-zA-Z@]+)")
_LATEX_DEFINERS = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "DeclareMathOperator")
_TEX_DEFINERS = ("def", "gdef")
_COMPUTES = re.compile(r"@|##|\\(?:if(?!f\b)|[egx]?def\b|let\b|csname|expandafter|futurelet|(?:re)?newcommand)")
# What they mean matters more than how a paper restyles them.
_STRUCTURE = re.compile(r"begin|end|title|item|cite[pt]?|ref|label|caption|(?:sub)*section|paragraph|bibliography")
_TOKEN = re.compile(r"\s*+(\\[a-zA-Z]+|\\.|[^}])")
_OPTION = re.compile(r"\s*+\[([^\[\]]*)\]")
_SPACER = re.compile(r"\{\}(?![_^])|\\(?= )")
_PARAMETER = re.compile(r"(?<!\\)#([1-9])")
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")


class Source:
    """Text whose braces are paired once, so that unpaired ones cannot make reading it quadratic."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.closing: dict[int, int] = {}
        opened = []
        for match in _BRACE.finditer(text):
            if match[0] == "{":
                opened.append(match.start())
            elif match[0] == "}" and opened:
                self.closing[opened.pop()] = match.start()

    def argument(self, position: int) -> tuple[str, int] | None:
        """The group or single token that comes next, and where it ends."""
        if (token := _TOKEN.match(self.text, position)) is None:
            return None
        if token[1] != "{":
            return token[1], token.end()
        end = self.closing.get(token.start(1))
        return None if end is None else (self.text[token.end() : end], end + 1)


def _joined(parts: list[str]) -> str:
    """A command does not take the letter after it into its name."""
    spaced: list[str] = []
    for part in filter(None, parts):
        if spaced and part[0].isalpha() and _ENDS_IN_COMMAND.search(spaced[-1][-40:]):
            spaced.append(" ")
        spaced.append(part)
    return "".join(spaced)


@dataclass(frozen=True)
class _Macro:
    body: str
    count: int
    default: str | None = None


@dataclass
class Macros:
    budget: int  # the characters that expansions may still make
    known: dict[str, _Macro] = field(default_factory=lambda: {"xspace": _Macro("", 0)})

    def learn_package(self, text: str) -> None:
        """Only its new commands: what a package redefines is layout."""
        source = Source(text)
        for match in re.finditer(r"\\(newcommand|DeclareMathOperator)\b", text):
            self._define(match[1], source, match.end())

    def _define(self, definer: str, source: Source, position: int) -> int | None:
        head = (_TEX_HEAD if definer in _TEX_DEFINERS else _LATEX_HEAD).match(source.text, position)
        if head is None or (group := source.argument(head.end())) is None:
            return None
        name, body, end = head["name"], group[0].strip("\n"), group[1]
        if definer in _TEX_DEFINERS:
            parameters = head["parameters"].strip()
            macro = _Macro(body, len(parameters) // 2) if "#1#2#3#4#5#6#7#8#9".startswith(parameters) else None
        elif definer == "DeclareMathOperator":
            macro = _Macro(rf"\operatorname{head['star']}{{{body}}}", 0)
        else:
            macro = _Macro(body, int(head["count"] or 0), head["default"])
        if definer == "providecommand" and name in self.known:
            return end
        if macro is None or _COMPUTES.search(body) or _STRUCTURE.fullmatch(name):
            self.known.pop(name, None)
        else:
            self.known[name] = macro
        return end

    def _alias(self, source: Source, position: int) -> int | None:
        if (alias := _ALIAS.match(source.text, position)) is None:
            return None
        name, target = alias["name"], alias["target"]
        if target in ("relax", "undefined") or _COMPUTES.search(f"\\{target}") or _STRUCTURE.fullmatch(name):
            self.known.pop(name, None)
        else:
            self.known[name] = self.known.get(target, _Macro(f"\\{target}", 0))
        return alias.end()

    def _call(self, name: str, source: Source, position: int, active: tuple[str, ...]) -> tuple[str, int] | None:
        macro, arguments = self.known[name], list[str]()
        if macro.default is not None:
            option = _OPTION.match(source.text, position)
            arguments, position = ([option[1]], option.end()) if option else ([macro.default], position)
        while len(arguments) < macro.count:
            if (argument := source.argument(position)) is None:
                return None
            arguments.append(argument[0])
            position = argument[1]
        if not macro.count and (spacer := _SPACER.match(source.text, position)):
            position = spacer.end()
        values = {str(place): self.expand(text, (*active, "")) for place, text in enumerate(arguments, 1)}
        parts = [values.get(part, "") if place % 2 else part for place, part in enumerate(_PARAMETER.split(macro.body))]
        # A call costs time even if it gives nothing.
        self.budget -= sum(map(len, parts)) + 20
        if self.budget < 0:
            raise Refused("too_large", "the paper's macros expand to many times its size")
        return self.expand(_joined(parts), (*active, name)), position

    def expand(self, text: str, active: tuple[str, ...] = ()) -> str:
        """Definitions are learnt and removed on the way. No macro is expanded within itself."""
        if "\\" not in text:
            return text
        if len(active) > MAX_DEPTH:
            raise Refused("too_large", f"the paper's macros are nested more than {MAX_DEPTH} deep")
        source, parts = Source(text), []
        copied = position = 0
        while match := _COMMAND.search(text, position):
            name, position, result = match["name"], match.end(), None
            if name in _LATEX_DEFINERS or name in _TEX_DEFINERS or name == "let":
                end = self._alias(source, position) if name == "let" else self._define(name, source, position)
                result = ("", end) if end else None
            elif name in self.known and name not in active:
                result = self._call(name, source, position, active)
            if result:
                parts += [text[copied : match.start()], result[0]]
                copied = position = result[1]
        return _joined([*parts, text[copied:]])
