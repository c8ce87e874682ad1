"""RSS and Atom feeds: the title and text of every entry."""

import html
import re
from typing import Any

from lxml import etree

from udfs.web.page import Page

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
# XML knows five named entities; feeds use all of HTML's, and bare ampersands.
_AMPERSAND_OR_CDATA = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:#\w{1,8}|amp|lt|gt|quot|apos);)(\w{1,32};)?", re.DOTALL
)
_BODIES = ("encoded", "content", "description", "summary")


def _escaped(match: re.Match[str]) -> str:
    return match[1] or html.escape(html.unescape(match[0]))


def _markup(element: Any) -> str:
    if len(element):
        return str(etree.tostring(element, encoding="unicode", with_tail=False, method="html"))
    text = element.text or ""
    is_plain = element.get("type") in ("text", "text/plain") or "<" not in text
    return html.escape(html.unescape(text)).replace("\n", "<br>") if is_plain else text


def _entry_text(entry: Any, prose_only: bool) -> str:
    title = html.unescape(
        " ".join("".join(part for title in entry.iterfind("{*}title") for part in title.itertext()).split())
    )
    bodies = (_markup(element) for name in _BODIES for element in entry.iterfind(f"{{*}}{name}"))
    body = next((body for body in bodies if body.strip()), "")
    return "\n".join(filter(None, (title, Page(body).whole_text(prose_only))))


def feed_text(xml: str, prose_only: bool) -> str:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, no_network=True, huge_tree=True)
    root = etree.fromstring(_AMPERSAND_OR_CDATA.sub(_escaped, _DECLARATION.sub("", xml)).encode(), parser)
    entries = () if root is None else root.iter("{*}item", "{*}entry")
    return "\n\n".join(filter(None, (_entry_text(entry, prose_only) for entry in entries)))
