"""Web archives: WARC, and Common Crawl's WET."""

from collections.abc import Iterator

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from udfs.readers.pages import decode_body, fill_from_page
from udfs.readers.records import InputFile, ReadOptions, Record, damaged, too_large
from udfs.readers.streams import open_bytes

# These describe the crawl, not a page.
_BOOKKEEPING = (WarcRecordType.warcinfo, WarcRecordType.request, WarcRecordType.metadata)
_WITH_CONTENT = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown")


def _fill_from_body(record: Record, entry: WarcRecord, options: ReadOptions) -> Record:
    body, charset = record.raw, "utf-8" if entry.record_type == WarcRecordType.conversion else None
    content_type = entry.headers.get("Content-Type")
    if entry.is_http:
        entry.set_bytes_content(record.raw)
        entry.parse_http(auto_decode="all", quirks_mode=True)
        status = record.meta["status"] = entry.http_headers.status_code
        if not 200 <= (status or 0) < 300:
            record.drop_reason = "http_status"
            return record
        body, charset = entry.reader.read(options.max_record_bytes + 1), entry.http_charset
        content_type = entry.http_content_type or entry.headers.get("WARC-Identified-Payload-Type") or "text/html"
    content_type = record.meta["content_type"] = (content_type or "").partition(";")[0].strip().lower()
    if content_type not in _HTML_TYPES + _TEXT_TYPES:
        record.drop_reason = "not_text"
    elif len(body) > options.max_record_bytes:
        return too_large(record.number, record.raw, options)
    elif content_type in _HTML_TYPES:
        fill_from_page(record, body, charset, options)
    else:
        record.text = decode_body(body, charset)
    return record


def _record(number: int, entry: WarcRecord, options: ReadOptions) -> Record:
    if entry.content_length > options.max_record_bytes:
        return too_large(number, entry.reader.read(2**12), options)
    raw = entry.reader.read()
    if len(raw) < entry.content_length:
        return damaged(number, raw, "truncated_record", f"{len(raw):,} of {entry.content_length:,} bytes are there")
    if entry.record_type == WarcRecordType.unknown:
        return damaged(number, raw, "invalid_warc", "the record has no known WARC-Type")
    record = Record(number, raw, meta={"date": entry.headers.get("WARC-Date")})
    if entry.record_type not in _WITH_CONTENT:
        record.drop_reason = f"warc_{entry.record_type}"
        return record
    try:
        return _fill_from_body(record, entry, options)
    except (OSError, ValueError) as error:
        return damaged(number, raw, "invalid_http", str(error))


def read_warc(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    with open_bytes(file) as stream:
        for number, entry in enumerate(ArchiveIterator(stream, parse_http=False, quirks_mode=True), 1):
            if entry.record_type in _BOOKKEEPING and entry.consume() == entry.content_length:
                continue
            record = _record(number, entry, options)
            record.source_id = entry.record_id
            record.url = (entry.headers.get("WARC-Target-URI") or "").strip("<>") or None
            yield record
