"""CSV and its relatives, with a header row."""

import collections
import contextlib
import csv
import itertools
from collections.abc import Iterator
from typing import Any, TextIO

from udfs.readers.csv_header import NO_DELIMITER, Header, find_header, has_bare_quotes, has_escaped_quotes
from udfs.records.fields import has_text_field, no_text_field, record_of
from udfs.records.records import InputFile, ReadOptions, Record, damaged, too_large
from udfs.records.streams import open_text, undecodable

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 2**20
# Lines that follow a broken row are read again, but not so often that a file could take quadratic time.
_REREADS = 8
_LINE_ENDS = ("\n", "\r")
_NEVER_CLOSED = "a quote is never closed"


class _TooLongError(Exception):
    pass


class _Lines:
    """A file's lines, which remember the current row's, so that those a stray quote has taken can be given back."""

    def __init__(self, stream: TextIO, limit: int) -> None:
        self.stream, self.limit = stream, limit
        self.ahead: collections.deque[str] = collections.deque()
        self.row: list[str] = []
        self.row_length = self.passed = 0
        self.credit = _SAMPLE_CHARACTERS

    def sample(self) -> list[str]:
        """The first lines, which are still to be read."""
        length = 0
        with contextlib.suppress(EOFError, OSError):  # the stream raises it again in its place
            while len(self.ahead) < _SAMPLE_LINES and length < _SAMPLE_CHARACTERS and (line := self._read()):
                if self.ahead or line.strip():
                    self.ahead.append(line)
                    length += len(line)
                else:
                    self.passed += 1
        return list(self.ahead)

    def _read(self) -> str:
        """Of a line over the limit, only the start, and a quote if the rest has an odd number of them."""
        line = rest = self.stream.readline(self.limit + 2)
        if len(line) <= self.limit:
            return line
        quotes = 0
        while rest and not rest.endswith(_LINE_ENDS):
            rest = self.stream.readline(_SAMPLE_CHARACTERS)
            quotes += rest.count('"')
        return line + '"' * (quotes % 2)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if not (line := self.ahead.popleft() if self.ahead else self._read()):
            raise StopIteration
        self.row.append(line)
        self.row_length += len(line)
        if self.row_length > self.limit:
            raise _TooLongError
        return line

    def start_row(self) -> None:
        self.passed += len(self.row)
        self.credit += _REREADS * self.row_length
        self.row, self.row_length = [], 0

    def give_back(self, kept: int) -> bool:
        """All but the first `kept` lines of the row."""
        length = sum(map(len, self.row[kept:]))
        if self.credit < 0 and length:
            return False
        self.ahead.extendleft(reversed(self.row[kept:]))
        del self.row[kept:]
        self.credit -= length
        self.row_length -= length
        return True

    def pass_quoted_lines(self) -> None:
        quotes = sum(line.count('"') for line in self.row)
        while quotes % 2 and (line := self.ahead.popleft() if self.ahead else self._read()):
            quotes += line.count('"')
            self.passed += 1


