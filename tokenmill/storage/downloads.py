"""A file on a web server, read as a stream that picks up where a connection broke."""

import io
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

# Common Crawl answers 503 when it is busy, and asks clients to try again.
RETRY_SECONDS = (0, 1, 2, 4, 8, 16, 32, 60)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT_SECONDS = 60
_SKIP_BYTES = 2**20


def is_web_address(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def _may_pass(error: BaseException) -> bool:
    import httpx

    is_busy = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in _PASSING_STATUSES
    return is_busy or isinstance(error, httpx.TransportError)


def _cause(error: Exception) -> str:
    import httpx

    if isinstance(error, httpx.HTTPStatusError):
        return f"status {error.response.status_code}, {error.response.reason_phrase}"
    return f"the connection closed early ({error})" if isinstance(error, httpx.RemoteProtocolError) else str(error)


class WebFile(io.RawIOBase):
    """Every failure is an OSError, so that a broken connection is never taken for a file that is cut short."""

    response: Any = None

    def __init__(self, url: str, is_encoded: bool = False, retries: int | None = None) -> None:
        """Unless `is_encoded`, a `%` or `?` in `url` is part of the file's name."""
        self.url = url if is_encoded else quote(url, safe="/:@[]=")
        self.pauses = RETRY_SECONDS[:retries]
        self.position = 0
        self.size: int | None = None
        self.block, self.block_start = b"", 0  # the last that the response gave, and where in the file it stands

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _connect(self) -> None:
        from tokenmill.storage.web import web_client

        self._disconnect()
        client = web_client(_TIMEOUT_SECONDS)
        request = client.build_request(
            "GET", self.url, headers={"Range": f"bytes={self.position}-"} if self.position else {}
        )
        self.response = client.send(request, stream=True, follow_redirects=True)
        self.blocks: Iterator[bytes] = self.response.raise_for_status().iter_raw()
        # A server that does not know ranges starts from the top.
        self.block, self.block_start = (
            b"",
            self.position if self.response.status_code == HTTPStatus.PARTIAL_CONTENT else 0,
        )
        if length := self.response.headers.get("Content-Length"):
            self.size = self.block_start + int(length)

    def _disconnect(self) -> None:
        if self.response is not None:
            self.response.close()
        self.response = None

    def _receive(self, size: int) -> bytes:
        if self.response is None or not 0 <= self.position - self.block_start <= _SKIP_BYTES:
            self._connect()
        while (start := self.position - self.block_start) >= len(self.block):
            self.block_start += len(self.block)
            self.block = next(self.blocks, b"")
            if not self.block:
                break
        return self.block[start : start + size]

    def readinto(self, buffer: Any) -> int:
        import httpx
        import tenacity

        if not buffer or (self.size is not None and self.position >= self.size):
            return 0
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(len(self.pauses) + 1),
            wait=tenacity.wait_chain(*map(tenacity.wait_fixed, self.pauses)),
            after=lambda _: self._disconnect(),
            reraise=True,
        )
        try:
            content = retrying(self._receive, len(buffer))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self._disconnect()
            raise OSError(f"{self.url}: {_cause(error)}") from error
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.size is None:
            if not self.read(_SKIP_BYTES):
                self.size = self.block_start
        self.position = offset + (0, self.position, self.size or 0)[whence]
        return self.position

    def close(self) -> None:
        self._disconnect()
        super().close()
