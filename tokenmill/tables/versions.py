"""Telling the versions of any Delta table apart by what they hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa

from tokenmill.storage.digests import digest

if TYPE_CHECKING:
    from deltalake import DeltaTable


def rows_digest(delta: DeltaTable) -> str:
    """A hash that changes whenever the rows do."""
    return digest(sorted(pa.table(delta.get_add_actions())["path"].to_pylist()))
