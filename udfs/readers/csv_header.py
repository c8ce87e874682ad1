"""Which of a CSV file's first lines is its header, and how the file is spelt."""

import csv
import itertools
import operator
import re
from dataclasses import dataclass

from udfs.records.fields import distinct_names, has_text_field
from udfs.records.records import ReadOptions

_DELIMITERS = "\t;,|"
# For a file of one column: no text holds this noncharacter.
NO_DELIMITER = "\uffff"
_TITLE_LINES = 30
_ROWS_COMPARED = 10
_LONGEST_HEADER = 2**20
_FIT = operator.itemgetter(0)
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*+\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    end: int  # lines up to the first row
    is_spaced: bool  # whether a space follows each delimiter

    @property
    def names(self) -> list[str]:
        return distinct_names(self.cells)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _candidate(lines: list[str], start: int, delimiter: str, options: ReadOptions) -> tuple[tuple[int, ...], Header]:
    """The header that would start at this line, with how well it fits."""
    rows = csv.reader(itertools.islice(lines, start, None), delimiter=delimiter, skipinitialspace=True)
    cells = next(rows)
    is_spaced = delimiter != " " and 0 < lines[start].count(delimiter) == lines[start].count(f"{delimiter} ")
    header = Header(cells, delimiter, start + rows.line_num, is_spaced)
    widths = [len(row) for row in itertools.islice(filter(_filled, rows), _ROWS_COMPARED)]
    fits = len(cells) > 1 and 2 * widths.count(len(cells)) > len(widths)
    # A title has fewer cells than the header. Below a line with as many, this one would be a row.
    above = [next(csv.reader([line], delimiter=delimiter), []) for line in lines[:start]]
    widest_above = max(map(_filled, above), default=0)
    has_text = has_text_field(dict.fromkeys(cells), options)
    is_possible = widest_above == 0 or (fits and (widest_above < _filled(cells) or not _is_table(above, len(cells))))
    return (is_possible, has_text, fits, -start, len(cells)), header


def _is_table(rows: list[list[str]], width: int) -> bool:
    """Whether the last of these lines belongs with rows of this width, as a title set off by an empty row does not."""
    return _filled(rows[-1]) > 0 or sum(len(row) == _filled(row) == width for row in rows) > 1


def find_header(lines: list[str], options: ReadOptions) -> Header | None:
    """The first line that names a text field and has as many cells as the rows below; failing that, the likeliest."""
    delimiters = options.delimiter or _DELIMITERS
    lines = [line[:_LONGEST_HEADER] for line in lines]
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])):
        lines, delimiters = ["\n", *lines[1:]], options.delimiter or declared[1]
    starts = (start for start, line in enumerate(lines) if line.strip(f'{delimiters}\r\n "'))
    candidates = []
    for start in itertools.islice(starts, _TITLE_LINES if options.has_header else 1):
        # Unlike a header, a first row may run over several lines before its first delimiter.
        first = lines[start] if options.has_header else delimiters
        present = [delimiter for delimiter in delimiters if delimiter in first] or delimiters[0]
        candidates.append(max((_candidate(lines, start, delimiter, options) for delimiter in present), key=_FIT))
        if all(_FIT(candidates[-1])[:3]):
            break
    if not candidates:
        return None
    header = max(candidates, key=_FIT)[1]
    if not options.has_header:
        header = Header([""] * len(header.cells), header.delimiter, int(lines[0] == "\n"), header.is_spaced)
    return header if len(header.cells) > 1 else Header(header.cells, NO_DELIMITER, header.end, False)


def has_bare_quotes(lines: list[str], header: Header) -> bool:
    """Whether this is TSV as IANA defines it, where a line is a row and a quote is only a character."""
    if header.delimiter != "\t":
        return False
    rows = [line.rstrip("\r\n").split("\t") for line in lines[header.end :] if line.strip()]
    return all(len(row) == len(header.cells) and row[0] for row in rows) and any(
        '"' in cell and not _QUOTED.fullmatch(cell) for row in rows for cell in row
    )


def has_escaped_quotes(lines: list[str], header: Header) -> bool:
    """Whether quotes within cells mostly follow a backslash, as Spark and MySQL write them, and are not doubled."""
    text, other = "".join(lines), f'[^"\\r\\n\\\\{re.escape(header.delimiter)}]'
    return '\\"' in text and len(re.findall(rf'\\"{other}', text)) > len(re.findall(f'{other}""', text))
