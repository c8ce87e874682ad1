import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.repositories import APACHE, MIT, column, ingest, jsonl_of, tar_of, under, write_files, zip_of
from udfs.code.joining import files_in

MILL = {
    "README.md": "# Mill\n",
    "mill/app.py": "from mill import stones\n\nstones.turn()\n",
    "mill/stones.py": "def turn():\n    pass\n",
    "mill/__init__.py": "",
    "mill/page.html": "<p>{{ name }}</p>\n",
    "tests/rows.csv": "a,b\n1,2\n",
    "tests/rows.jsonl": '{"text": "one"}\n{"text": "two"}\n',
    "tests/old.zip": zip_of({"a.py": "x = 1\n"}),
    "LICENSE": MIT,
}
FATES = {
    "README.md": ("Markdown", None),
    "mill/app.py": ("Python", None),
    "mill/stones.py": ("Python", None),
    "mill/__init__.py": ("Python", "empty_file"),
    "mill/page.html": ("HTML", None),
    "tests/rows.csv": ("CSV", None),
    "tests/rows.jsonl": ("JSON", None),
    "tests/old.zip": (None, "binary_file"),
    "LICENSE": (None, "license_file"),
}
STACK = [
    {
        "content": "x = 1\n",
        "max_stars_repo_name": "a/b",
        "max_stars_repo_path": path,
        "max_stars_repo_licenses": ["mit"],
    }
    | {"lang": "Python", "is_fork": path == "forked.py"}
    for path in ("x.py", "vendor/x.py", "forked.py")
]


