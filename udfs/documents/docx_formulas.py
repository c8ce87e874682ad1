"""Word's formulas as LaTeX, by way of MathML: ECMA-376, part 1, section 22.1."""

import html
import re

from lxml import etree
from resiliparse.parse.html import HTMLTree

from udfs.web.mathml import latex_of

# Each with its MathML element, and its parts in that element's order.
_LAYOUTS = {
    "sSub": "msub e sub",
    "sSup": "msup e sup",
    "sSubSup": "msubsup e sub sup",
    "limLow": "munder e lim",
    "limUpp": "mover e lim",
    "f": "mfrac num den",
    "rad": "mroot e deg",
}
_TOKEN = re.compile(r"[0-9]+(?:\.[0-9]+)?|[A-Za-z]+|\S")
_WORDS = re.compile(r"[^\W\d]{2} |[\u3400-\u9fff]")


def _setting(element: etree._Element, name: str, default: str = "") -> str:
    if (found := element.find(f"{{*}}{etree.QName(element).localname}Pr/{{*}}{name}")) is None:
        return default
    return next(iter(found.attrib.values()), "on")


def _tag(name: str, *children: str, **attributes: str) -> str:
    spelt = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    return f"<{name}{spelt}>{''.join(children)}</{name}>"


def _sign(text: str) -> str:
    return _tag("mo", html.escape(text))


def _run(run: etree._Element) -> str:
    text = "".join(part.text or "" for part in run.iter("{*}t"))
    if _setting(run, "nor") in ("on", "1", "true") or _WORDS.search(text):
        return _tag("mtext", html.escape(text))
    variant = _setting(run, "scr") + " bold" * _setting(run, "sty").startswith("b")
    return "".join(
        _tag("mi", html.escape(token), mathvariant=variant) for token in _TOKEN.findall(text.replace("&", ""))
    )


def _row(element: etree._Element | None) -> str:
    return _tag("mrow", *map(_mathml, () if element is None else element.iterchildren("{*}*")))


def _mathml(element: etree._Element) -> str:
    def part(name: str) -> str:
        return _row(element.find(f"{{*}}{name}"))

    def each(parent: etree._Element = element) -> list[str]:
        return [_row(child) for child in parent.iterchildren("{*}e")]

    match name := etree.QName(element).localname:
        case "r":
            return _run(element)
        case "rad" if element.find("{*}deg//{*}t") is None:
            return _tag("msqrt", part("e"))
        case "f" if _setting(element, "type") == "noBar":
            return _tag("mfrac", part("num"), part("den"), linethickness="0")
        case _ if name in _LAYOUTS:
            tag, *names = _LAYOUTS[name].split()
            return _tag(tag, *map(part, names))
        case "sPre":
            return _tag("mmultiscripts", part("e"), _tag("mprescripts"), part("sub"), part("sup"))
        case "nary":
            return _tag("msubsup", _sign(_setting(element, "chr", "∫")), part("sub"), part("sup")) + part("e")
        case "d":
            opening, closing = _setting(element, "begChr", "("), _setting(element, "endChr", ")")
            return _tag("mfenced", *each(), open=opening, close=closing, separators=_setting(element, "sepChr", "|"))
        case "acc":
            return _tag("mover", part("e"), _sign(_setting(element, "chr", "\u0302")))
        case "bar" | "groupChr":
            sign = _sign(_setting(element, "chr", "¯" if name == "bar" else "⏟"))
            return _tag("mover" if _setting(element, "pos") == "top" else "munder", part("e"), sign)
        case "m" | "eqArr":
            rows = [each(row) for row in element.iterchildren("{*}mr")] or [[line] for line in each()]
            return _tag("mtable", *(_tag("mtr", *(_tag("mtd", cell) for cell in row)) for row in rows))
        case "borderBox":
            return _tag("menclose", part("e"), notation="box")
    return "" if name.endswith("Pr") else _row(element)


def formula_of(math: etree._Element, is_displayed: bool) -> str:
    body = HTMLTree.parse(_tag("math", _row(math))).body
    latex, dollars = "" if body is None else latex_of(body).strip(), "$" * (1 + is_displayed)
    return latex and dollars + latex + dollars
