"""Every answer that a stage has paid for, in files of JSON lines. Only a takedown removes any."""

import dataclasses
import io
import json
import sqlite3
import threading
import time
import uuid
from typing import Any

from spark_jobs.lib.endpoints.transport import Answer
from tokenmill.storage.location import Location
from tokenmill.tables.receipts import FORMAT_VERSION, require_known_format

# An object store shows a file only once it is closed, so a killed run loses at most this much there.
_SECONDS_PER_FILE = 60


class AnswerStore:
    """The first answer to a request is the one for good. The index is a temporary file, so memory stays flat."""

    def __init__(self, folder: Location) -> None:
        self.tokens = 0  # what the answers of earlier runs cost
        self._folder = folder
        self._lock = threading.Lock()
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute("CREATE TABLE answers (key PRIMARY KEY, file, start, size) WITHOUT ROWID")
        self._index.execute("CREATE TABLE asked (key PRIMARY KEY) WITHOUT ROWID")
        self._files: list[Location] = []
        self._stream: Any = None
        self._opened = 0.0
        self._unclosed: dict[str, Answer] = {}
        for file, _ in folder.children():
            if file.name.endswith(".jsonl"):
                self._load(file)

    def _note(self, key: str, start: int, size: int) -> None:
        place = (key, len(self._files) - 1, start, size)
        self._index.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", place)

    def _load(self, file: Location) -> None:
        self._files.append(file)
        start = 0
        with io.BufferedReader(file.open(), 2**20) as lines:
            for line in lines:
                try:
                    record = json.loads(line)
                except ValueError:  # a run was killed in the middle of this line
                    pass
                else:
                    require_known_format(record["format_version"], file)
                    self.tokens += record["answer"]["tokens"]
                    self._note(record["key"], start, len(line))
                start += len(line)

    def _place_of(self, key: str) -> tuple[int, int, int] | None:
        found = self._index.execute("SELECT file, start, size FROM answers WHERE key = ?", (key,))
        return next(found, None)

    def get(self, key: str) -> Answer | None:
        with self._lock:
            self._index.execute("INSERT OR IGNORE INTO asked VALUES (?)", (key,))
            if key in self._unclosed or not (place := self._place_of(key)):
                return self._unclosed.get(key)
        number, start, size = place
        with self._files[number].open() as file:
            return Answer(**json.loads(file.read_at(size, start))["answer"])

    def put(self, key: str, answer: Answer) -> Answer:
        """Returns the answer that counts: an earlier one, if two equal requests were under way together."""
        record = {"format_version": FORMAT_VERSION, "key": key, "answer": dataclasses.asdict(answer)}
        line = json.dumps(record, ensure_ascii=False).encode() + b"\n"
        with self._lock:
            if self._stream is None or time.monotonic() > self._opened + _SECONDS_PER_FILE:
                self._begin_file()
            start = self._stream.tell()
            self._stream.write(line)
            if self._place_of(key) is None:
                self._note(key, start, len(line))
                self._unclosed[key] = answer
        return self.get(key) or answer

    def _begin_file(self) -> None:
        self._end_file()
        self._files.append(self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl")
        filesystem, path = self._files[-1].resolve()
        filesystem.create_dir(path.rpartition("/")[0])
        self._stream, self._opened = filesystem.open_output_stream(path), time.monotonic()

    def _end_file(self) -> None:
        if self._stream is not None:
            self._stream.close()
        self._stream, self._unclosed = None, {}

    def forget_unasked(self) -> int:
        """Blank the answers that nobody has asked this store for, and count them. What they cost stays."""
        self._end_file()
        count = 0
        for file in self._files:
            with file.create() as target, io.BufferedReader(file.open(), 2**20) as lines:
                for line in lines:
                    try:
                        record = json.loads(line)
                    except ValueError:
                        continue
                    if not self._index.execute("SELECT 1 FROM asked WHERE key = ?", (record["key"],)).fetchone():
                        count += bool(record["answer"]["text"])
                        record |= {"key": "", "answer": record["answer"] | {"text": ""}}
                    target.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
        return count

    def close(self) -> None:
        with self._lock:
            self._end_file()
            self._index.close()
