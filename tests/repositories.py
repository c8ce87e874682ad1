"""Small repositories and archives, and the rows that `ingest` makes of them, without Spark."""

import io
import json
import tarfile
import zipfile

from benchmarks.code import ingested
from tokenmill.recipe.sources import Source

MIT = "Permission is hereby granted, free of charge, to any person obtaining a copy\nof this software, to use it.\n"
APACHE = "Apache License\n   Version 2.0, January 2004\n"
BSD = "Redistribution and use in source and binary forms are permitted. Copies in binary form must say so.\n"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def tar_of(files, compression=""):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            info = tarfile.TarInfo(name)
            if content is None:
                info.type, info.linkname = tarfile.SYMTYPE, "elsewhere"
            info.size = len(as_bytes(content or b""))
            archive.addfile(info, io.BytesIO(as_bytes(content or b"")))
    return stream.getvalue()


class _Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError("a pipe cannot seek")


def zip_of(files, method=zipfile.ZIP_DEFLATED, streamed=False):
    stream = _Pipe() if streamed else io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def jsonl_of(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def ingest(path, settings=None, **keys):
    """Rows by origin, with the keys of `meta` among their columns."""
    paths = [str(each) for each in path] if isinstance(path, list) else str(path)
    rows = [
        {name: value.decode() if isinstance(value, bytes) else value for name, value in row.items()}
        for row in ingested(Source(name="code", path=paths, **keys), **(settings or {}))
    ]
    assert len({row["id"] for row in rows}) == len({row["origin"] for row in rows}) == len(rows)
    return {row["origin"]: json.loads(row["meta"]) | row for row in rows}


def column(rows, name):
    return {origin: row.get(name) for origin, row in rows.items()}
