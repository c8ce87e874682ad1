"""The one way that hot loops are compiled, and where the results are kept."""

import contextlib
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import InTreeCacheLocator

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent


def _private_folder() -> Path:
    """Numba unpickles what it finds, so the folder must be this user's own. YARN's containers have no home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "tokenmill"  # noqa: PTH111
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("TOKENMILL_CACHE") or home
    for folder in (Path(chosen, "kernels"), Path(tempfile.gettempdir(), f"tokenmill-kernels-{os.getuid()}")):
        with contextlib.suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
    return Path(tempfile.mkdtemp(prefix="tokenmill-kernels-"))


@functools.cache
def _release_folder() -> Path:
    sources = b"".join(file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))
    return _private_folder() / hashlib.sha256(sources).hexdigest()[:16]


class InstalledLocator(InTreeCacheLocator):  # type: ignore[misc]
    """A cluster unpacks the environment read-only, at a new path for each application.

    Numba names its caches by path. This one goes by content, so a machine compiles each release once.
    """

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self.subject = Path(file).parent.relative_to(_PACKAGE)

    def get_cache_path(self) -> str:
        return str(_release_folder() / self.subject)

    def get_source_stamp(self) -> str:
        return _release_folder().name


def _compiled(function: F, **options: bool) -> F:
    """Numba reads NUMBA_CACHE_LOCATOR_CLASSES as it decorates, so other packages' functions keep their own caches."""
    usual = numba.config.CACHE_LOCATOR_CLASSES
    # In a checkout, Numba's own way compiles only the files that were edited.
    if not ((_PACKAGE.parent / "pyproject.toml").exists() and os.access(_PACKAGE, os.W_OK)):
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.InstalledLocator"
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


def kernel(function: F) -> F:
    """Compile on first call and keep the result on disk. Large tables are arguments, since globals are baked in."""
    return _compiled(function)


def inner_kernel(function: F) -> F:
    """For one that is called for every word and allocates nothing. It does not count references to its arrays.

    That splits words a fifth faster. No public option does it, which is why Numba's version has an upper bound.
    """
    return _compiled(function, _nrt=False)
