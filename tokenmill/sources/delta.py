"""Someone's Delta table as a source: the data files of its current version."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tokenmill.errors import UserError
from tokenmill.storage.location import Location
from tokenmill.tables.mapping import column_mapping
from tokenmill.tables.snapshots import open_delta
from tokenmill.tables.versions import has_deleted_rows

# With any of these, a data file's rows are the table's, but for partition values, deleted rows and names.
_HARMLESS_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"}
_HARMLESS_FEATURES |= {"vacuumProtocolCheck", "variantType"}


class DataFile(NamedTuple):
    location: Location
    size: int
    part: dict[str, Any]  # the fields of `TablePart` or `MappedPart`, as JSON values

    def paths(self, table: Location) -> list[list[str]]:
        """What a pattern may call it. With column mapping, a file's folder need not say which partition it is in."""
        *folders, name = self.location.relative_to(table).split("/")
        partition, named = (
            self.part["partition"],
            [unquote(folder.split("=")[0]) for folder in folders if "=" in folder],
        )
        if named and named == list(partition):
            return [[*folders, name]]
        usual = [f"{_as_folder(column)}={_as_folder(value)}" for column, value in partition.items()]
        # A column's former name would match only the files from before it was renamed.
        return [[*usual, name]] if named and partition else [[*usual, name], [*folders, name]]


def _as_folder(value: object) -> str:
    """As Spark spells it."""
    if value is None:
        return "__HIVE_DEFAULT_PARTITION__"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"""[\x01-\x1f"#%'*/:=?\\\x7f{[\]^]""", lambda found: f"%{ord(found[0]):02X}", text)


def _plain(value: object) -> object:
    return value if isinstance(value, str | int | float | None) else str(value)


def _deleted_rows(table: Any) -> dict[str, str]:
    """For each file with a deletion vector, by its path: a bit for each row."""
    masks = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for path, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            deleted = ~kept.values.to_numpy(zero_copy_only=False)
            masks[unquote(path.removeprefix("file://"))] = np.packbits(deleted, bitorder="little").tobytes().hex()
    return masks


def _files_of(folder: Location) -> Iterator[DataFile]:
    table = open_delta(folder)
    features = set(table.protocol().reader_features or ())
    if unknown := sorted(features - _HARMLESS_FEATURES):
        raise UserError(f"{folder} is a Delta table with the feature {unknown[0]}. Copy it to Parquet.")
    deleted = _deleted_rows(table) if has_deleted_rows(table) else {}
    mapping = {"columns": columns} if (columns := column_mapping(table)) else {}
    # The two calls spell a folder differently, say behind a link, so the masks are found by the path within it.
    masks: dict[str, dict[str, str]] = {}
    for path, mask in deleted.items():
        masks.setdefault(path.rpartition("/")[2], {})[path] = mask
    actions = pa.table(table.get_add_actions())
    wanted = [name for name in ("path", "size_bytes", "partition") if name in actions.column_names]
    for action in actions.select(wanted).to_pylist():
        path = unquote(action["path"]).replace("file://", "").removeprefix("file:")
        namesakes = masks.get(path.rpartition("/")[2], {})
        mask = namesakes.pop(next((key for key in namesakes if key.endswith(f"/{path.lstrip('/')}")), ""), "")
        partition = {name: _plain(value) for name, value in (action.get("partition") or {}).items()}
        part = {"partition": partition, "deleted": mask, **mapping}
        yield DataFile(Location.of(path, folder) if "://" in path else folder / path, action["size_bytes"], part)
    if any(masks.values()):
        raise UserError(f"{folder} has deleted rows that cannot be traced to their files. Copy it to Parquet.")


def data_files(folder: Location) -> list[DataFile]:
    from deltalake.exceptions import DeltaError

    try:
        return list(_files_of(folder))
    except (DeltaError, pa.ArrowException) as error:
        raise UserError(f"Cannot read the Delta table {folder}: {error}") from error
