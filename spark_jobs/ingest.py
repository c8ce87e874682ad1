"""Read every source's files into a table of documents, with a dropped row for whatever is not one."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa
from pydantic import ByteSize, Field
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from tokenmill.jobs.source import SourceJob, SourceSettings
from tokenmill.settings import Size
from tokenmill.sources import Source, SourceFile
from tokenmill.stage import Stage
from udfs.readers.records import InputFile, ReadOptions

SCHEMA = (
    "id string, source string, source_id string, origin string, url string, shard int, text string, kind string, "
    "meta string, drop_reason string, error string, input_bytes bigint"
)
_TASK_BYTES = 64 * 10**6
_TASKS_PER_CORE = 2
# Opening a file costs about as much as reading this many bytes.
_OPEN_COST = 2**14
_BATCH_ROWS, _BATCH_BYTES = 4096, 2**23


class Settings(SourceSettings):
    extractor: Literal["trafilatura", "resiliparse"] = Field(
        "trafilatura", description="What finds a page's main text."
    )
    prose_only: bool = Field(
        ReadOptions.prose_only, description="Leave out a page's tables, code and lists, as C4 does."
    )
    detect_kind: bool = Field(
        ReadOptions.detect_kind, description="Give a document that is mostly code or LaTeX that `kind`."
    )
    parser_seconds: float = Field(
        ReadOptions.parser_seconds, gt=0, le=86400, description="The CPU time that a parser may spend on one record."
    )
    max_record_size: Size = Field(
        ByteSize(ReadOptions.max_record_bytes), le=2**30, description="A larger record is dropped as `too_large`."
    )


@dataclass(frozen=True)
class Reading:
    shard: int
    file: SourceFile
    options: ReadOptions


def read_options(source: Source, settings: Settings) -> ReadOptions:
    return ReadOptions(
        text_fields=tuple(source.text_field),
        id_fields=tuple(source.id_field),
        url_fields=tuple(source.url_field),
        kind=source.kind,
        format=source.format,
        encoding=source.encoding,
        delimiter=source.delimiter,
        where=source.where,
        extractor=settings.extractor,
        prose_only=settings.prose_only,
        detect_kind=settings.detect_kind,
        parser_seconds=settings.parser_seconds,
        max_record_bytes=int(settings.max_record_size),
    )


def share_out(readings: list[Reading], cores: int) -> list[list[Reading]]:
    """Tasks of about equal size: each file, largest first, goes to the task that has least so far."""
    total = sum(reading.file.size + _OPEN_COST for reading in readings)
    count = min(len(readings), max(_TASKS_PER_CORE * cores, total // _TASK_BYTES))
    tasks: list[list[Reading]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for reading in sorted(readings, key=lambda reading: -reading.file.size):
        load, number = loads[0]
        tasks[number].append(reading)
        heapq.heapreplace(loads, (load + reading.file.size + _OPEN_COST, number))
    return [sorted(task, key=lambda reading: (reading.shard, reading.file.name)) for task in tasks]


def batches_of(task: list[Reading], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    from udfs.readers.files import read_rows

    rows: list[dict[str, Any]] = []
    size = 0
    for reading in task:
        file = reading.file
        for row in read_rows(file.source, InputFile(file.name, file.location.open), reading.options):
            rows.append(row | {"shard": reading.shard})
            size += len(row["text"]) + len(row["meta"])
            if len(rows) == _BATCH_ROWS or size >= _BATCH_BYTES:
                yield pa.RecordBatch.from_pylist(rows, schema)
                rows, size = [], 0
    yield pa.RecordBatch.from_pylist(rows, schema)


def read(shards: dict[int, list[SourceFile]], stage: Stage[Settings]) -> DataFrame:
    from pyspark.sql.pandas.types import to_arrow_schema

    options = {name: read_options(source, stage.settings) for name, source in stage.recipe.sources.items()}
    readings = [Reading(shard, file, options[file.source]) for shard, files in shards.items() for file in files]
    tasks = share_out(readings, stage.recipe.engine.cores)
    schema = to_arrow_schema(StructType.fromDDL(SCHEMA))  # type: ignore[arg-type]

    def run_tasks(numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in numbers:
            for number in batch["id"].to_pylist():
                yield from batches_of(tasks[number], schema)

    return stage.spark.range(len(tasks), numPartitions=len(tasks)).mapInArrow(run_tasks, SCHEMA)  # type: ignore[arg-type]


job = SourceJob(Settings, read, adds=("error",))

if __name__ == "__main__":
    job.main()
