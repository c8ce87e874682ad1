"""The files in a tar archive, with none of `tarfile`'s silence about damage or its trust in sizes."""

import io
import posixpath
import tarfile
from collections.abc import Iterator
from typing import IO, Any

from udfs.documents.parsing import Refused

_HEADER_BYTES = 2**20
MAX_MEMBERS = 50_000


def is_tar(start: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


class _Watched:
    """Remembers the last read, and refuses one for more than a name or a file may take."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.allowed, self.last = _HEADER_BYTES, b""

    def seekable(self) -> bool:
        return True

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowed:
            raise Refused("unreadable_file", f"a tar header claims {size:,} bytes")
        self.last = self.stream.read(size)
        return self.last


def members(stream: io.BufferedReader, limit: float) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Each regular file's path, size and content. An archive may unpack to `limit` bytes."""
    stream.seek(0)
    watched: Any = _Watched(stream)
    try:
        with tarfile.open(fileobj=watched, mode="r:", encoding="utf-8", errors="replace") as archive:
            for number, member in enumerate(archive, 1):
                if member.offset_data + member.size > limit or number > MAX_MEMBERS:
                    raise Refused("too_large", f"the archive has over {limit:,} bytes or {MAX_MEMBERS:,} files")
                if member.isreg() and not member.issparse() and (content := archive.extractfile(member)):
                    watched.allowed = max(member.size, _HEADER_BYTES)
                    yield posixpath.normpath(member.name), member.size, content
                    watched.allowed = _HEADER_BYTES
    except tarfile.ReadError as error:
        raise EOFError(f"the archive is cut short: {error}") from error
    if len(watched.last) < tarfile.BLOCKSIZE:
        raise EOFError("the archive ends before its closing block")
    if any(watched.last):
        raise Refused("unreadable_file", "a tar header is damaged")
