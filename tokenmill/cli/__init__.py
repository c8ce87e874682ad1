"""The commands, and what they print."""

import contextlib
from collections.abc import Sequence

from tokenmill.cli.process import as_a_command


def main(argv: Sequence[str] | None = None) -> None:
    """Given `argv`, it runs within another program, and leaves that program's signals and streams alone."""
    with as_a_command() if argv is None else contextlib.nullcontext():
        from tokenmill.cli.commands import dispatch

        dispatch(argv)
