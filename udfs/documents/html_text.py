"""All the text of a post or a chapter: nothing in them is boilerplate."""

import re

from lxml import etree

from udfs.documents.code_blocks import fenced, inline_code
from udfs.documents.parsing import Refused
from udfs.documents.wraps import join_lines

_UNSHOWN = frozenset(["head", "title", "script", "style", "template", "rt", "rp", "annotation", "annotation-xml"])
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 blockquote ul ol dl table hr section article aside figure header footer"
_BREAKS = dict.fromkeys(_PARAGRAPHS.split(), 2) | dict.fromkeys(["div", "li", "tr", "dt", "dd", "caption"], 1)
_SPACES = re.compile(r"[ \t\r\f]+")
_CODE_LANGUAGE = re.compile(r"\blang(?:uage)?-(?!none|default)([\w+#-]+)")
_MAX_DEPTH = 250


def _verbatim(element: etree._Element) -> str:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    return "".join(element.itertext())


def _formula(math: etree._Element) -> str | None:
    sources = (one.text for one in math.iter("annotation") if "tex" in one.get("encoding", "").lower())
    latex = (next(sources, None) or math.get("alttext") or "").strip()
    mark = "$$" if math.get("display") == "block" else "$"
    return f"{mark}{latex}{mark}" if latex else None


class _Writer:
    """Separators wait until there is text to follow them, so that empty elements leave no trace."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.breaks, self.gap, self.bullet = 0, "", ""
        self.lists = self.cells = 0

    def write(self, text: str) -> None:
        if self.parts:
            self.parts.append("\n" * min(self.breaks, 2) or self.gap)
        self.parts += [self.bullet, text]
        self.breaks, self.gap, self.bullet = 0, "", ""

    def flow(self, text: str | None) -> None:
        if not text:
            return
        if text[0] in " \t\r\n":
            self.gap = self.gap or " "
        if words := text.strip(" \t\r\n"):
            lines = (line.strip(" ") for line in _SPACES.sub(" ", words).split("\n"))
            self.write(join_lines([line for line in lines if line]))
            self.gap = " " if len(text.rstrip(" \t\r\n")) < len(text) else ""

    def separate(self, breaks: int) -> None:
        if self.cells:
            self.gap = self.gap or " "
        elif not self.bullet:
            self.breaks = max(self.breaks, 1 if self.lists else breaks)

    def add(self, element: etree._Element, depth: int = 0, place: int = 1) -> None:
        tag = element.tag
        if depth > _MAX_DEPTH:
            raise Refused("too_large", f"elements are nested more than {_MAX_DEPTH} deep")
        if tag == "pre":
            language = _CODE_LANGUAGE.search(" ".join(one.get("class", "") for one in element.iter("pre", "code")))
            if code := fenced(_verbatim(element), language[1] if language else ""):
                self.breaks, self.bullet = 2, ""
                self.write(code)
                self.breaks = 2
        elif tag == "code":
            self.flow(inline_code(_verbatim(element)))
        elif tag == "math" and (formula := _formula(element)):
            self.write(formula)
        elif tag == "br":
            self.breaks, self.gap = self.breaks + (not self.cells), self.gap or " "
        elif tag not in _UNSHOWN:
            self.add_container(element, depth, place)

    def add_container(self, element: etree._Element, depth: int, place: int) -> None:
        tag = element.tag
        is_item, is_cell = tag == "li", tag in ("td", "th")
        if tag in _BREAKS:
            self.separate(_BREAKS[tag])
        if is_item:
            self.bullet = "  " * self.lists + (f"{place}. " if element.getparent().tag == "ol" else "- ")
        elif is_cell and place > 1:
            self.gap = f"{self.gap.rstrip()} | " if "|" in self.gap else " | "
        elif tag == "sup" and (element.text or "").lstrip("-−").isdecimal() and not len(element):
            self.write("^")
        self.lists, self.cells = self.lists + is_item, self.cells + is_cell
        self.flow(element.text)
        for child_place, child in enumerate(element, 1):
            self.add(child, depth + 1, child_place)
            self.flow(child.tail)
        self.lists, self.cells = self.lists - is_item, self.cells - is_cell
        if is_item:
            self.bullet = ""
        if tag in _BREAKS:
            self.separate(_BREAKS[tag])


def html_text(markup: str) -> str:
    """An HTML parser defines no entities and opens no files, so XHTML goes through it too."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    writer = _Writer()
    if (root := etree.fromstring(markup.encode(errors="replace") or b" ", parser)) is not None:
        # Whatever follows a stray </html> is the root's sibling.
        for element in (root, *root.itersiblings()):
            writer.add(element)
    return "".join(writer.parts)
