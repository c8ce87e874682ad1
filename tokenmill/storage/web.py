"""The HTTP client of downloads and endpoints. httpx is slow to import, so import this where a request is made."""

import functools
import ssl
from urllib.request import getproxies, proxy_bypass

import httpx

# Each request has a connection of its own, which no fork inherits and no server closes for being idle.
_NO_REUSE = httpx.Limits(max_keepalive_connections=0)
# The machine's own certificates, among which is a company's. httpx would trust only certifi's.
_trust = functools.cache(ssl.create_default_context)


class _ThroughProxies(httpx.BaseTransport):
    """By `http_proxy`, `https_proxy` and `no_proxy`. httpx's own reading refuses an `all_proxy` that names SOCKS."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy = getproxies().get(request.url.scheme)
        if proxy and not proxy_bypass(request.url.netloc.decode()):
            proxy = proxy if "://" in proxy else f"http://{proxy}"
        else:
            proxy = None
        return httpx.HTTPTransport(_trust(), proxy=proxy, limits=_NO_REUSE).handle_request(request)


def web_client(timeout: float) -> httpx.Client:
    """It asks for bytes as they are stored. Read them with `iter_raw`, so that none is unpacked on the way."""
    headers = {"User-Agent": "tokenmill", "Accept-Encoding": "identity"}
    return httpx.Client(headers=headers, timeout=timeout, transport=_ThroughProxies())
