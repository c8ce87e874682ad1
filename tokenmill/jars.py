"""The two jars that Spark needs for Delta tables."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tokenmill.errors import UserError
from tokenmill.storage import cache_folder

OWN_JARS = "TOKENMILL_DELTA_JARS"


def java() -> str:
    """The program that Spark will start, once it is known to be new enough."""
    home = os.environ.get("JAVA_HOME")
    program = shutil.which("java", path=f"{home}/bin" if home else None)
    if not program:
        raise UserError(f"Java 17 or later is needed, and there is none {f'in {home}' if home else 'on PATH'}.")
    version = re.search(r'version "(\d+)', subprocess.run([program, "-version"], capture_output=True, text=True).stderr)
    if not version or int(version[1]) < 17:
        raise UserError(f"Java 17 or later is needed, and {program} is older or does not start.")
    return program


def delta_jars() -> list[Path]:
    """The user's own jars, or those that match the installed packages, fetched on first use."""
    if (own := os.environ.get(OWN_JARS)) is not None:
        jars = [Path(path).absolute() for path in own.split(",") if path]
        if missing := [jar for jar in jars if not jar.is_file()]:
            raise UserError(f"{OWN_JARS} names {missing[0]}, which is not a file.")
        return jars
    spark = ".".join(importlib.metadata.version("pyspark").split(".")[:2])
    version = importlib.metadata.version("delta-spark")
    return [_cached(artifact, version) for artifact in (f"delta-spark_{spark}_2.13", "delta-storage")]


def _cached(artifact: str, version: str) -> Path:
    import pyspark

    jar = cache_folder("jars") / f"{artifact}-{version}.jar"
    if jar.exists():
        return jar
    # Spark carries Ivy, which knows where Maven Central is and checks what it downloads.
    ivy = next((Path(pyspark.__file__).parent / "jars").glob("ivy-*.jar"))
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        command = [java(), "-jar", str(ivy), "-cache", folder, "-notransitive", "-confs", "master"]
        command += ["-dependency", "io.delta", artifact, version, "-retrieve", f"{folder}/[artifact].[ext]"]
        if subprocess.run(command, capture_output=True, cwd=folder).returncode:
            raise UserError(
                f"Cannot fetch io.delta:{artifact}:{version} from Maven Central. "
                f"Offline, set {OWN_JARS} to the delta-spark and delta-storage jars, separated by a comma."
            )
        Path(folder, f"{artifact}.jar").replace(jar)
    return jar
