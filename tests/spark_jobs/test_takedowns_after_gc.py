"""A takedown in a workspace that has lost text to `gc`, and raw files."""

import tokenmill
from tests.spark_jobs.test_takedowns import CUT, TAKEDOWN, dropped, text, write_list, write_pages
from tests.workspaces import write_recipe
from tokenmill.cli import main


def test_the_text_as_first_read_is_compared_after_gc_though_a_raw_file_is_gone(spark, tmp_path):
    write_pages(tmp_path / "a.jsonl", listed=f"{text(1)} li@example.com")
    write_pages(tmp_path / "b.jsonl", mirror=f"{text(1)} li@example.com", other=text(2))
    write_list(tmp_path, "listed")
    (tmp_path / "cut.py").write_text(CUT)
    sources = [{"name": "a", "path": "a.jsonl", "missing": "keep"}, {"name": "b", "path": "b.jsonl"}]
    stages = [{"job": "ingest"}, {"job": "apply_function", "function": "cut.py:cut", "sources": ["b"]}]
    tokenmill.run(write_recipe(tmp_path, stages, sources=sources))
    main(["gc", str(tmp_path / "out"), "--yes"])
    (tmp_path / "a.jsonl").unlink()
    tokenmill.run(write_recipe(tmp_path, [*stages, TAKEDOWN], sources=sources))
    assert dropped(tmp_path) == {"listed": ("takedown", None), "mirror": ("takedown_copy", "listed")}
