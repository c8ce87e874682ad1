"""Any file to rows of the `ingest` table. Every file gives at least one, whatever it holds."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

import mmh3

from udfs.readers.delimited import read_csv
from udfs.readers.jsonl import read_jsonl
from udfs.readers.pages import read_html
from udfs.readers.parquet import read_parquet
from udfs.readers.plain import KINDS, read_plain, suffix_of
from udfs.readers.records import InputFile, Reader, ReadOptions, Record, damaged, too_large
from udfs.readers.streams import StorageError
from udfs.readers.warc import read_warc

READERS: dict[str, Reader] = {
    "jsonl": read_jsonl,
    "parquet": read_parquet,
    "csv": read_csv,
    "text": read_plain,
    "html": read_html,
    "warc": read_warc,
}
_FORMATS = {name: name for name in READERS} | dict.fromkeys(KINDS, "text")
_FORMATS |= {"json": "jsonl", "ndjson": "jsonl", "tsv": "csv", "htm": "html", "xhtml": "html", "wet": "warc"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_records(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """A file's records up to any damage, which is then a record itself."""
    if (reader := READERS.get(options.format or _FORMATS.get(suffix_of(file.name), ""))) is None:
        yield Record(0, drop_reason="unsupported_format")
        return
    last = None
    try:
        for last in reader(file, options):
            is_large = len(last.raw) > options.max_record_bytes
            yield too_large(last.number, last.raw, options) if is_large else last
    except (StorageError, MemoryError, ImportError):
        raise
    except Exception as error:  # each decompressor and parser has errors of its own
        reason = "truncated_file" if isinstance(error, EOFError) else "unreadable_file"
        yield damaged(last.number + 1 if last else 0, b"", reason, f"{type(error).__name__}: {error}")
    else:
        if last is None:
            yield Record(0, drop_reason="empty_file")


def _storable(text: str | None) -> bytes | None:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot hold."""
    try:
        return None if text is None else text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text or "").encode()


def _json(meta: dict[str, Any]) -> str:
    def spell(value: object) -> str:
        return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)

    text = json.dumps(meta, ensure_ascii=False, separators=(",", ":"), default=spell)
    if "NaN" in text or "Infinity" in text:
        return json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False, separators=(",", ":"))
    return text


def read_rows(source: str, file: InputFile, options: ReadOptions) -> Iterator[dict[str, Any]]:
    """Strings come as UTF-8 bytes, ready for Arrow."""
    for record in read_records(file, options):
        identity = mmh3.mmh3_x64_128(f"{source}\0{file.name}\0{record.number}\0".encode(errors="surrogateescape"))
        identity.update(record.raw)
        is_empty = not record.text or record.text.isspace()
        yield {
            "id": identity.digest().hex(),
            "source": source,
            "source_id": _storable(record.source_id),
            "origin": _storable(f"{file.name}#{record.number}"),
            "url": _storable(record.url),
            "text": _storable(record.text),
            "kind": options.kind or record.kind,
            "meta": _storable(_json(record.meta)),
            "drop_reason": record.drop_reason or ("empty_text" if is_empty else None),
            "error": _storable(record.error),
            "input_bytes": len(record.raw),
        }
