"""An article's wikitext as plain text, with its formulas in LaTeX and its code fenced."""

import html
import re
from dataclasses import dataclass, field

import mwparserfromhell
from mwparserfromhell.nodes import ExternalLink, Heading, HTMLEntity, Node, Tag, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from udfs.documents.code_blocks import fenced, inline_code
from udfs.documents.parsing import Parsed
from udfs.documents.wiki_gaps import Gaps, is_wordless
from udfs.documents.wiki_marks import HEADING, HELD, INDENTED, RESERVED, lowered, raised, with_scripts_spelt
from udfs.documents.wiki_templates import plain_name, template_named
from udfs.documents.wiki_unclosed import with_unclosed_as_text
from udfs.documents.wiki_variants import CONVERTING_LANGUAGES, resolve_variants

_UNSHOWN = "ref|references|gallery|imagemap|timeline|score|graph|mapframe|maplink|templatedata|includeonly|inputbox"
_EXTENSION = re.compile(
    rf"<!--|<(math|chem|ce|syntaxhighlight|source|pre|nowiki|{_UNSHOWN})(?=[\s/>])([^<>]*)>", re.IGNORECASE
)
_LANGUAGE = re.compile(r"""lang\s*=\s*["']?([\w+#-]+)""")
_PREFORMATTED = re.compile(f"(?:^{INDENTED}.*\n?)+", re.MULTILINE)
# Bold and italics, switches such as __TOC__, and tags that the parser could not pair.
_STRAY = re.compile(
    r"''(?:'''|')?|__[A-Z]+__|</?(?:li|[ou]l|p|div|span|font|center|small|big|su[bp]|t[dhr]|table|br)\b[^<>]*>"
)
_LITERAL = re.compile(f"{HELD}([0-9]+){HELD}")
_ATTRIBUTES = re.compile(
    r"""\A(?:\s*+(?:(?:col|row)span|style|class|v?align|bgcolor|width|scope|data-sort-\w+)\s*=\s*(?:"[^"]*"|[#\w%]+))+\s*\|?"""
)
# Within a cell: the next item of a list, or the next name on a line of its own.
_NEXT_ITEM = re.compile(r"(?<!\s)\s*\n(?:- +)+|(?<=[a-z])[ \t]*\n\s*(?=[A-Z])")

_HIDDEN_LINKS = frozenset(["file", "image", "category", "文件", "檔案", "档案", "图像", "圖像", "分类", "分類"])
_OTHER_LANGUAGE = re.compile(r"(?!doi|mw|hdl|rfc|voy)(?:[a-z]{2,3}(?:-[a-z]+)*|simple)")
_MARKS = {"*": "- ", "#": "- ", ":": "", ";": ""}
_BLOCKS = frozenset(["p", "div", "blockquote", "center", "poem", "ul", "ol", "dl"])
_APPENDIX = re.compile(
    "references|notes(?: and references)?|footnotes|citations|sources|bibliography|works cited|further reading|"
    "external links|see also|[参參]考(?:文[献獻]|[资資]料|[来來]源)?|[注註][释釋]|[脚腳][注註]|外部[链鏈连連][接结結]|"
    "[参參][见見看]|相[关關][条條]目|延伸[阅閱][读讀]",
    re.IGNORECASE,
)
_TIDYING = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"[ \t\xa0]{2,}|[\t\xa0]", " "),
        # What is left around a pronunciation or a citation that gave nothing.
        (r"(?<=[(（])[ ,;，；]+| ?[,;，；] ?(?=[)）])| (?=[)）]|[,.;](?: |$))", ""),
        (r" \(\)|（）", ""),
        (r"^(?: ?- )+", "- "),
        (r"^[ .,;:-]+$|^ | $", ""),
        (r"\n{3,}", "\n\n"),
    ]
]


