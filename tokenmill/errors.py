"""Faults that the user can mend, and the wording they share."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """The recipe or the input is wrong. The command line prints the message alone and exits with status 2."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known spelling or, failing that, all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from."
