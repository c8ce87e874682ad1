"""An HTTP response as a crawler stored it: status, headers, and a body whose headers may no longer describe it."""

import io
import re
import zlib
from dataclasses import dataclass

from fastwarc.stream_io import BrotliReader, ZstdReader
from fastwarc.warc import WarcRecord
from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

_HEADER_BYTES = 2**18
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w:.-]+)", re.IGNORECASE)
_CHUNK_LINE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16}) *(?:;[^\n]{0,200})?\r?\n")
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")
_PIECE_BYTES = 2**16
_MAX_MEMBERS = 100  # each costs a copy of the rest


class InvalidResponse(Exception):
    pass


@dataclass(frozen=True)
class Response:
    status: int
    headers: list[tuple[str, str]]
    stored_body: bytes

    @classmethod
    def parse(cls, message: bytes) -> "Response":
        entry = WarcRecord()
        entry.is_http = True
        entry.set_bytes_content(message)
        try:
            entry.parse_http(auto_decode="none", max_header_len=_HEADER_BYTES, quirks_mode=True)
        except (OSError, ValueError):
            raise InvalidResponse("the HTTP header cannot be parsed") from None
        if (status := entry.http_headers.status_code) is None:
            raise InvalidResponse("the response has no HTTP status line")
        return cls(status, [(name.lower(), value) for name, value in entry.http_headers.items()], entry.reader.read())

    def header(self, name: str) -> str:
        return ", ".join(value for other, value in self.headers if other == name).lower()

    def body(self, limit: int) -> tuple[bytes, bool]:
        """The body, of which little more than `limit` bytes are unpacked, and whether it is whole.

        Crawlers store bodies unpacked and leave the headers, so those are believed only if the bytes agree.
        """
        body, is_whole = self.stored_body, True
        if "chunked" in self.header("transfer-encoding") and _CHUNK_LINE.match(body):
            body, is_whole = _unchunked(body)
        coding = self.header("content-encoding")
        try:
            if body.startswith(_GZIP):
                body, is_whole = _inflated(body, 16 + zlib.MAX_WBITS, limit)
            elif body.startswith(_ZSTD):
                body = _read(ZstdReader(io.BytesIO(body)), limit)
            elif "deflate" in coding and _is_packed(body):
                is_wrapped = body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
                body, is_whole = _inflated(body, zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS, limit)
            elif "br" in coding and _is_packed(body):
                body = _read(BrotliReader(io.BytesIO(body)), limit)
        except (OSError, EOFError, zlib.error):
            raise InvalidResponse("the compressed body is damaged") from None
        return body, is_whole


def charset_of(content_type: str, body: bytes, default: str | None) -> str | None:
    """The charset in a browser's order; None leaves a byte order mark to speak for itself.

    Served pages often have a stray byte, after which chardet would pick some single-byte encoding.
    """
    if body.startswith(_BYTE_ORDER_MARKS):
        return None
    named = _CHARSET.search(content_type)
    declared = map_encoding_to_html5(named[1], False) if named else None
    return declared or default or detect_encoding(body, from_html_meta=True)


def _is_packed(body: bytes) -> bool:
    """Brotli and bare deflate have no magic number."""
    return _CONTROL.search(body, 0, 256) is not None and not body.startswith(_BYTE_ORDER_MARKS)


def _unchunked(body: bytes) -> tuple[bytes, bool]:
    chunks, position = [], 0
    while (line := _CHUNK_LINE.match(body, position)) and (size := int(line[1], 16)):
        position = min(line.end() + size, len(body))
        chunks.append(body[line.end() : position])
    return b"".join(chunks), line is not None or body[position:].strip() == b"0"


def _inflated(body: bytes, window: int, limit: int) -> tuple[bytes, bool]:
    """A gzip body can be several members end to end."""
    inflated = bytearray()
    for _ in range(_MAX_MEMBERS):
        inflater = zlib.decompressobj(window)
        inflated += inflater.decompress(body, limit + 1 - len(inflated))
        body = inflater.unused_data
        if not body.startswith(_GZIP) or len(inflated) > limit:
            return bytes(inflated), inflater.eof
    return bytes(inflated), False


def _read(reader: BrotliReader | ZstdReader, limit: int) -> bytes:
    body = bytearray()
    while len(body) <= limit and (piece := reader.read(_PIECE_BYTES)):
        body += piece
    return bytes(body)
