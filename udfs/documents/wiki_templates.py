"""The words that Wikipedia's common inline templates put in a sentence.

Articles' dumps cannot run templates, most of which are Lua. The rest, such as infoboxes and citations, give nothing.
"""

import re
from collections.abc import Callable

Arguments = dict[str, str]  # the unnamed ones under "1", "2" and so on
Template = Callable[[Arguments], str]

_MONTHS = "January February March April May June July August September October November December"
_MONTH_NAMES = {str(number): name for number, name in enumerate(_MONTHS.split(), 1)}
_RANGES = {"-": "–", "–": "–", "x": " × ", "×": " × ", "+/-": " ± ", "to(-)": " to ", "and(-)": " and "}
_RANGES |= {word: f" {word} " for word in ("to", "and", "or", "by")}
_UNITS = {"C": "°C", "F": "°F", "km2": "km²", "m2": "m²", "m3": "m³", "km3": "km³", "sqmi": "sq mi", "sqft": "sq ft"}
_UNITS |= {"sqkm": "km²", "cuft": "cu ft", "acre": "acres"}


def _unnamed(arguments: Arguments) -> list[str]:
    return [value for name, value in arguments.items() if name.isdecimal() and value]


def _first_of(*names: str) -> Template:
    return lambda arguments: next((arguments[name] for name in names if arguments.get(name)), "")


def _joined(separator: str, before: str = "", after: str = "") -> Template:
    return lambda arguments: before + separator.join(_unnamed(arguments)) + after


def _sign(text: str) -> Template:
    return lambda _: text


def _last(arguments: Arguments) -> str:
    return arguments.get("text") or "".join(_unnamed(arguments)[-1:])


def _measure(arguments: Arguments) -> str:
    """The quantity as the author gave it, without its conversion."""
    text, *rest = _unnamed(arguments) or [""]
    while len(rest) > 1 and rest[0] in _RANGES:
        text, rest = text + _RANGES[rest[0]] + rest[1], rest[2:]
    if len(rest) > 2 and rest[1][0].isdigit() and rest[2].isalpha():  # 6|ft|2|in
        text, rest = f"{text} {rest[0]} {rest[1]}", rest[2:]
    return f"{text} {_UNITS.get(rest[0], rest[0])}" if rest else text


def _value(arguments: Arguments) -> str:
    error, power = arguments.get("2", ""), arguments.get("e")
    number = arguments.get("1", "") + (f" ± {error}" if error[:1].isdigit() else error)
    unit = _first_of("u", "ul")(arguments)
    return number + (f"×10^{power}" if power else "") + (f" {unit}" if unit else "")


def _fraction(arguments: Arguments) -> str:
    parts = _unnamed(arguments)
    return f"1/{parts[0]}" if len(parts) == 1 else " ".join([*parts[:-2], "/".join(parts[-2:])])


def _date(arguments: Arguments) -> str:
    year, month, day = (arguments.get(name, "") for name in "123")
    return " ".join(filter(None, [day.lstrip("0"), _MONTH_NAMES.get(month.lstrip("0"), month), year]))


def _chinese_date(arguments: Arguments) -> str:
    return "".join(part.lstrip("0") + unit for part, unit in zip(_unnamed(arguments), "年月日", strict=False))


def _as_of(arguments: Arguments) -> str:
    return arguments.get("alt") or f"{'as' if arguments.get('lc') else 'As'} of {_date(arguments)}"


def _life_span(arguments: Arguments) -> str:
    birth, death = (arguments.get(year, "") + arguments.get(day, "") for year, day in ("12", "34"))
    return f"{birth}—{death}"


def _glossed(arguments: Arguments) -> str:
    term, *glosses = _unnamed(arguments) or [""]
    return f"{term} ({', '.join(glosses)})" if glosses else term


def _quotation(arguments: Arguments) -> str:
    return f"\n\n{_first_of('text', 'quote', '1')(arguments)}\n\n"


def _ship(prefix: str) -> Template:
    return lambda arguments: f"{prefix} {arguments.get('1', '')}"


_SIGNS = {"nbsp": " ", "spaces": " ", "thinsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "spnd": " – "}
_SIGNS |= {"spaced ndash": " – ", "'": "'", "'s": "'s", "=": "=", "!": "|", "·": " · ", "pi": "π", "eqm": "⇌"}
_BY_NAMES: dict[str, Template] = {
    "nowrap nobr nobreak small smaller big larger sc smallcaps em strong var mvar math sub sup abbr tooltip code mono "
    "samp kbd vanchor ipa ipaslink ipa_link linktext nobold noitalic sic vr flag flagcountry flagu ill "
    "interlanguage_link railgauge track_gauge chem2 longitem ruby 專 书 專名號 僻字 按 地区用词": _first_of("1"),
    "lang transl transliteration tlit langx script color resize": _last,
    "le ilh": _first_of("3", "1"),
    "tsl": _first_of("4", "3", "2"),
    "zh chinese": _first_of("c", "s", "t", "1", "p"),
    "convert cvt 單位轉換 单位转换": _measure,
    "val": _value,
    "frac sfrac fraction": _fraction,
    "birth_date birth_date_and_age death_date death_date_and_age start_date end_date dts": _date,
    "as_of": _as_of,
    "oldstyledate": lambda arguments: " ".join(_unnamed(arguments)[:2]),
    "bd": _life_span,
    "nihongo": _glossed,
    "quote blockquote cquote quotation poemquote poem_quote": _quotation,
    "chem": _joined(""),
    "keypress key_press": _joined("+"),
    "angbr": _joined("", "⟨", "⟩"),
    "circa c.": _joined("–", "c. "),
    "floruit fl.": _joined("–", "fl. "),
    "us$ usd": lambda arguments: f"US${arguments.get('1', '')}",
    "e 10^": _joined("", "×10^"),
    "isbn": _joined(", ", "ISBN "),
    "ship": lambda arguments: " ".join(_unnamed(arguments)[:2]),
}
_TEMPLATES = {name.replace("_", " "): template for names, template in _BY_NAMES.items() for name in names.split()}
_TEMPLATES |= {name: _sign(text) for name, text in _SIGNS.items()}
_TEMPLATES |= {prefix.lower(): _ship(prefix) for prefix in ("USS", "HMS", "SS", "MV", "RMS")}
_FAMILIES = {"lang-": _first_of("text", "1", "c", "s", "t"), "link-": _first_of("3", "1"), "script/": _first_of("1")}
_NUMBER = re.compile(r"formatnum:\s*(.*)")


def template_named(name: str, language: str) -> Template | None:
    name = " ".join(name.replace("_", " ").lower().split()).removeprefix("template:")
    if number := _NUMBER.match(name):
        return _sign(number[1])
    template = _TEMPLATES.get(name) or next((one for start, one in _FAMILIES.items() if name.startswith(start)), None)
    return _chinese_date if template is _date and language == "zh" else template
