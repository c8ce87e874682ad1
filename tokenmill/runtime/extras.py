"""Heavy libraries that only some stages need."""

import importlib.util

from tokenmill.errors import UserError


def require_extra(extra: str, *modules: str) -> None:
    """Refuse a stage whose libraries are missing, without the seconds that importing them takes."""
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise UserError(
            f"It needs {' and '.join(missing)}. In a clone of Tokenmill, install the extra: pip install '.[{extra}]'"
        )
