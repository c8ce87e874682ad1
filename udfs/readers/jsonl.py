"""JSON Lines: an object on each line."""

import itertools
import json
from collections.abc import Iterator

from udfs.readers.fields import record_of
from udfs.readers.records import InputFile, ReadOptions, Record, damaged, too_large
from udfs.readers.streams import open_text, undecodable

# Not strict: a raw tab within a string can mean only one thing.
_DECODER = json.JSONDecoder(strict=False)


def _parse(number: int, line: str, options: ReadOptions) -> Record:
    raw = line.encode()
    try:
        row = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        return damaged(number, raw, "invalid_json", f"not JSON: {error}")
    if not isinstance(row, dict):
        return damaged(number, raw, "invalid_json", f"the line holds a {type(row).__name__}, not an object")
    return record_of(number, raw, row, options)


def read_jsonl(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    limit = options.max_record_bytes
    with open_text(file, options) as stream:
        for number in itertools.count(1):
            if not (line := stream.readline(limit + 2)):
                return
            if len(line) > limit and len(line.rstrip("\r\n")) > limit:
                yield too_large(number, line[:limit].encode(errors="replace"), options)
                while line and not line.endswith(("\n", "\r")):
                    line = stream.readline(limit)
            # Files that were joined end to end have byte order marks in the middle.
            elif line := line.strip("\ufeff\r\n\t "):
                yield undecodable(number, line) or _parse(number, line, options)
