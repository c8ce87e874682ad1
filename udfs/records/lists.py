"""A file that a recipe names in place of a list: an entry on each line."""

import functools
from collections.abc import Iterator
from pathlib import Path

from udfs.records.records import InputFile, ReadOptions
from udfs.records.streams import open_text
from udfs.text.urls import UrlList


def lines_of(path: Path) -> Iterator[str]:
    with open_text(InputFile(path.name, functools.partial(Path.open, path, "rb")), ReadOptions()) as lines:  # type: ignore[arg-type]
        yield from lines


@functools.cache
def url_list_in(path: Path) -> UrlList:
    """Read once for each worker, since a published list has millions of lines."""
    return UrlList(lines_of(path))
