"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call and keep the result on disk. Large tables are arguments, since globals are baked in."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))