def _literal(tag: str, attributes: str, content: str) -> str:
    if tag == "nowiki":
        return html.unescape(content)
    if tag in ("math", "chem", "ce"):
        formula = content.strip() if tag == "math" else rf"\ce{{{content.strip()}}}"
        return f"$${formula}$$" if "block" in attributes else f"${formula}$"
    if tag == "pre":
        content = html.unescape(re.sub("</?nowiki>", "", content))
    language = _LANGUAGE.search(attributes)
    return inline_code(content) if "inline" in attributes else f"\n{fenced(content, language[1] if language else '')}\n"


def _on_one_line(literal: str) -> str:
    if literal.startswith("```"):
        return inline_code(" ".join(" ".join(literal.split("\n")[1:-1]).split()))
    return literal.replace("\n", " ")


@dataclass
class _Page:
    title: str
    language: str
    hidden_links: frozenset[str]
    literals: list[str] = field(default_factory=list)
    gaps: Gaps = field(default_factory=Gaps)

    def hold(self, literal: str) -> str:
        """A mark that stands for text that nothing may change."""
        self.literals.append(self.restored(with_scripts_spelt(self.gaps.guessed(literal))).strip("\n"))
        mark = f"{HELD}{len(self.literals) - 1}{HELD}"
        return f"\n{mark}\n" if literal.startswith("\n") else mark

    def restored(self, text: str) -> str:
        return _LITERAL.sub(lambda match: self.literals[int(match[1])], text)

    def without_extensions(self, wikitext: str) -> str:
        """Like MediaWiki, take out comments and extension tags first: what they hold is not wikitext."""
        parts, position, unclosed = [], 0, set()
        while match := _EXTENSION.search(wikitext, position):
            parts.append(wikitext[position : match.start()])
            tag, position = (match[1] or "").lower(), match.end()
            if tag and parts[-1].endswith("\n"):
                parts.append("<span/>")  # so that a space after the tag does not come to open the line
            if tag in unclosed or (tag and match[2].endswith("/")):
                continue
            end = re.compile(rf"</{tag}\s*>" if tag else r"-->|\Z", re.IGNORECASE).search(wikitext, position)
            if end is None:
                unclosed.add(tag)
                continue
            if tag and tag not in _UNSHOWN.split("|"):
                parts.append(self.hold(_literal(tag, match[2], wikitext[position : end.start()])))
            position = end.end()
        return "".join(parts) + wikitext[position:]

    def text(self, code: Wikicode | None) -> str:
        return "".join(map(self.node, code.nodes)) if code is not None else ""

    def node(self, node: Node) -> str:
        match node:
            case Text():
                return _STRAY.sub("", node.value)
            case Wikilink():
                return self.link(node)
            case Template():
                return self.template(node)
            case Tag():
                return self.tag(node)
            case Heading():
                return f"\n{HEADING}{node.level}{self.text(node.title).strip()}\n"
            case HTMLEntity():
                return html.unescape(str(node))
            case ExternalLink():
                return self.text(node.title if node.brackets else node.url)
        return ""

    def template(self, call: Template) -> str:
        name = plain_name(self.text(call.name))
        if name in ("PAGENAME", "FULLPAGENAME"):
            return self.title
        template = template_named(name, self.language)
        if template is None and is_wordless(name):
            return ""
        arguments = {str(one.name).strip(): self.text(one.value).strip() for one in call.params}
        if template is None:
            return self.gaps.mark(RESERVED.sub("", name).partition(":")[0], arguments)
        return template(arguments)

    def link(self, link: Wikilink) -> str:
        prefix, colon, _ = str(link.title).strip().partition(":")
        is_hidden = prefix.strip().casefold() in self.hidden_links
        if colon and (is_hidden or (link.text is None and _OTHER_LANGUAGE.fullmatch(prefix))):
            return ""
        return self.text(link.text) or self.text(link.title).strip().removeprefix(":")

    def tag(self, tag: Tag) -> str:
        name = str(tag.tag).lower()
        if tag.wiki_markup in _MARKS:
            return _MARKS[tag.wiki_markup]
        if name == "table":
            return f"\n{self.rows(tag)}\n"
        content = self.text(tag.contents)
        if name in ("code", "tt") and content:
            return self.hold(inline_code(content))
        if name in ("sup", "sub"):
            return raised(content) if name == "sup" else lowered(content)
        if name in ("br", "hr", "li"):
            return f"\n- {content}" if name == "li" else "\n"
        return f"\n{content}\n" if name in _BLOCKS else content

    def cell(self, cell: Tag) -> str:
        """On one line, whatever it holds. Attributes are left in it when a template supplies the bar after them."""
        text = self.gaps.closed_cell(_ATTRIBUTES.sub("", self.node(cell)))
        lines = _LITERAL.sub(lambda mark: self.hold(_on_one_line(self.restored(mark[0]))), text)
        return " ".join(_NEXT_ITEM.sub(", ", lines.strip().removeprefix("- ")).split())

    def rows(self, table: Tag) -> str:
        """Cells may come before the first row's mark, and are then a row."""
        rows: list[list[str]] = [[]]
        for node in table.contents.filter_tags(recursive=False):
            name = str(node.tag).lower()
            if name in ("tr", "tbody", "thead"):
                rows += [[self.rows(node)], []]
            elif name == "caption" or (node.wiki_markup == "|" and str(node).startswith("|+")):
                rows += [[self.cell(node).removeprefix("+").strip()], []]
            else:
                rows[-1].append(self.cell(node))
        return "\n".join(" | ".join(cells) for cells in rows if any(cells))

    def body(self, code: Wikicode) -> str:
        """Outside tables and templates, a line that opens with a space is preformatted."""

        def held(block: re.Match[str]) -> str:
            text = block[0].replace(INDENTED, "")
            is_code = _LITERAL.sub("", text).strip() and HEADING not in text
            return f"{self.hold(fenced(text))}\n" if is_code else text

        parts = (
            _STRAY.sub("", node.value.replace("\n ", f"\n{INDENTED}")) if isinstance(node, Text) else self.node(node)
            for node in code.nodes
        )
        return _PREFORMATTED.sub(held, "".join(parts))

    def finished(self, text: str) -> str:
        text = with_scripts_spelt(self.gaps.closed(text))
        for pattern, replacement in _TIDYING:
            text = pattern.sub(replacement, text)
        return text.strip()