@pytest.mark.parametrize(
    "files",
    [
        under("mill", MILL),
        {"mill.tar.gz": tar_of(under("mill-main", MILL), "gz")},
        {"mill.tar": tar_of(under(".", MILL))},
        {"mill.TXZ": tar_of(MILL, "xz")},
        {"mill.zip": zip_of(under("mill-main", MILL))},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_folder_and_its_archives_give_the_same_documents(tmp_path, files):
    rows = ingest(write_files(tmp_path, files), kind="code").values()
    assert {row["path"]: (row["language"], row["drop_reason"]) for row in rows} == FATES
    assert {(row["repository"], row["license"], row["kind"], row["error"]) for row in rows} == {
        ("mill", "MIT", "code", None)
    }
    assert all(row["text"] == MILL[row["path"]] for row in rows if not row["drop_reason"])


@pytest.mark.parametrize(
    ("names", "repositories"),
    [
        ("a/x.py b/y.py b/c/z.py", "a b"),
        ("README.md x.py lib/y.py", "code"),
        ("app/x.py vendor/y.py", "code"),
        ("test/x.py a/README.md b/README.md", "test a b"),
        ("src/x.py tests/y.py", "code"),
        ("ann/a/README.md ann/b/setup.py bo/c/src/x.c", "ann/a ann/b bo/c"),
        ("README.md fetch.sh a/LICENSE b/go.mod", "code a b"),
        (".git/HEAD a/package.json b/package.json", "code"),
        (".git/HEAD a/.git/HEAD a/x.py b/.git/HEAD b/x.py", "a b"),
        ("package.json a/package.json b/package.json", "code"),
        ("a/org/mill/A.java a/org/mill/b/B.java", "a"),
        ("a/usr/share/doc/a/copyright a/usr/lib/a/package.json", "a"),
        ("x.py code/LICENSE b/LICENSE", "./code b code"),
    ],
)
def test_repositories_are_found_by_their_files(tmp_path, names, repositories):
    rows = ingest(write_files(tmp_path, dict.fromkeys(names.split(), "x\n")), kind="code")
    assert set(column(rows, "repository").values()) == set(repositories.split())


def test_a_depth_or_a_list_of_paths_says_where_repositories_are(tmp_path):
    write_files(tmp_path, {"ann/a/x.py": "x\n", "ann/b/x.py": "x\n", "bo/a/x.py": "x\n"})

    def places(path, **keys):
        return sorted((row["repository"], row["path"]) for row in ingest(path, kind="code", **keys).values())

    assert places(tmp_path, repository_depth=2) == [("ann/a", "x.py"), ("ann/b", "x.py"), ("bo/a", "x.py")]
    assert places(tmp_path / "ann", repository_depth=0) == [("code", "a/x.py"), ("code", "b/x.py")]
    assert places([tmp_path / "ann/a", tmp_path / "bo/a"]) == [("a", "x.py"), ("ann/a", "x.py")]


def test_an_archive_may_hold_several_repositories_and_their_archives(tmp_path):
    files = under("one", MILL) | {"two/LICENSE": APACHE, "two/a.c": "int a;\n", "three.zip": zip_of(MILL)}
    rows = ingest(write_files(tmp_path, {"all.tgz": tar_of(under("all", files), "gz")}), kind="code")
    assert {(row["repository"], row["license"]) for row in rows.values()} == {
        ("all/all/one", "MIT"),
        ("all/all/two", "Apache-2.0"),
        ("all.tgz/all/three", "MIT"),
    }


def test_rows_do_not_depend_on_the_mount_point(tmp_path):
    here, there = (ingest(write_files(tmp_path / name, MILL), kind="code") for name in ("here", "the re/仓库"))
    assert here == there and len(here) == len(MILL)


def test_a_repositorys_links_are_not_followed(tmp_path):
    write_files(tmp_path, {"private/key.py": "KEY = 1\n", "elsewhere/a.py": "x = 1\n", "repos/b/b.py": "y = 1\n"})
    links = {"repos/a": "elsewhere", "repos/b/key.py": "private/key.py", "repos/b/out": "private", "repos/b/gone": "no"}
    for name, target in (links | {"repos/loop": "repos"}).items():
        (tmp_path / name).symlink_to(tmp_path / target)
    rows = ingest(tmp_path / "repos", kind="code")
    assert {origin: row["drop_reason"] or row["text"] for origin, row in rows.items()} == {
        "a/a.py#1": "x = 1\n",
        "b/b.py#1": "y = 1\n",
        **dict.fromkeys(["b/key.py#1", "b/out#1", "b/gone#1"], "link"),
    }


@pytest.mark.parametrize("name", ["part.jsonl", "data/python/part.parquet", "data/python/data.json", "s/part.json.gz"])
def test_a_dataset_of_code_is_read_as_records_under_the_same_rules(tmp_path, name):
    lines = jsonl_of(*STACK).encode()
    write_files(tmp_path, {name: gzip.compress(lines) if name.endswith(".gz") else lines} | under("mill", MILL))
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(STACK), tmp_path / name)
    rows = [row for origin, row in ingest(tmp_path, kind="code").items() if origin.startswith(name)]
    assert [(row["path"], row["drop_reason"]) for row in rows] == [
        ("x.py", None),
        ("vendor/x.py", "vendored_file"),
        ("forked.py", "fork"),
    ]
    assert {(row["repository"], row["language"], row["license"]) for row in rows} == {("a/b", "Python", "MIT")}


def test_a_cloned_dataset_is_no_repository(tmp_path):
    files = {".git/HEAD": "", "README.md": "# Data\n", "data/a.jsonl": jsonl_of(*STACK)}
    assert list(ingest(write_files(tmp_path, files), kind="code")) == [
        *(f"data/a.jsonl#{number}" for number in (1, 2, 3)),
        "README.md#1",
    ]


@pytest.mark.parametrize("start", ["mill/", "mill.zip/"])
def test_without_a_kind_only_source_files_are_code(tmp_path, start):
    files = {name: MILL[name] for name in ("README.md", "LICENSE", "mill/app.py", "tests/rows.jsonl")}
    files["vendor/a.js"] = "a();\n"
    rows = ingest(write_files(tmp_path, under("mill", files) if start == "mill/" else {"mill.zip": zip_of(files)}))
    assert {
        origin.removeprefix(start): (row["kind"], row.get("license"), row["drop_reason"])
        for origin, row in rows.items()
    } == {
        "README.md#1": ("prose", None, None),
        "LICENSE#1": ("code", "MIT", "license_file"),
        "mill/app.py#1": ("code", "MIT", None),
        "vendor/a.js#1": ("code", "MIT", "vendored_file"),
        "tests/rows.jsonl#1": ("prose", None, None),
        "tests/rows.jsonl#2": ("prose", None, None),
    }


@pytest.mark.parametrize(
    ("beside", "kinds"),
    [
        ({"LICENSE": MIT, "a.py": "x = 1\n" * 20}, ["code"]),
        ({f"{number}.py": "x = 1\n" for number in range(10)}, ["code"]),
        ({"scrape.py": "x = 1\n" * 20}, ["prose", "prose"]),
        ({"LICENSE": MIT, "scrape.py": "x = 1\n"}, ["prose", "prose"]),
    ],
)
def test_without_a_kind_json_is_code_only_in_a_project(tmp_path, beside, kinds):
    files = {"data.json": jsonl_of({"text": "one"}, {"text": "two"})} | beside
    rows = ingest(write_files(tmp_path, under("a", files) | {"b.tar": tar_of(files)}))
    assert [row["kind"] for origin, row in rows.items() if "/data.json#" in origin] == kinds * 2


def test_a_compressed_source_file_is_code(tmp_path):
    (row,) = ingest(write_files(tmp_path, {"a.py.gz": gzip.compress(b"x = 1\n")})).values()
    assert (row["text"], row["kind"], row["language"]) == ("x = 1\n", "code", "Python")


@pytest.mark.parametrize("files", [under("mill", MILL), {"mill.tar": tar_of(MILL)}], ids=["folder", "tar"])
def test_joined_files_come_in_order_and_each_keeps_a_row(tmp_path, files):
    rows = ingest(write_files(tmp_path, files), kind="code", join_files=True).values()
    (part,) = (row for row in rows if not row["drop_reason"])
    order = ["README.md", "mill/stones.py", "mill/app.py", "mill/page.html", "tests/rows.csv", "tests/rows.jsonl"]
    assert part["text"] == "\n".join(f"==> {path} <==\n{MILL[path]}" for path in order)
    assert (part["paths"], part["repository"], part["language"], part["license"]) == (order, "mill", "Python", "MIT")
    assert {row["path"]: row["part"] for row in rows if row["drop_reason"] == "joined"} == dict.fromkeys(
        order, part["origin"]
    )
    assert sorted(row["path"] for row in rows if row is not part) == sorted(MILL)
    split = [(path, text.strip()) for path, text in files_in(part["text"], json.loads(part["meta"]))]
    assert split == [(path, MILL[path].strip()) for path in order]


def test_where_sees_language_and_license_before_files_are_joined(tmp_path):
    write_files(tmp_path, under("mill", MILL) | {"other.zip": zip_of({"a.py": "x\n"}), "s.jsonl": jsonl_of(*STACK)})
    rows = ingest(tmp_path, kind="code", join_files=True, where="language = 'Python' and license = 'MIT'")
    assert [origin for origin, row in rows.items() if not row["drop_reason"]] == ["s.jsonl#1", "mill#1"]
    assert rows["mill#1"]["paths"] == ["mill/stones.py", "mill/app.py"]
    assert rows["mill/README.md#1"]["drop_reason"] == rows["other.zip/a.py#1"]["drop_reason"] == "where"


def test_joined_parts_stay_below_the_record_limit(tmp_path):
    files = {f"r/{number}.py": "x = 1\n" * 10 for number in range(10)} | {"r/full.py": "y = 2\n" * 33}
    rows = ingest(write_files(tmp_path, files), {"max_record_size": 200}, kind="code", join_files=True)
    kept = {origin: row for origin, row in rows.items() if not row["drop_reason"]}
    assert list(kept) == ["r/full.py#1", "r#1", "r#2", "r#3", "r#4", "r#5"]
    assert max(len(row["text"]) for row in kept.values()) <= 200


def test_a_large_repository_keeps_its_license_in_every_task(tmp_path):
    files = {f"r/{number}.py": f"x = {number}\n" for number in range(600)} | {"r/LICENSE": MIT}
    assert list(column(ingest(write_files(tmp_path, files), kind="code"), "license").values()) == ["MIT"] * 601
