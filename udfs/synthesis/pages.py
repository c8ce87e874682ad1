"""A PDF's pages as pictures. PDFium runs in the parsers' child process."""

import base64
import contextlib
import struct
import zlib
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from udfs.documents.parsing import Parsed, parse_into
from udfs.documents.pdf import parse_pdf
from udfs.records.isolation import isolated
from udfs.records.records import ReadOptions, Record

# About 140 dots to the inch on A4, at which footnotes are still legible.
LONGER_SIDE = 1600


def _parsed(path: Path) -> Parsed:
    parsed = parse_pdf(path.read_bytes(), ReadOptions.max_record_bytes)
    return Parsed(meta=parsed.meta, drop_reason=parsed.drop_reason)


def survey(path: Path) -> Record:
    """What `ingest` makes of the file, without its text."""
    return parse_into(Record(1), ReadOptions(), _parsed, path)


def _pixels(path: Path, number: int) -> NDArray[np.uint8]:
    with contextlib.closing(pdfium.PdfDocument(path)) as document:
        page = document[number]
        bitmap = page.render(scale=LONGER_SIDE / max(page.get_size()), grayscale=True)
        return np.array(bitmap.to_numpy(), np.uint8).reshape(bitmap.height, bitmap.width)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def page_picture(path: Path, number: int) -> str:
    """A data URL of a greyscale PNG, whose rows each begin with the filter type 0."""
    pixels = isolated(_pixels, path, number, seconds=ReadOptions.parser_seconds)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 0, 0, 0, 0)
    rows = zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes(), 3)
    png = b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", header) + _chunk(b"IDAT", rows) + _chunk(b"IEND", b"")
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
