"""The main text of a web page."""

import logging
from collections.abc import Callable, Iterator

import chardet
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str

from udfs.readers.records import InputFile, ReadOptions, Record, too_large
from udfs.readers.streams import open_bytes

logging.getLogger("trafilatura").setLevel(logging.CRITICAL)


def _with_trafilatura(html: str) -> str:
    import trafilatura

    # FineWeb also sets `deduplicate`, which would make a page's text depend on the pages read before it.
    return trafilatura.extract(html, favor_precision=True, include_comments=False) or ""


def _with_resiliparse(html: str) -> str:
    return extract_plain_text(html, main_content=True, alt_texts=False, list_bullets=False, comments=False)


EXTRACTORS: dict[str, Callable[[str], str]] = {"trafilatura": _with_trafilatura, "resiliparse": _with_resiliparse}


def decode_body(body: bytes, charset: str | None) -> str:
    encoding = charset or chardet.detect(body, prefer_superset=True, max_bytes=len(body) or 1)["encoding"]
    return bytes_to_str(body, encoding or "utf-8")


def fill_from_page(record: Record, body: bytes, charset: str | None, options: ReadOptions) -> Record:
    try:
        record.text = EXTRACTORS[options.extractor](decode_body(body, charset))
    except Exception as error:  # whatever a parser raises, it costs this page alone
        record.drop_reason, record.error = "extraction_failed", f"{type(error).__name__}: {error}"
    return record


def read_html(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    with open_bytes(file) as stream:
        body = stream.read(options.max_record_bytes + 1)
    if len(body) > options.max_record_bytes:
        yield too_large(1, body, options)
    elif body:
        yield fill_from_page(Record(1, body, source_id=file.name), body, options.encoding, options)
