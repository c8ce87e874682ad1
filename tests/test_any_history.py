"""Whatever happens to a corpus and its workspace, a rerun gives a fresh run's export, or refuses and says why.

TOKENMILL_MOVES and TOKENMILL_SEED choose a longer or another history.
"""

import collections
import contextlib
import os
import random
import re
import shutil

import pytest
from deltalake import DeltaTable
from pyspark.sql import DataFrameWriter, DataFrameWriterV2, SparkSession

import tokenmill
from tests.workspaces import files_by_shard, random_words, read_export, rows_of, write_jsonl, write_recipe
from tokenmill.cli import main
from tokenmill.storage.location import Location

SETTINGS = {
    "seed": [0, 1],
    "ingest.detect_kind": [True, False],
    "ingest.shard_size": [400, 1],
    "clean.pii": [False, True],
    "dedup_exact.prefer": ["source", "longest"],
    "tok.vocab_size": [300, 310],
    "export.shards": [1, 2],
}
STAGES = [
    {"job": "ingest"},
    {"job": "clean"},
    {"job": "dedup_exact"},
    {"job": "filter_licenses"},
    {"job": "train_tokenizer", "name": "tok", "sources": ["kept"]},
    {"job": "encode"},
    {"job": "export"},
]
SOURCES = [{"name": "kept", "path": "raw/kept", "missing": "keep"}, {"name": "web", "path": "raw/web"}]
TABLES = ["ingest", "clean", "dedup_exact", "filter_licenses", "encode"]
# Each way in which a run stores something.
WRITES = [
    (DataFrameWriter, "save"),
    (DataFrameWriterV2, "createOrReplace"),
    (SparkSession, "sql"),
    (Location, "write_bytes"),
]


class Killed(BaseException):
    pass


