"""The Spark session of a run, started only when there is work for it."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from tokenmill.bundled import CONF
from tokenmill.errors import UserError
from tokenmill.jars import delta_jars, java

log = logging.getLogger(__name__)
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
_TABLE_BYTES_PER_PARTITION = 64 * 2**20


def _profile(name: str) -> dict[str, str]:
    lines = (CONF / "spark" / f"{name}.conf").read_text().splitlines()
    pairs = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    return dict(pairs)


def _defaults(master: str) -> dict[str, str]:
    # Spark's warehouse is never used, but it would leave a folder in the working directory.
    conf = _profile("common") | {"spark.sql.warehouse.dir": tempfile.gettempdir()}
    return conf | _profile("local") if master.startswith("local") else conf


def _local_heap() -> str:
    """A gigabyte for each core and at least four, within half of the machine's memory."""
    half_of_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**31
    return f"{max(1, min(max(4, os.cpu_count() or 1), half_of_memory))}g"


@contextlib.contextmanager
def _output_to(path: Path | None) -> Iterator[None]:
    """Send this process's output to a file for a while. A JVM started meanwhile writes there for good."""
    if path is None:
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with path.open("ab") as file:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


@dataclass
class Engine:
    """Gives out the session that is already running, or the one spark-submit set up, or else a new one."""

    master: str | None = None
    conf: dict[str, str] = field(default_factory=dict)
    log_file: Path | None = None
    session: SparkSession | None = None

    @property
    def spark(self) -> SparkSession:
        if self.session is None:
            if running := SparkSession.getActiveSession():
                self.session = self._adopt(running)
            else:
                log.info("starting Spark")
                self.session = self._join_submitted() if "PYSPARK_GATEWAY_PORT" in os.environ else self._launch()
        return self.session

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def size_shuffles(self, table_bytes: int) -> None:
        """Choose the number of shuffle partitions for an input of this size, unless the user has chosen it."""
        if not self.spark.sparkContext.getConf().contains(_SHUFFLE_PARTITIONS):
            self.spark.conf.set(_SHUFFLE_PARTITIONS, max(self.cores, table_bytes // _TABLE_BYTES_PER_PARTITION))

    def _adopt(self, running: SparkSession) -> SparkSession:
        if "Delta" not in (running.conf.get("spark.sql.extensions", None) or ""):
            raise UserError("The running Spark session has no Delta support. Stop it, and Tokenmill starts its own.")
        # A session of our own on the same cluster leaves the caller's settings alone.
        session = running.newSession()
        for key, value in (_defaults(running.sparkContext.master or "") | self.conf).items():
            if session.conf.isModifiable(key) or key.startswith("spark.databricks.delta."):
                session.conf.set(key, value)
        return session

    def _launch(self) -> SparkSession:
        java()
        master = self.master or self.conf.get("spark.master") or "local[*]"
        conf = _defaults(master) | {"spark.master": master, "spark.app.name": "tokenmill"}
        if master.startswith("local"):
            conf["spark.driver.memory"] = _local_heap()
        conf |= self.conf
        conf["spark.jars"] = ",".join(filter(None, [*map(str, delta_jars()), conf.get("spark.jars")]))
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        with _output_to(self.log_file):
            return SparkSession.builder.config(map=dict(conf)).getOrCreate()

    def _join_submitted(self) -> SparkSession:
        """The JVM is running already, so Delta's jars, if spark-submit was not given them, go to its class loader."""
        SparkContext._ensure_initialized()
        jvm: Any = SparkContext._jvm
        conf = SparkConf()
        master = conf.get("spark.master") or "local"
        for key, value in (_defaults(master) | {"spark.log.level": "WARN"} | self.conf).items():
            conf.setIfMissing(key, value)
        loader = jvm.Thread.currentThread().getContextClassLoader()
        if loader.getResource("io/delta/sql/DeltaSparkSessionExtension.class") is None:
            jars = [jar.as_uri() for jar in delta_jars()]
            for jar in jars:
                loader.addURL(jvm.java.net.URL(jar))
            conf.set("spark.jars", ",".join(filter(None, [*jars, conf.get("spark.jars")])))
        if master.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        return SparkSession.builder.config(conf=conf).getOrCreate()
