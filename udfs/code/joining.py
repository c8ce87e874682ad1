"""A repository's files as one document, or as a few."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from udfs.code.imports import imports_of, in_reading_order
from udfs.code.licenses import all_of
from udfs.records.records import Record

PART_BYTES = 4 * 10**6


def _heading(path: str) -> str:
    return f"==> {path} <==\n"


@dataclass(frozen=True)
class _Held:
    record: Record  # without its text
    imports: list[str]
    start: int
    size: int


class Joiner:
    """Takes files in any order. Their texts wait in `spool`, so that a large repository needs little memory."""

    def __init__(self, spool: IO[bytes], prefix: str, max_bytes: int) -> None:
        self.spool, self.prefix, self.max_bytes = spool, prefix, max_bytes
        self.held: dict[str, dict[str, _Held]] = defaultdict(dict)

    def hold(self, record: Record) -> bool:
        """False for a file that stays a row of its own."""
        if record.drop_reason:
            return False
        path, files = record.meta["path"], self.held[record.meta["repository"]]
        section = (_heading(path) + record.text.removesuffix("\n") + "\n\n").encode(errors="replace")
        if len(section) > self.max_bytes or path in files:
            return False
        imports = imports_of(record.text, record.meta["language"])
        files[path] = _Held(record, imports, self.spool.seek(0, io.SEEK_END), len(section))
        self.spool.write(section)
        record.raw, record.text, record.drop_reason = b"", "", "joined"
        return True

    def _part(self, repository: str, number: int, files: list[_Held]) -> Iterator[Record]:
        name, sections, languages = self.prefix + repository, [], Counter[str]()
        for file in files:
            self.spool.seek(file.start)
            sections.append(self.spool.read(file.size))
            languages[file.record.meta["language"] or ""] += file.size
            file.record.meta["part"] = f"{name}#{number}"
            yield file.record
        meta = {
            "language": languages.most_common(1)[0][0] or None,
            "repository": repository,
            "paths": [file.record.meta["path"] for file in files],
            "license": all_of(file.record.meta["license"] for file in files),
        }
        raw = b"".join(sections)[:-1]
        yield Record(number, raw, raw.decode(), "code", source_id=name, meta=meta, file=name)

    def records(self) -> Iterator[Record]:
        """Each part, after a dropped row for each of its files."""
        for repository, files in self.held.items():
            parts: list[list[_Held]] = []
            room = 0
            for path in in_reading_order({path: file.imports for path, file in files.items()}):
                if files[path].size > room:
                    parts.append([])
                    room = min(PART_BYTES, self.max_bytes)
                parts[-1].append(files[path])
                room -= files[path].size
            for number, part in enumerate(parts, 1):
                yield from self._part(repository, number, part)


def files_in(text: str, meta: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The path and text of each file in a document, whether that is a joined part or a single file."""
    paths = meta.get("paths")
    path, start = str(meta.get("path") or ""), 0
    for following in paths if isinstance(paths, list) else ():
        if (end := text.find(_heading(following), start)) < 0:
            break
        if end:
            yield path, text[start:end]
        path, start = str(following), end + len(_heading(following))
    yield path, text[start:]
