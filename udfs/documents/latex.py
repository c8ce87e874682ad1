"""A paper's source files as one LaTeX text: its title, its abstract, its body and its supplements."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from udfs.documents.arxiv_choice import Document, chosen
from udfs.documents.arxiv_readme import README, readme_of
from udfs.documents.parsing import Parsed, Refused
from udfs.documents.tex_macros import VERBATIM, Macros, Source

MAX_INCLUDE_DEPTH = 20
# Includes and macros may each make this many times the sources' size, and a little over for short papers.
_GROWTH, _ALLOWANCE = 20, 10**6
_COPIED_SHARE = 0.7

_COMMENT = re.compile(
    rf"\n[ \t]*+%.*|(?P<kept>{VERBATIM}|\\(?:url|href)\{{[^{{}}\n]*\}}|\\[\\%])|%.*"
    r"|\\begin\{comment\}(?s:.*?)(?:\\end\{comment\}|\Z)"
)
_CONDITIONAL = re.compile(
    r"\\(?:(?:newif|let\s*\\[a-zA-Z@]+\s*+=?)\s*\\[a-zA-Z@]+|(if(?!f\b|thenelse)[a-zA-Z@]*|else\b|fi\b))"
)
_END_OF_INPUT = re.compile(r"^[ \t]*\\endinput\b", re.MULTILINE)
_INCLUDE = re.compile(
    rf"{VERBATIM}|\\(?:(?:input|include|subfile|(?:sub)?import\*?\s*+\{{(?P<folder>[^{{}}]*)\}})\s*+"
    r"\{(?P<braced>[^{}]*)\}|input[ \t]+(?P<bare>[\w./-]+))"
)
_PACKAGES = re.compile(r"\\usepackage\s*+(?:\[[^\[\]]*\])?\s*+\{([^{}]*)\}")
_BEGIN, _END = (re.compile(rf"{VERBATIM}|(?P<found>\\{word}\s*\{{document\}})") for word in ("begin", "end"))
_PLAIN_TEX = re.compile(r"\\(?:bye|end|enddocument)\s*$|\\document(?:style|class)\b", re.MULTILINE)
_TITLE = re.compile(r"\\(?:icml)?title\s*+(?:\[[^\[\]]*\])?(?=\s*\{)")
_ABSTRACT = re.compile(r"\\begin\{abstract\}.*?(?:\\end\{abstract\}|\Z)|\\abstract(?=\s*\{)", re.DOTALL)
_UNWANTED = re.compile(
    rf"(?P<kept>{VERBATIM})"
    r"|\\begin\s*\{(?P<list>thebibliography|references|biblist|bibdiv|CCSXML)\}(?s:.*?)(?:\\end\s*\{(?P=list)\}|\Z)"
    r"|\\(?:bibliography(?:style)?|addbibresource|nocite|[vh]space\*?|(?:this)?pagestyle)\s*+\{[^{}]*\}"
    r"|\\printbibliography(?:\[[^\[\]]*\])?"
    r"|\\(?:maketitle|tableofcontents|newpage|clearpage|makeatletter|makeatother|noindent|bye)(?![a-zA-Z])"
)
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){2,}+")


def _without_false_branches(text: str) -> str:
    """Authors put `\\iffalse` and `\\fi` around what they have cut."""
    if "\\iffalse" not in text:
        return text
    parts, copied, start, depth = [], 0, 0, 0
    has_else = False
    for match in _CONDITIONAL.finditer(text):
        if not depth and match[1] == "iffalse":
            start, depth, has_else = match.start(), 1, False
        elif depth and match[1]:
            depth += match[1].startswith("if") - (match[1] == "fi")
            if not depth or (depth == 1 and match[1] == "else"):
                parts.append(text[copied : match.start() if has_else else start])
                copied, has_else = match.end(), True
    return "".join(parts) + text[copied:]


def _without_comments(text: str) -> str:
    bare = _COMMENT.sub(r"\g<kept>", f"\n{text}").removeprefix("\n")
    return _END_OF_INPUT.split(_without_false_branches(bare), maxsplit=1)[0]


def _mark(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return next((match for match in pattern.finditer(text) if match["found"]), None)


def _split(text: str) -> tuple[str, str]:
    """The preamble and the body."""
    begin = _mark(_BEGIN, text)
    preamble, body = (text[: begin.start()], text[begin.end() :]) if begin else ("", text)
    end = _mark(_END, body)
    return preamble, body[: end.start()] if end else body


@dataclass
class _Project:
    files: dict[str, str]
    budget: int
    included: set[str] = field(default_factory=set)

    @cached_property
    def beginning(self) -> set[str]:
        """The files in which a document begins."""
        return {path for path, text in self.files.items() if _mark(_BEGIN, text)}

    def find(self, name: str, folders: list[str]) -> str | None:
        paths = (posixpath.normpath(posixpath.join(folder, name.strip().strip('"'))) for folder in folders)
        return next((one for path in paths for one in (f"{path}.tex", path) if one in self.files), None)

    def resolved(self, path: str, including: tuple[str, ...] = ()) -> str:
        """A file that is not among the sources, or that would include itself, gives nothing."""
        chain = (*including, path)
        self.budget -= len(self.files[path]) + 20
        if len(including) > MAX_INCLUDE_DEPTH:
            raise Refused("too_large", f"the paper's files include each other more than {MAX_INCLUDE_DEPTH} deep")
        if self.budget < 0:
            raise Refused("too_large", "the paper's includes make many times its size")

        def included(match: re.Match[str]) -> str:
            if (name := match["braced"] or match["bare"]) is None:
                return match[0]
            folders = [posixpath.dirname(chain[0]), "", posixpath.dirname(path)]
            found = self.find(posixpath.join(match["folder"] or "", name), folders)
            if found is None or found in chain:
                return ""
            self.included.add(found)
            text = self.resolved(found, chain)
            # A subfile is a document of its own. A file that only sets an option and includes the paper is none.
            is_subfile = _mark(_BEGIN, text) and _mark(_END, text) and not self.beginning.isdisjoint(chain)
            return _split(text)[1] if is_subfile else text

        return _INCLUDE.sub(included, self.files[path])

    def documents(self, declared: list[str]) -> dict[str, str]:
        """The files that can be typeset on their own, with their includes, but for those that another includes."""
        sources = {
            path: text
            for path, text in sorted(self.files.items())
            if not path.endswith((".sty", ".bbl")) and not README.fullmatch(posixpath.basename(path))
        }
        paths = [path for path, text in sources.items() if path in self.beginning or "\\documentclass" in text]
        paths = paths or [path for path, text in sources.items() if _PLAIN_TEX.search(text)]
        texts = {path: self.resolved(path) for path in dict.fromkeys([*declared, *paths]) if path in sources}
        return {path: text for path, text in texts.items() if path in declared or path not in self.included} or texts

    def expanded(self, path: str, text: str, budget: int) -> str:
        macros = Macros(budget)
        names = dict.fromkeys(name.strip() for names in _PACKAGES.findall(text) for name in names.split(","))
        for package in filter(None, (self.find(f"{name}.sty", [posixpath.dirname(path), ""]) for name in names)):
            macros.learn_package(self.files[package])
        preamble, body = _split(macros.expand(text))
        text = _UNWANTED.sub(r"\g<kept>", "\n\n".join([*_front_matter(preamble), body]))
        return _BLANK_LINES.sub("\n\n", text).strip()


def _title(text: str) -> str | None:
    title = _TITLE.search(text)
    argument = Source(text).argument(title.end()) if title else None
    return argument[0].strip() if argument else None


def _front_matter(preamble: str) -> list[str]:
    """Many classes have the title, and some the abstract, before the document begins."""
    source, parts = Source(preamble), []
    if (title := _title(preamble)) is not None:
        parts.append(rf"\title{{{title}}}")
    if abstract := _ABSTRACT.search(preamble):
        argument = source.argument(abstract.end()) if abstract[0] == "\\abstract" else None
        parts.append(rf"\begin{{abstract}}{argument[0]}\end{{abstract}}" if argument else abstract[0])
    return parts


def _sentences(text: str) -> set[str]:
    return set(" ".join(text.split()).split(". "))


def parse_paper(files: dict[str, str], limit: int, bibliographies: Collection[str] = ()) -> Parsed:
    """`bibliographies` are the paths of the archive's .bbl files."""
    budget = min(limit, _ALLOWANCE + _GROWTH * sum(map(len, files.values())))
    project, readme = (
        _Project({path: _without_comments(text) for path, text in files.items()}, budget),
        readme_of(files),
    )
    if not (texts := project.documents(readme.toplevel)):
        return Parsed(drop_reason="no_latex")
    documents = [Document(path, *_split(text), _title(text) or "") for path, text in texts.items()]
    parts, seen = dict[str, str](), set[str]()
    for document in chosen(documents, readme, bibliographies):
        text = project.expanded(document.path, texts[document.path], budget)
        sentences = _sentences(text) if len(documents) > 1 else set()
        # The paper may hold its supplement's text already.
        if sum(map(len, sentences & seen)) <= _COPIED_SHARE * sum(map(len, sentences)):
            parts[document.path], budget = text, budget - len(text)
            seen |= sentences
    left_out = [path for path in texts if path not in parts]
    meta = {"documents": list(parts), "documents_left_out": left_out or None} if len(documents) > 1 else {}
    return Parsed("\n\n".join(filter(None, parts.values())), meta | {"readme_error": readme.error})
