"""Comparing web addresses."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_DEFAULT_PORTS = (None, 80, 443)
_PATH_BREAK = re.compile(r"[/?&]|\Z")
# DNS allows 253 characters. Normalising and encoding a host take time with the square of its length.
_OVERLONG_HOST = re.compile(r"[^/?#]*+//[^/?#]{1024}")


def _parts(url: str) -> tuple[str, str, str]:
    """Host, port, and path with query. Scheme, `www.`, fragment and a closing slash tell no two pages apart."""
    url = url.strip()
    whole = url if "//" in url.partition("?")[0][:16] else f"//{url}"
    if not url.isascii() and _OVERLONG_HOST.match(whole):
        return "", "", url
    try:
        parts = urlsplit(whole)
        port = "" if parts.port in _DEFAULT_PORTS else f":{parts.port}"
        host = (parts.hostname or "").strip(".").removeprefix("www.")
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError:
        return "", "", url
    return host, port, parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "")


def host_of(url: str) -> str:
    return _parts(url)[0]


def canonical_url(url: str) -> str:
    return "".join(_parts(url))


class UrlList:
    """Domains, each with its subdomains, and optionally only the pages under a path."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries: set[str] = set()
        self.longest = 0
        for entry in map(str.strip, entries):
            if entry and not entry.startswith("#"):
                self.add(entry)

    def add(self, entry: str) -> str:
        """Gives the entry as `covering` spells it."""
        host, _, path = _parts(entry.removeprefix("*."))
        self.entries.add(spelt := host + path)
        self.longest = max(self.longest, len(spelt))
        return spelt

    def covering(self, url: str) -> list[str]:
        host, _, path = _parts(url)
        labels = host[-self.longest - 1 :].split(".")
        domains = (".".join(labels[start:]) for start in range(len(labels)))
        prefixes = [path[: end.start()] for end in _PATH_BREAK.finditer(path[: self.longest + 1])]
        return [entry for domain in domains for prefix in prefixes if (entry := domain + prefix) in self.entries]

    def match(self, url: str) -> int:
        """The length of the longest entry that covers the address; 0 if none does."""
        return max(map(len, self.covering(url)), default=0)
