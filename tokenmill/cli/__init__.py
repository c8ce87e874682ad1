"""The commands, and what they print."""

from tokenmill.cli.commands import main

__all__ = ["main"]
