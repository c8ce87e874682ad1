"""Comparing web addresses."""

from collections.abc import Iterable
from urllib.parse import urlsplit

_DEFAULT_PORTS = (None, 80, 443)


def _parts(url: str) -> tuple[str, str, str]:
    """Host, port, and path with query. Scheme, `www.`, fragment and a closing slash tell no two pages apart."""
    url = url.strip()
    try:
        parts = urlsplit(url if "//" in url.partition("?")[0][:16] else f"//{url}")
        port = "" if parts.port in _DEFAULT_PORTS else f":{parts.port}"
        host = (parts.hostname or "").strip(".").removeprefix("www.")
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError:
        return "", "", url
    return host, port, parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "")


def canonical_url(url: str) -> str:
    return "".join(_parts(url))


class UrlList:
    """Domains, each with its subdomains, and optionally only the pages under a path."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.paths: dict[str, tuple[str, ...]] = {}
        for entry in map(str.strip, entries):
            if entry and not entry.startswith("#"):
                host, _, path = _parts(entry.removeprefix("*."))
                self.paths[host] = (*self.paths.get(host, ()), path)

    def match(self, url: str) -> int:
        """The length of the longest entry that covers the address; 0 if none does."""
        host, _, path = _parts(url)
        labels = host.split(".")
        domains = (".".join(labels[start:]) for start in range(len(labels)))
        lengths = [
            len(domain) + len(prefix)
            for domain in domains
            for prefix in self.paths.get(domain, ())
            if path.startswith(prefix) and path[len(prefix) :][:1] in ("", "/", "?", "&")
        ]
        return max(lengths, default=0)
