"""The members of a tar or zip archive, in order, within a limit on all that they unpack to."""

import functools
import io
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from udfs.records.decompression import DecompressionBombError
from udfs.records.records import InputFile
from udfs.records.streams import encoding_of, open_bytes

BLOCK_BYTES = 2**20

_LOCAL_HEADER = struct.Struct("<4sHHHHHIIIHH")
_LOCAL_MAGIC, _DESCRIPTOR_MAGIC, _EMPTY_ZIP_MAGIC = b"PK\3\4", b"PK\7\x08", b"PK\5\6"
_ENCRYPTED, _SIZES_FOLLOW, _UTF8_NAME = 1, 1 << 3, 1 << 11
_ZIP64 = 0xFFFFFFFF
_SIP_BYTES = 128
_NAME_CHARACTERS = 4096


class Allowance:
    """What an archive, with all the archives inside it, may still unpack to."""

    def __init__(self, total: int) -> None:
        self.total = self.left = total

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise DecompressionBombError(self.total)


@dataclass(frozen=True)
class Member:
    name: str  # only ever a label: nothing is written under it
    size: int
    open: Callable[[], IO[bytes]] | None  # valid until the next member; None for a link or a device
    is_independent: bool  # whether the members after it can be read when it is damaged


def _tidy(name: str) -> str:
    parts = name[:_NAME_CHARACTERS].replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".")) or "unnamed"


class _Watched:
    """`tarfile` reads a header of any declared size, and takes a cut or broken one for the archive's end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.seek, self.tell, self.seekable = stream, stream.seek, stream.tell, stream.seekable
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * BLOCK_BYTES:
            raise tarfile.ReadError(f"a header in the archive is over {2 * BLOCK_BYTES:,} bytes")
        self.last = self.stream.read(size)
        if len(self.last) < size:
            raise EOFError("the archive ends too soon")
        return self.last


def is_tar(start: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


def tar_members(stream: IO[bytes], allowance: Allowance) -> Iterator[Member]:
    watched: Any = _Watched(stream)
    with tarfile.open(fileobj=watched, mode="r:", encoding="utf-8") as archive:
        position = 0
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if info.size < 0 or archive.offset <= position:
                raise tarfile.ReadError("a member's size is negative")
            allowance.spend(max(archive.offset - position, info.size))
            position = archive.offset
            if not info.isdir():
                raw_name = info.name.encode(errors="surrogateescape")
                name = info.name if info.name.isprintable() else raw_name.decode(encoding_of(raw_name), "replace")
                opener: Any = functools.partial(archive.extractfile, info) if info.isreg() else None
                yield Member(_tidy(name), info.size, opener, is_independent=False)
    if any(watched.last):
        raise tarfile.ReadError("a member's header is corrupt")
    # The compression's checksum comes last.
    while padding := stream.read(BLOCK_BYTES):
        allowance.spend(len(padding))


class _Sipped(io.RawIOBase):
    """Of bzip2 and LZMA, `zipfile` unpacks all that it reads at once, and a kilobyte can hold a gigabyte."""

    def __init__(self, stream: Any) -> None:
        self.stream, stream.MIN_READ_SIZE = stream, _SIP_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self.stream.read(min(len(buffer), _SIP_BYTES))
        buffer[: len(content)] = content
        return len(content)


def _zip_member(name: str, info: zipfile.ZipInfo, opener: Callable[[], Any], is_independent: bool) -> Member:
    def open_member() -> Any:
        if info.flag_bits & _ENCRYPTED:
            raise PermissionError("the member needs a password")
        is_bounded = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        return opener() if is_bounded else io.BufferedReader(_Sipped(opener()))

    is_link = stat.S_ISLNK(info.external_attr >> 16)
    return Member(_tidy(name), info.file_size, None if is_link else open_member, is_independent)


def _measure(stream: IO[bytes], info: zipfile.ZipInfo, allowance: Allowance) -> None:
    """A zip that was written as a stream gives a member's sizes after it, so only unpacking finds its end."""
    start, inflater = stream.tell(), zlib.decompressobj(-zlib.MAX_WBITS)
    info.file_size = info.CRC = 0
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(2**14)
        if not (block := inflater.decompress(packed, BLOCK_BYTES)) and not packed:
            raise EOFError("the archive ends too soon")
        allowance.spend(len(block))
        info.file_size += len(block)
    info.compress_size = stream.seek(-len(inflater.unused_data), io.SEEK_CUR) - start
    if len(after := stream.read(28)) < 8:
        raise EOFError("the archive ends too soon")
    info.CRC = int.from_bytes(after.removeprefix(_DESCRIPTOR_MAGIC)[:4], "little")
    stream.seek(start + info.compress_size + max(0, after.find(_LOCAL_MAGIC, 12)))


