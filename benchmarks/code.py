"""What `ingest` makes of a folder of repositories, or of their archives: python -m benchmarks.code FOLDER

It runs the job's own listing and readers on one core, without Spark.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from spark_jobs.ingest import Settings, read_options
from spark_jobs.lib.readers.repositories import mark_repositories
from spark_jobs.lib.readers.tasks import readings_of, rows_of
from tokenmill.recipe.sources import Source
from tokenmill.sources.listing import list_files
from tokenmill.storage.location import Location

_LANGUAGES_SHOWN = 4


def ingested(source: Source, **settings: object) -> Iterator[dict[str, Any]]:
    here = Location.of(".")
    files, options = list_files(source, here, here / "out"), read_options(source, Settings.model_validate(settings))
    mark_repositories(files, options)
    for reading in readings_of(0, files, {source.name: options}):
        yield from rows_of(reading)


def _listed(counts: Counter[str], most: int | None = None) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(most))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--join", action="store_true", help="join each repository's files")
    arguments = parser.parse_args()
    source = Source.model_validate(
        {"name": "code", "path": arguments.folder, "kind": "code", "join_files": arguments.join}
    )
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    rows = size = 0
    started = time.process_time()
    for row in ingested(source):
        meta = json.loads(row["meta"])
        rows, size = rows + 1, size + row["input_bytes"]
        of_repository = counts[meta.get("repository") or "(no repository)"]
        of_repository["rows"][row["drop_reason"] or "kept"] += 1
        if not row["drop_reason"]:
            of_repository["licences"][meta.get("license") or "none"] += 1
            of_repository["languages"][meta.get("language") or "none"] += 1
    seconds = time.process_time() - started
    for repository, tables in sorted(counts.items()):
        print(f"{repository}: {tables['rows'].total():,} rows")
        for title, table in tables.items():
            print(f"  {title}: {_listed(table, _LANGUAGES_SHOWN if title == 'languages' else None)}")
    print(f"{rows:,} rows and {size / 1e6:.1f} MB in {seconds:.1f} CPU-seconds: {size / 1e6 / seconds:.1f} MB/s")


if __name__ == "__main__":
    main()
