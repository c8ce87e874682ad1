"""Saying which stage failed, and why."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PythonException

from tokenmill.errors import UserError
from tokenmill.runtime.in_process import StageSteps
from tokenmill.runtime.stage import Stage


@contextlib.contextmanager
def blaming(stage: Stage[Any] | StageSteps) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Stage '{stage.name}': {error}") from error
    except (PythonException, Py4JJavaError) as error:
        # One that an executor raised comes back only as text.
        if not (raised := re.search(r"^ *tokenmill\.errors\.UserError: (.*)", str(error), re.MULTILINE)):
            raise
        raise UserError(f"Stage '{stage.name}': {raised[1]}") from error