class History:
    """`raw` is what the user has on disk. `facts/raw` has that, and the files that `missing: keep` remembers."""

    def __init__(self, folder, seed):
        self.folder, self.facts, self.draw = folder, folder / "facts", random.Random(seed)
        self.settings = {key: values[0] for key, values in SETTINGS.items()}
        self.takedown, self.files = [], 0
        self.read = set()  # the files that a finished run has seen as they are
        self.edited = set()  # tables
        self.fresh = {}
        self.counts = collections.Counter()
        for source in ("kept", "kept", "web", "web"):
            self.add(source)

    def write(self, name):
        """Few texts, so that many have copies."""
        numbers = self.draw.sample(range(14), 2)
        words = [" ".join(random_words(random.Random(number), 12)) for number in numbers]
        rows = [
            {"text": f"Write to {text[:6]}@mail.org about the {text}.", "url": f"https://example.org/{name}/{n}"}
            for n, text in enumerate(words)
        ]
        for root in (self.folder, self.facts):
            write_jsonl(root / "raw" / name, rows)
        self.read.discard(name)
        return name

    def names(self, root):
        return sorted(str(file.relative_to(root / "raw")) for file in root.glob("raw/*/*"))

    def table(self):
        there = [self.folder / "out" / "tables" / name for name in TABLES]
        return self.draw.choice([table for table in there if (table / "_delta_log").exists()])

    def run(self, root):
        recipe = write_recipe(root, STAGES, sources=SOURCES)
        return tokenmill.run(recipe, overrides=self.settings | {"filter_licenses.takedown": self.takedown})

    def add(self, source=None):
        self.files += 1
        return self.write(f"{source or self.draw.choice(['kept', 'web'])}/{self.draw.randrange(99)}-{self.files}.jsonl")

    def edit(self):
        return self.write(self.draw.choice(self.names(self.folder)))

    def touch(self):
        for name in (names := self.draw.sample(self.names(self.folder), min(3, len(self.names(self.folder))))):
            os.utime(self.folder / "raw" / name, (0, self.draw.randrange(10**9)))
        return names

    def remove(self):
        """Of a file that no finished run has read, nobody knows whether `keep` remembers it."""
        names = self.names(self.folder)
        webs = [name for name in names if name.startswith("web")]
        if not (choice := [name for name in names if name in self.read and name not in webs] + webs[1:]):
            return self.add()
        (self.folder / "raw" / (name := self.draw.choice(choice))).unlink()
        if name in webs:
            (self.facts / "raw" / name).unlink()
        return name

    def change_a_setting(self):
        key = self.draw.choice(list(SETTINGS))
        self.settings[key] = next(value for value in SETTINGS[key] if value != self.settings[key])
        return key

    def take_down(self):
        self.takedown = [*self.takedown[-1:], f"https://example.org/{self.draw.choice(self.names(self.facts))}/0"]
        return self.takedown

    def kill(self):
        """A run stops dead just before or after one of its writes."""
        change, left = self.draw.choice([self.edit, self.change_a_setting])(), [self.draw.randrange(1, 30)]

        def dying(write):
            def step():
                left[0] -= 1
                if left[0] < 0:
                    raise Killed

            return lambda *arguments, **keys: (step(), write(*arguments, **keys), step())[1]

        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed, tokenmill.UserError):
            for owner, name in WRITES:
                patch.setattr(owner, name, dying(getattr(owner, name)))
            self.run(self.folder)
        self.counts["runs killed"] += left[0] < 0
        return change

    def gc(self):
        try:
            main(["gc", str(self.folder / "out"), *["--dropped"] * self.draw.randrange(2)])
        except SystemExit as stop:
            assert stop.code == 2 and self.edited

    def edit_a_table(self):
        table = self.table()
        if any(not (table / file).exists() for files in files_by_shard(table).values() for file in files):
            return self.add()
        where = f"id = '{self.draw.choice(sorted(rows_of(table)))}'"
        if self.draw.randrange(2):
            DeltaTable(table).delete(where)
        else:
            DeltaTable(table).update({"text": "'Edited.'"}, predicate=where)
        self.edited.add(table)
        return table.name

    def delete_a_data_file(self):
        if self.draw.randrange(4):
            table = self.table()
            file = table / self.draw.choice(sorted(self.draw.choice(list(files_by_shard(table).values()))))
        else:
            file = self.draw.choice(sorted(self.folder.glob("out/exports/export/*/shard-*")))
        file.unlink(missing_ok=True)
        return str(file.relative_to(self.folder))

    def mend(self, message, spark):
        """Check that the refusal names something that happened, and take a way forward that it gives."""
        if edit := re.search(r"(\S+) was edited outside", message):
            (table,) = [table for table in self.edited if str(table) == edit[1]]
            self.edited.remove(table)
            if all(file.exists() for file in self.files_at(table, int(re.search(r"AS OF (\d+)", message)[1]))):
                spark.sql(re.search(r"RESTORE .* AS OF \d+", message)[0])
            else:
                shutil.rmtree(table)
            return "refused an edit"
        gone = set(self.names(self.facts)) - set(self.names(self.folder))
        assert f"Source 'kept': {len(gone)} of" in message and "Bring them back" in message, message
        for name in gone:
            shutil.copyfile(self.facts / "raw" / name, self.folder / "raw" / name)
        return "refused for want of files"

    def files_at(self, table, version):
        return [table / uri.partition(f"{table}/")[2] for uri in DeltaTable(table, version).file_uris()]

    def rerun(self, spark):
        while True:
            try:
                self.run(self.folder)
                break
            except tokenmill.UserError as error:
                self.counts[self.mend(str(error), spark)] += 1
        assert not self.edited, "an edit went unnoticed"
        self.read = set(self.names(self.folder))
        files = [(name, (self.facts / "raw" / name).read_text()) for name in self.names(self.facts)]
        if (facts := repr([files, self.settings, self.takedown])) not in self.fresh:
            shutil.rmtree(self.facts / "out", ignore_errors=True)
            self.run(self.facts)
            self.fresh[facts] = read_export(self.facts / "out")
        assert read_export(self.folder / "out") == self.fresh[facts]
        self.counts["reruns"] += 1


MOVES = [
    *(History.add, History.edit, History.touch, History.remove, History.change_a_setting),
    *(History.kill, History.gc, History.edit_a_table, History.delete_a_data_file, History.take_down),
]


def test_a_rerun_equals_a_fresh_run_or_names_the_cause(spark, tmp_path):
    history, count = (
        History(tmp_path, int(os.environ.get("TOKENMILL_SEED", 0))),
        int(os.environ.get("TOKENMILL_MOVES", 10)),
    )
    history.run(tmp_path)
    history.read = set(history.names(tmp_path))
    # In rounds, so that even the shortest history has every move.
    moves = [move for _ in range(0, count, len(MOVES)) for move in history.draw.sample(MOVES, len(MOVES))][:count]
    for number, move in enumerate(moves, 1):
        print(number, move.__name__, move(history), flush=True)
        if number == count or history.draw.random() < 0.25:
            history.rerun(spark)
    print(dict(history.counts))
