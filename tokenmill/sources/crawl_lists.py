"""Common Crawl's lists of files, `warc.paths.gz` and `wet.paths.gz`: a path on each line."""

import gzip
import re
import zlib
from collections.abc import Iterator

from tokenmill.errors import UserError
from tokenmill.storage.location import Location

_LIST_NAME = re.compile(r"\.paths(?:\.gz|\.txt)?$", re.IGNORECASE)
_MAX_LIST_BYTES = 2**28
# Asking for 90,000 sizes would take hours. These are Common Crawl's usual ones, which is enough to pack shards.
_USUAL_WARC_BYTES, _USUAL_WET_BYTES = 10**9, 10**8


def is_crawl_list(name: str) -> bool:
    return bool(_LIST_NAME.search(name))


def _lines(crawl_list: Location) -> list[str]:
    with crawl_list.open() as stored:
        is_packed = stored.read(2) == b"\x1f\x8b"
        stored.seek(0)
        try:
            content = (gzip.open(stored) if is_packed else stored).read(_MAX_LIST_BYTES + 1)  # noqa: SIM115
            if len(content) > _MAX_LIST_BYTES:
                raise UserError(f"The list {crawl_list} is over {_MAX_LIST_BYTES:,} bytes. Split it.")
            return [line.strip() for line in content.decode("utf-8-sig").splitlines()]
        except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeDecodeError) as error:
            raise UserError(f"The list {crawl_list} is damaged, or is not UTF-8: {error}") from error


def listed_files(crawl_list: Location, base: Location) -> Iterator[tuple[int, str, Location, int | None, int | None]]:
    """Each file's line, name, location, size and time. One that is not there has no size.

    A file that is not on this machine is taken never to change.
    """
    for number, line in enumerate(_lines(crawl_list), 1):
        if not line:
            continue
        location = base / line.lstrip("/")
        if "://" in line or location == base or not base.contains(location):
            raise UserError(f"{crawl_list}, line {number}: '{line[:200]}' is not a path under `base`.")
        name = location.uri.removeprefix(base.uri).lstrip("/")
        if not base.is_local:
            yield number, name, location, _USUAL_WET_BYTES if ".wet" in location.name else _USUAL_WARC_BYTES, None
        else:
            info = location.info()
            yield number, name, location, info.size, info.mtime_ns
