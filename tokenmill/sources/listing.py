"""The files that a source names."""

import glob
import re
from collections.abc import Container, Iterator

from tokenmill.errors import UserError
from tokenmill.recipe.sources import Source
from tokenmill.sources.crawl_lists import is_crawl_list, listed_files
from tokenmill.sources.walk import SourceFile, Walk
from tokenmill.storage.downloads import is_web_address
from tokenmill.storage.location import Location

_WILDCARD = re.compile(r"[*?\[]")


def _expand(source: Source, location: Location, skip: Location) -> list[SourceFile]:
    """The files of one `path` entry, not yet named."""
    if is_web_address(location.uri):
        raise UserError(f"{location} is on the web. Download it; the files of a `warc.paths.gz` may stay, with `base`.")
    if (info := location.info()).is_file:
        return [SourceFile(source.name, "", location, info.size, info.mtime_ns, location.parent)]
    root, pattern = location, list[str]()
    while _WILDCARD.search(root.uri) and not root.exists():
        root, pattern = root.parent, [root.name, *pattern]
    # One partition of a Delta table is still read through the log, or its deleted rows would come back.
    table, partition = root, list[str]()
    while "=" in table.name and table != table.parent:
        table, partition = table.parent, [glob.escape(table.name), *partition]
    if partition and (table / "_delta_log").exists():
        root, pattern = table, partition + pattern
    if not (found := list(Walk(source.name, source.kind == "code", root, skip).files(root, pattern))):
        problem = "holds no file" if location.exists() else "matches no file" if root != location else "does not exist"
        raise UserError(f"{location} {problem}.")
    return found


def _with_lists_read(source: Source, found: list[SourceFile], base: Location) -> Iterator[SourceFile]:
    """Without `base`, a list that lies beside other files is just a file that came with them."""
    if source.base is None and all(is_crawl_list(file.location.name) for file in found):
        raise UserError(f"{found[0].location} lists files. Set `base` to the folder or address that they are under.")
    for file in found:
        if source.base is None or not is_crawl_list(file.location.name):
            yield file
        else:
            for name, location, size, modified in listed_files(file.location, Location.of(source.base, base)):
                yield SourceFile(source.name, name, location, size, modified)


def _name_of(file: SourceFile, taken: Container[str]) -> str:
    """Two entries may hold files of one name. The later takes the names of its parents until it differs."""
    start = file.root or file.location.parent
    prefix = start.uri.rstrip("/") + "/"
    name = file.name or (
        file.location.uri.removeprefix(prefix) if start.contains(file.location) else file.location.name
    )
    while name in taken:
        start, previous = start.parent, start
        name = file.location.uri if start == previous else file.location.relative_to(start)
    return name


def list_files(source: Source, base: Location, workspace: Location) -> list[SourceFile]:
    """A source's files in name order, leaving out hidden ones and a workspace that lies among them."""
    files: dict[str, SourceFile] = {}
    seen: set[str] = set()
    try:
        found = [file for entry in source.path for file in _expand(source, Location.of(entry, base), workspace)]
        if source.base and not any(is_crawl_list(file.location.name) for file in found):
            raise UserError("`base` is for a list such as warc.paths.gz, and `path` names none.")
        for file in _with_lists_read(source, found, base):
            if file.location.uri not in seen:
                seen.add(file.location.uri)
                file.name = _name_of(file, files)
                files[file.name] = file
    except OSError as error:
        raise UserError(f"Source '{source.name}': cannot list its files: {error}") from error
    except UserError as error:
        raise UserError(f"Source '{source.name}': {error}") from error
    if not files:
        raise UserError(f"Source '{source.name}': {found[0].location} lists no file.")
    return [files[name] for name in sorted(files)]
