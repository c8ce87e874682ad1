"""Presentation MathML as LaTeX, for formulas that do not carry their source."""

import re
import unicodedata

from resiliparse.parse.html.node import ElementNode

# Past this depth a formula is spelt as its bare text, which keeps Python's stack small.
_MAX_DEPTH = 100
_TEMPLATES = {
    "mfrac": (2, r"\frac{{{0}}}{{{1}}}"),
    "mroot": (2, r"\sqrt[{1}]{{{0}}}"),
    "msub": (2, "{base}_{{{1}}}"),
    "msup": (2, "{base}^{{{1}}}"),
    "msubsup": (3, "{base}_{{{1}}}^{{{2}}}"),
    "munderover": (3, "{base}_{{{1}}}^{{{2}}}"),
    "munder": (2, r"\underset{{{1}}}{{{0}}}"),
    "mover": (2, r"\overset{{{1}}}{{{0}}}"),
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "~": "tilde", "˜": "tilde", "¯": "bar", "‾": "bar", "→": "vec", "˙": "dot"}
_FUNCTIONS = "arccos arcsin arctan cos cosh cot det dim exp gcd inf ker lim ln log max min sin sinh sup tan tanh"
_COMMANDS = (
    "∑sum ∏prod ∫int ∮oint ∞infty ∂partial ∇nabla ±pm ∓mp ×times ÷div ⋅cdot ·cdot ∘circ ≤leq ≥geq ≠neq ≈approx "
    "≡equiv ∼sim ≅cong ∝propto ∈in ∉notin ⊂subset ⊆subseteq ⊃supset ∪cup ∩cap ∅emptyset ∀forall ∃exists ¬neg ∧wedge "
    "∨vee ⊕oplus ⊗otimes →to ←leftarrow ↦mapsto ⇒Rightarrow ⇔Leftrightarrow …ldots ⋯cdots ⟨langle ⟩rangle ℏhbar "
    "ℓell λlambda ΛLambda \\backslash"
)
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1]
    return f"\\{name.capitalize() if letter.isupper() else name.lower()} "


_SYMBOLS = str.maketrans(
    {letter: _greek(letter) for letter in _GREEK}
    | {command[0]: f"\\{command[1:]} " for command in _COMMANDS.split()}
    | {special: f"\\{special}" for special in "{}%#&$_"}
    | {"−": "-", "′": "'"}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)
_ATOM = re.compile(r".|\\[A-Za-z]+")
_NEEDLESS_SPACE = re.compile(r" (?=[_^}\]])")


def _token(tag: str, text: str) -> str:
    if text in _FUNCTIONS.split():
        return f"\\{text} "
    return rf"\text{{{text}}}" if tag in ("mtext", "ms") and text else text.translate(_SYMBOLS)


def _spell(element: ElementNode, depth: int) -> str:
    tag, children = (element.tag or "").rpartition(":")[2], element.children.values()
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not children or depth > _MAX_DEPTH:
        return _token(tag, (element.text or "").strip())
    parts = [_spell(child, depth + 1) for child in children]
    count, template = _TEMPLATES.get(tag, (0, ""))
    if len(parts) == count:
        if tag == "mover" and (accent := _ACCENTS.get((children[1].text or "").strip())):
            return f"\\{accent}{{{parts[0]}}}"
        base = parts[0].strip()
        if tag == "munder" and base.startswith("\\"):
            template = _TEMPLATES["msub"][1]
        return template.format(*parts, base=base if _ATOM.fullmatch(base) else f"{{{base}}}")
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        opening, closing = element.get_attribute("open", "(") or "", element.get_attribute("close", ")") or ""
        return opening.translate(_SYMBOLS) + ",".join(parts) + closing.translate(_SYMBOLS)
    if tag == "mtable":
        return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
    return (" & " if tag in ("mtr", "mlabeledtr") else "").join(parts)


def latex_of(math: ElementNode) -> str:
    return _NEEDLESS_SPACE.sub("", _spell(math, 0))
