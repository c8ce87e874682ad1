"""A file on a web server, read as a stream that picks up where a connection broke."""

import http.client
import io
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

# Common Crawl answers 503 when it is busy, and asks clients to try again.
RETRY_SECONDS = (0, 1, 2, 4, 8, 16, 32, 60)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT_SECONDS = 60
_SKIP_BYTES = 2**20


def is_web_address(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


class WebFile(io.RawIOBase):
    """Every failure is an OSError, so that a broken connection is never taken for a file that is cut short."""

    def __init__(self, url: str) -> None:
        self.url = urllib.parse.quote(url, safe="/:@[]=")
        self.position = 0
        self.size: int | None = None
        self.response: Any = None
        self.received = 0  # where in the file the response stands

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _connect(self) -> None:
        self._disconnect()
        request = urllib.request.Request(self.url, headers={"User-Agent": "tokenmill"})
        if self.position:
            request.add_header("Range", f"bytes={self.position}-")
        self.response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
        self.received = self.position if self.response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
        if self.response.length is not None:
            self.size = self.received + self.response.length

    def _disconnect(self) -> None:
        if self.response is not None:
            self.response.close()
        self.response = None

    def _receive(self, size: int) -> bytes:
        if self.response is None or not 0 <= self.position - self.received <= _SKIP_BYTES:
            self._connect()
        # A server that does not know ranges starts from the top.
        while self.received < self.position and (
            skipped := self.response.read(min(_SKIP_BYTES, self.position - self.received))
        ):
            self.received += len(skipped)
        content: bytes = self.response.read(size)
        self.received += len(content)
        if not content and self.received < (self.size or 0):
            raise ConnectionError("the connection closed early")
        return content

    def readinto(self, buffer: Any) -> int:
        if not buffer or (self.size is not None and self.position >= self.size):
            return 0
        for pause in (*RETRY_SECONDS, None):
            try:
                content = self._receive(len(buffer))
                break
            except (OSError, http.client.HTTPException) as error:
                self._disconnect()
                if pause is None or (isinstance(error, urllib.error.HTTPError) and error.code not in _PASSING_STATUSES):
                    raise OSError(f"{self.url}: {error}") from error
                time.sleep(pause)
        buffer[: len(content)] = content
        self.position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.size is None:
            if not self.read(_SKIP_BYTES):
                self.size = self.received
        self.position = offset + (0, self.position, self.size or 0)[whence]
        return self.position

    def close(self) -> None:
        self._disconnect()
        super().close()