def _salvaged(stream: IO[bytes], allowance: Allowance) -> Iterator[Member]:
    """The members of a zip that has lost the directory at its end, from the header in front of each."""
    stream.seek(0)
    while len(header := stream.read(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size and header.startswith(_LOCAL_MAGIC):
        _, _, flags, method, _, _, checksum, packed_size, size, name_size, extra_size = _LOCAL_HEADER.unpack(header)
        name, extra, start = stream.read(name_size), stream.read(extra_size), stream.tell()
        if _ZIP64 in (size, packed_size) and len(extra) >= 20 and extra.startswith(b"\1\0"):
            size, packed_size = struct.unpack_from("<QQ", extra, 4)
        info = zipfile.ZipInfo(name.decode("utf-8" if flags & _UTF8_NAME else encoding_of(name), "replace"))
        info.compress_type, info.CRC, info.compress_size, info.file_size = method, checksum, packed_size, size
        if flags & _ENCRYPTED or len(name) < name_size:
            break
        if flags & _SIZES_FOLLOW and method == zipfile.ZIP_DEFLATED:
            _measure(stream, info, allowance)
        elif flags & _SIZES_FOLLOW and not name.endswith(b"/"):
            break
        end = stream.tell() if stream.tell() > start else start + packed_size
        if not name.endswith(b"/"):
            allowance.spend(info.file_size)
            stream.seek(start)
            opener = functools.partial(zipfile.ZipExtFile, stream, "r", info)
            yield _zip_member(info.filename, info, opener, is_independent=False)
        stream.seek(end)
    raise EOFError("the zip's directory, which is its last part, is missing")


def _zip_members(stream: IO[bytes], allowance: Allowance) -> Iterator[Member]:
    try:
        archive = zipfile.ZipFile(stream)
        infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
    except zipfile.BadZipFile:
        infos = None
    # A cut zip may end with a whole one that is stored inside it.
    if infos is None or (infos and infos[0].header_offset):
        yield from _salvaged(stream, allowance)
        return
    # Windows and macOS write names in their own encodings without saying so.
    unmarked = {info: info.filename.encode("cp437", "replace") for info in infos if not info.flag_bits & _UTF8_NAME}
    encoding = encoding_of(b"\n".join(name for name in unmarked.values() if not name.isascii()))
    for info in infos:
        if not info.filename.endswith(("/", "\\")):
            allowance.spend(info.file_size)
            name = unmarked[info].decode(encoding, "replace") if info in unmarked else info.filename
            yield _zip_member(name, info, functools.partial(archive.open, info), is_independent=True)


def members_of(file: InputFile, allowance: Allowance) -> Iterator[Member]:
    """Raises where the archive is damaged, after the members that come before."""
    with open_bytes(file) as stream:
        if start := stream.peek(4):
            is_zip = start.startswith((_LOCAL_MAGIC, _EMPTY_ZIP_MAGIC))
            yield from (_zip_members if is_zip else tar_members)(stream, allowance)
