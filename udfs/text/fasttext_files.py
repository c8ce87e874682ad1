"""Checking a fastText classifier without loading it: that is slow, and fastText may hang on a file that is cut."""

import itertools
import mmap
import re
import struct
from pathlib import Path

# From fastText's FastText::saveModel, Args::save and Dictionary::save.
_HEADER = struct.Struct("<14id3i")
_MAGIC, _SUPERVISED, _CENTROIDS = 793712314, 3, 256
_STORED_LABEL = re.compile(rb"__label__[^\0]{0,1000}(?=\0.{8}\x01)", re.DOTALL)


def _is_whole(content: mmap.mmap, labels: int, dimensions: int) -> bool:
    """The file ends with the output matrix, or the centroids that quantise it, each after its own size."""
    endings = {4 * labels * dimensions + 16: struct.pack("<2q", labels, dimensions)}
    endings |= {4 * _CENTROIDS * size + 16: struct.pack("<i", size) for size in (dimensions, 1) if labels >= _CENTROIDS}
    return any(content[-length : len(start) - length] == start for length, start in endings.items())


def labels_in(path: Path) -> list[str]:
    """With their `__label__`. A ValueError's message goes on from the file's name."""
    if path.stat().st_size < _HEADER.size:
        raise ValueError("is not a fastText model")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        header = _HEADER.unpack_from(content)
        magic, dimensions, kind, count = header[0], header[2], header[9], header[-1]
        if magic != _MAGIC:
            raise ValueError("is not a fastText model")
        if kind != _SUPERVISED:
            raise ValueError("holds fastText word vectors, not a classifier")
        if not _is_whole(content, count, dimensions):
            raise ValueError("is cut short")
        return [found[0].decode(errors="replace") for found in itertools.islice(_STORED_LABEL.finditer(content), count)]