def _sections(text: str, page: _Page) -> str:
    """Lists of sources and links go, and so does a heading with nothing under it."""
    lead, *sections = text.split(HEADING)
    kept, waiting = [page.finished(lead)], dict[int, str]()
    skipped_level = None
    for section in sections:
        level, (heading, _, body) = int(section[0]), section[1:].partition("\n")
        if skipped_level is not None and level > skipped_level:
            continue
        heading = page.finished(heading)
        skipped_level = level if _APPENDIX.fullmatch(heading) else None
        waiting = {above: name for above, name in waiting.items() if above < level} | {level: heading}
        if skipped_level is None and (body := page.finished(body)):
            kept += [*waiting.values(), body]
            waiting = {}
    return "\n\n".join(filter(None, kept))


def parse_article(title: str, wikitext: str, language: str, hidden_links: frozenset[str]) -> Parsed:
    """`hidden_links` are the wiki's own names for files and categories."""
    page = _Page(title, language.partition("-")[0], hidden_links | _HIDDEN_LINKS)
    wikitext = page.without_extensions(RESERVED.sub("", wikitext))
    if page.language in CONVERTING_LANGUAGES or not language:
        wikitext = resolve_variants(wikitext)
    # Unpaired quotation marks derail the parser, and bold and italics are not wanted.
    text = page.body(mwparserfromhell.parse(with_unclosed_as_text(wikitext, _STRAY), skip_style_tags=True))
    body = page.restored(_sections(text, page))
    return Parsed(f"{title}\n\n{body}" if body else "", page.gaps.meta())
