"""A file's bytes, decompressed, and its text, decoded."""

import bz2
import contextlib
import gzip
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TextIO

import chardet

from udfs.readers.records import InputFile, ReadOptions, Record, damaged

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# These all raise on a stream that is cut short, which `zstandard` does not.
_DECOMPRESSORS: dict[bytes | tuple[bytes, ...], Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")

# A wrong guess garbles a whole file, so it is among encodings whose structure can be checked. With any single-byte
# encoding on offer, one damaged byte would make a UTF-8 file look like that.
_CHECKABLE = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "big5hkscs", "cp932", "cp949")
_HEAD_BYTES = 2**16
_BUFFER_BYTES = 2**20


class StorageError(Exception):
    """The storage failed, which says nothing about the file. It ends the task, so that no row records it for good."""


class _Stored(io.RawIOBase):
    """A file whose storage's errors can be told from those of the decompressors and parsers above it."""

    def __init__(self, file: InputFile) -> None:
        self.name = file.name
        self.stream = self._attempt(file.open)

    def _attempt(self, operation: Callable[..., Any], *arguments: int) -> Any:
        try:
            return operation(*arguments)
        except OSError as error:
            raise StorageError(f"Cannot read {self.name}: {error}") from error

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self.stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        content = self._attempt(self.stream.read, len(buffer))
        buffer[: len(content)] = content
        return len(content)


@contextlib.contextmanager
def open_bytes(file: InputFile) -> Iterator[io.BufferedReader]:
    """Compression is known by the first bytes, since browsers unpack downloads and leave the name."""
    raw = _Stored(file)
    with raw.stream:
        stored = io.BufferedReader(raw, _BUFFER_BYTES)
        start = stored.peek(8)
        decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        yield decompress(stored) if decompress else stored


def encoding_of(content: bytes) -> str:
    guess = chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=_CHECKABLE, no_match_encoding="utf-8"
    )
    return guess["encoding"] or "utf-8"


@contextlib.contextmanager
def open_text(file: InputFile, options: ReadOptions) -> Iterator[TextIO]:
    """Line ends are left as they are. A byte that does not decode becomes a surrogate, and costs only its record."""
    with open_bytes(file) as stream:
        encoding = options.encoding or encoding_of(stream.read1(_HEAD_BYTES))
        stream.seek(0)
        yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, "surrogateescape", newline="")


def undecodable(number: int, text: str) -> Record | None:
    """The dropped record for text that `open_text` could not decode; None for text that it could."""
    try:
        text.encode()
    except UnicodeEncodeError:
        error = "some bytes are not in the file's encoding; if it is not UTF-8, set the source's `encoding`"
        return damaged(number, text.encode(errors="surrogateescape"), "invalid_encoding", error)
    return None
