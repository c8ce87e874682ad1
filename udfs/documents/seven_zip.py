"""One file out of a .7z archive."""

import contextlib
import os
import posixpath
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from udfs.records.records import InputFile
from udfs.records.streams import NOT_DAMAGE, StorageError, open_bytes

MAGIC = b"7z\xbc\xaf\x27\x1c"
# Real dumps shrink about five times.
_MAX_RATIO, _FREE_BYTES = 200, 2**26


def member_names(file: InputFile) -> list[str]:
    import py7zr

    with open_bytes(file) as stream, py7zr.SevenZipFile(stream) as archive:
        return [posixpath.basename(name).lower() for name in archive.getnames()]


def _extract(stream: Any, name: str, target: IO[bytes]) -> None:
    import py7zr

    class Writer(py7zr.io.NullIO, py7zr.io.WriterFactory):
        def create(self, filename: str) -> "Writer":
            return self

        def write(self, data: bytes | bytearray) -> int:
            try:
                return target.write(data)
            except OSError as error:
                raise StorageError(f"Cannot unpack {name} into a temporary file (see TMPDIR): {error}") from error

    limit = _FREE_BYTES + _MAX_RATIO * stream.seek(0, os.SEEK_END)
    stream.seek(0)
    with py7zr.SevenZipFile(stream) as archive:
        members = [member.filename for member in archive.list() if posixpath.basename(member.filename).lower() == name]
        if len(members) != 1:
            raise ValueError(f"the archive holds {len(members)} files named {name}, not one")
        if sum(member.uncompressed for member in archive.list()) > limit:
            raise ValueError(f"the archive unpacks to more than {_MAX_RATIO} times its size")
        archive.extract(targets=members, factory=Writer())  # type: ignore[no-untyped-call]


def _require_whole(stream: Any, start: bytes) -> None:
    """The signature header says where the list of members ends: DOC/7zFormat.txt in the LZMA SDK."""
    end = 32 + int.from_bytes(start[12:20], "little") + int.from_bytes(start[20:28], "little")
    if stream.seek(0, os.SEEK_END) < end:
        raise EOFError("the archive ends before its list of members, without which nothing in it can be read")


@contextlib.contextmanager
def unpacked(file: InputFile, name: str) -> Iterator[InputFile]:
    """The member with this lower-case name, to be opened once; a file that is no .7z stands for itself."""
    with open_bytes(file) as stream, tempfile.TemporaryFile() as copy:
        if not (start := stream.peek(32)).startswith(MAGIC):
            yield file
            return
        _require_whole(stream, start)
        damage = None
        try:
            _extract(stream, name, copy)
        except NOT_DAMAGE:
            raise
        except Exception as error:  # what came out before the damage is read first
            damage = error
        copy.seek(0)
        try:
            yield InputFile(file.name, lambda: copy)
        finally:
            if damage:
                raise damage
