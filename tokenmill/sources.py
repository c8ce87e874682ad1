"""A recipe's sources, and the files they name."""

import codecs
import fnmatch
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pyarrow import fs
from pydantic import Field, field_validator

from tokenmill.errors import UserError
from tokenmill.settings import Names, Settings
from tokenmill.storage import Location

_WILDCARD = re.compile(r"[*?\[]")


class Source(Settings):
    name: str = Field(min_length=1, pattern=r"^[^/]+$", description="What tables, stages and weights call it.")
    path: Names = Field(description="A file, folder or glob, or a list of them.")
    kind: Literal["prose", "math", "code", "chat"] | None = Field(
        None, description="What its documents are. Unset, source files are `code`, LaTeX is `math`, the rest `prose`."
    )
    format: Literal["jsonl", "parquet", "csv", "text", "html", "warc"] | None = Field(
        None, description="Read every file in this format, whatever its name."
    )
    text_field: Names = Field(
        ["text", "content", "contents", "raw_content", "body"],
        description="The first of these fields that holds text is the document. Dots reach into nested fields.",
    )
    id_field: Names = Field(["id"], description="The field that becomes `source_id`.")
    url_field: Names = Field(["url", "metadata.url", "meta.url"], description="The field that becomes `url`.")
    encoding: str | None = Field(None, description="Of JSONL, CSV and text files. Unset, it is detected.")
    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="Between the cells of CSV files. Unset, the header tells."
    )
    where: str | None = Field(None, description="Keep the records whose fields meet this SQL condition.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"'{encoding}' is not an encoding that Python knows") from None


@dataclass(frozen=True)
class SourceFile:
    source: str
    name: str  # relative to the source, so that ids do not depend on where it is mounted
    location: Location
    size: int
    modified: int | None


def _walk(folder: Location, pattern: list[str], skip: Location) -> Iterator[tuple[Location, fs.FileInfo]]:
    """The files that match what is left of a glob. A folder that matches gives all that lies under it."""
    head, rest = (pattern[0], pattern[1:]) if pattern else ("*", [])
    if head == "**":
        yield from _walk(folder, rest, skip)
        head, rest = "*", pattern if rest else []
    for child, info in folder.children():
        is_hidden = child.name.startswith(".") and not head.startswith(".")
        if is_hidden or child == skip or not fnmatch.fnmatchcase(child.name, head):
            continue
        if info.is_file and not rest:
            yield child, info
        elif info.type == fs.FileType.Directory:
            yield from _walk(child, rest, skip)


def _expand(location: Location, skip: Location) -> tuple[Location, list[tuple[Location, fs.FileInfo]]]:
    """The folder that one `path` entry starts from, and its files."""
    if (info := location.info()).is_file:
        return location.parent, [(location, info)]
    root, pattern = location, list[str]()
    while _WILDCARD.search(root.uri) and not root.exists():
        root, pattern = root.parent, [root.name, *pattern]
    return root, list(_walk(root, pattern, skip))


def list_files(source: Source, base: Location, workspace: Location) -> list[SourceFile]:
    """A source's files in name order, leaving out hidden ones and a workspace that lies among them."""
    files: dict[str, SourceFile] = {}
    seen: set[Location] = set()
    for entry in source.path:
        location = Location.of(entry, base)
        try:
            root, found = _expand(location, workspace)
        except OSError as error:
            raise UserError(f"Source '{source.name}': cannot list {location}: {error}") from error
        if not found:
            problem = (
                "holds no file" if location.exists() else "matches no file" if root != location else "does not exist"
            )
            raise UserError(f"Source '{source.name}': {location} {problem}.")
        for file, info in found:
            if file in seen:
                continue
            seen.add(file)
            # Two entries may hold files of one name. The later takes the names of its parents until it differs.
            start = root
            while (name := file.relative_to(start)) in files:
                start, previous = start.parent, start
                if start == previous:
                    name = file.uri
                    break
            files[name] = SourceFile(source.name, name, file, info.size, info.mtime_ns)
    return [files[name] for name in sorted(files)]
