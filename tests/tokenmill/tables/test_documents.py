import shutil

import pytest

from tokenmill.storage.location import Location
from tokenmill.tables.documents import read_table
from tokenmill.tables.snapshots import Snapshot


@pytest.mark.parametrize("deletes_in_place", [False, True])
def test_a_table_of_few_files_reads_as_delta_reads_it(spark, demo, tmp_path, deletes_in_place):
    table = Location.of(shutil.copytree(demo / "tables" / "filter_rules", tmp_path / "_shard=7 [a]*" / "table"))
    name, before = f"delta.`{table.for_spark}`", Snapshot.of(table)
    whole = spark.read.format("delta").load(table.for_spark)
    schema, rows = whole.schema, sorted(whole.collect())
    gone = next(row.id for row in rows if row.kept and row.source == "web")
    if deletes_in_place:
        spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
    spark.sql(f"DELETE FROM {name} WHERE id = '{gone}'")

    for snapshot, expected in ((before, rows), (Snapshot.of(table), [row for row in rows if row.id != gone])):
        read = read_table(spark, snapshot)
        assert read.schema.simpleString() == schema.simpleString()
        assert sorted(read.collect()) == expected


def test_a_table_reads_the_same_on_both_sides_of_the_limit(spark, demo, monkeypatch):
    snapshot, reads = Snapshot.of(Location.of(demo / "tables" / "encode")), {}
    for limit in (len(snapshot.files), len(snapshot.files) - 1):
        monkeypatch.setattr("tokenmill.tables.documents.FEW_FILES", limit)
        rows = read_table(spark, snapshot)
        reads["DeltaFileIndex" in str(rows._jdf.queryExecution().executedPlan())] = rows
    assert reads[True].schema == reads[False].schema and sorted(reads[True].collect()) == sorted(reads[False].collect())
