"""What a page says about its use: robots directives, TDM reservation (W3C's TDMRep) and Creative Commons links."""

import re
from collections.abc import Iterable
from typing import Any

from udfs.text.creative_commons import licences_in

_AGENT = re.compile(r"[\w-]{0,40}(?:bot|spider|crawler|-extended)|googlebot-\w{1,20}|anthropic-ai|slurp")
# In an X-Robots-Tag, any other word before a colon is the name of a crawler.
_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_DIRECTIVE = re.compile(r"unavailable_after:[^;]*?\d{4}[^,;]*|[\w-]+(?:: *[\w-]+)?")
_VALUE_CHARACTERS = 1000


def _directives(name: str, value: str) -> list[str]:
    agent, value = "" if name in ("robots", "x-robots-tag") else name, value.lower()
    before, colon, after = value.partition(":")
    if colon and "," not in before and before.strip() not in _WITH_VALUE:
        agent, value = before.strip(), after
    directives = [directive.replace(": ", ":") for directive in _DIRECTIVE.findall(value)]
    return [f"{agent}:{directive}" if agent else directive for directive in directives]


def permissions(fields: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """From the names and values of HTTP headers, `<meta>` tags and links. A key is there only if the page speaks."""
    found: dict[str, Any] = {}
    robots: set[str] = set()
    licences: set[str] = set()
    for name, value in fields:
        name, value = name.strip().lower(), value[:_VALUE_CHARACTERS].strip()
        if name in ("robots", "x-robots-tag") or _AGENT.fullmatch(name):
            robots.update(_directives(name, value))
        elif name in ("noai", "noimageai") and value.lower() not in ("false", "0", "no"):
            robots.add(name)
        elif name == "tdm-reservation" and value in ("0", "1"):
            found["tdm_reservation"] = found.get("tdm_reservation", False) or value == "1"
        elif name == "tdm-policy" and value:
            found["tdm_policy"] = value
        elif "creativecommons" in value.lower():
            licences.update(licences_in(value))
    return found | {key: sorted(said) for key, said in (("robots", robots), ("creative_commons", licences)) if said}
