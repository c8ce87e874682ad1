import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tokenmill import UserError
from tokenmill.storage.location import Location
from tokenmill.tables.documents import kept_documents
from tokenmill.tables.snapshots import Snapshot


@pytest.mark.parametrize("features", [{}, {"delta.enableDeletionVectors": "true"}])
def test_rows_without_ids_get_their_own_even_if_they_are_equal(spark, tmp_path, features):
    table = tmp_path / "a 表 1"
    write_deltalake(table, pa.table({"Text": ["old"], "site": ["gone"]}), partition_by="site", configuration=features)
    rows = pa.table({"Text": ["same"] * 3, "site": ["a b/c", "a b/c", "50%"]})
    write_deltalake(table, rows, partition_by="site", mode="overwrite")
    documents = kept_documents(spark, Snapshot.of(Location.of(table))).collect()
    assert sorted((row.text, row.site) for row in documents) == [("same", "50%"), ("same", "a b/c"), ("same", "a b/c")]
    assert len({row.id for row in documents}) == 3


@pytest.mark.parametrize("name", ["my%20data", "my\\data"])
def test_a_path_that_delta_would_misread_is_refused_before_anything_is_written(tmp_path, name):
    with pytest.raises(UserError, match="cannot open a path that holds"):
        Snapshot.of(Location.of(tmp_path / name))