class _Table:
    def __init__(self, lines: _Lines, header: Header, sample: list[str], options: ReadOptions) -> None:
        self.lines, self.header, self.options = lines, header, options
        self.names, self.width = header.names, len(header.cells)
        self.is_bare = is_bare = has_bare_quotes(sample, header)
        self.is_escaped = not is_bare and has_escaped_quotes(sample, header)
        self.unnamed = [name for name, cell in zip(self.names, header.cells, strict=True) if not cell.strip()]
        dialect: dict[str, Any] = {"delimiter": header.delimiter, "skipinitialspace": header.is_spaced, "strict": True}
        self.standard = csv.reader(lines, quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL, **dialect)
        self.escaped = csv.reader(lines, escapechar="\\", doublequote=False, **dialect)

    def _is_whole_row(self, line: str) -> bool:
        return line.count(self.header.delimiter) == self.width - 1

    def _took_rows(self) -> bool:
        taken = [line for line in self.lines.row[1:] if not line.isspace()]
        return 2 * sum(map(self._is_whole_row, taken)) > len(taken)

    def _fault_in(self, cells: list[str]) -> str | None:
        row = self.lines.row
        is_tsv = self.header.delimiter == "\t"
        # A line that starts with a tab is more likely an indented paragraph than a row.
        if is_tsv and len(row) > 1 and all(self._is_whole_row(line) and line[0] != "\t" for line in row):
            return "a quote joins whole rows"
        if self.is_escaped and '"' in row[0] and any("\\" in line for line in row):
            return "a backslash is neither an escape nor escaped"
        if len(cells) > self.width and any(map(str.strip, cells[self.width :])):
            return f"it has {len(cells)} cells under {self.width} names; quote a cell that holds the delimiter"
        return None

    def _cells(self) -> list[str] | str | None:
        """The next row, or what is wrong with it; None at the end. After a fault, only its first line is used up."""
        lines = self.lines
        try:
            if (cells := next(self.standard, None)) is None or not (fault := self._fault_in(cells)):
                return cells
        except csv.Error as error:
            fault = _NEVER_CLOSED if "end of data" in str(error) else "a quote is unclosed or not doubled"
        if (self.is_escaped or any('\\"' in line for line in lines.row)) and not self.is_bare and lines.give_back(0):
            with contextlib.suppress(csv.Error):
                if len(cells := next(self.escaped)) == self.width:
                    return cells
        # The lines after an open quote are rows that it has taken, or the text of a cell that the file's end has cut.
        is_cut = fault == _NEVER_CLOSED and len(lines.row) > 1 and not self._took_rows()
        if is_cut or not lines.give_back(1):
            return f"{fault}, which costs {len(lines.row):,} lines"
        # With tabs, or with one column, a writer may never have quoted anything.
        line, delimiter = lines.row[0].rstrip("\r\n"), self.header.delimiter
        may_be_bare = delimiter == "\t" or (delimiter == NO_DELIMITER and line.count('"') % 2 == 0)
        return line.split(delimiter) if may_be_bare and self._is_whole_row(line) else fault

    def _overlong(self, number: int) -> Record:
        row = self.lines.row
        start = row[0][:2000].encode(errors="surrogateescape")
        if self.width > 1 and self._took_rows() and self.lines.give_back(1):
            return self._invalid(number, _NEVER_CLOSED)
        if not self.is_bare and (len(row) > 1 or row[0].startswith('"') or f'{self.header.delimiter}"' in row[0]):
            self.lines.pass_quoted_lines()
        return too_large(number, start, self.options)

    def _invalid(self, number: int, fault: str) -> Record:
        raw = self.lines.row[0].rstrip("\r\n").encode(errors="surrogateescape")
        return damaged(number, raw, "invalid_csv", f"the row at line {self.lines.passed + 1} is broken: {fault}")

    def _record(self, number: int, cells: list[str], follows_fault: bool) -> Record:
        lines = self.lines.row
        if len(cells) < self.width:
            # Spreadsheets leave out empty cells at the end of a row. But this is also how a piece of a row looks.
            is_piece = follows_fault or not lines[-1].endswith(_LINE_ENDS)
            if is_piece or not has_text_field(dict.fromkeys(self.names[: len(cells)]), self.options):
                return self._invalid(number, f"it has {len(cells)} of {self.width} cells")
            cells += [""] * (self.width - len(cells))
        if len(lines) > 1 and (line_end := lines[0][len(lines[0].rstrip("\r\n")) :]) != "\n":
            cells = [cell.replace(line_end, "\n") for cell in cells]
        spelt = "\t".join(cells).rstrip("\t")
        try:
            raw = spelt.encode()
        except UnicodeEncodeError:
            return undecodable(number, spelt) or Record(number)
        row = {name: cell or None for name, cell in zip(self.names, cells, strict=False)}
        for name in self.unnamed:
            if row[name] is None:
                del row[name]
        return record_of(number, raw, row, self.options)

    def records(self) -> Iterator[Record]:
        follows_fault, numbers = False, itertools.count(1)
        while True:
            self.lines.start_row()
            try:
                cells = self._cells()
            except _TooLongError:
                yield self._overlong(next(numbers))
                continue
            if cells is None:
                return
            if isinstance(cells, str):
                record = self._invalid(next(numbers), cells)
            # Files that were joined end to end repeat the header.
            elif any(map(str.strip, cells)) and not (self.width > 1 and self._is_header(cells)):
                record = self._record(next(numbers), cells, follows_fault)
            else:
                continue
            follows_fault = record.drop_reason == "invalid_csv"
            yield record

    def _is_header(self, cells: list[str]) -> bool:
        return cells[1:] == self.header.cells[1:] and cells[0].strip('\ufeff"') == self.header.cells[0]


def read_csv(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    # `_Lines` keeps the limit: this one is shared by the whole process.
    csv.field_size_limit(2**31 - 1)
    with open_text(file, options) as stream:
        lines = _Lines(stream, options.max_record_bytes)
        sample = lines.sample()
        if (header := find_header(sample, options)) is None:
            header = Header([""], NO_DELIMITER, len(sample), False)
        for _ in range(header.end):
            lines.ahead.popleft()
        lines.passed += header.end
        record = None
        for record in _Table(lines, header, sample, options).records():
            yield record
        # A lone line is more likely a whole file in another format than the header of an empty table.
        if record is None and any(header.cells) and not has_text_field(dict.fromkeys(header.cells), options):
            yield no_text_field(0, "".join(sample).encode(errors="surrogateescape"), header.names, options)
