"""`tokenmill sample` and `review`, and training on the labels."""

import csv
import re

import pytest

import tokenmill
from tests.workspaces import rows_of, write_recipe, write_table
from tokenmill.cli import main
from tokenmill.errors import UserError
from tokenmill.inspection.labels import read_labels
from tokenmill.inspection.review import WHOLE_STAGE, Review
from tokenmill.inspection.samples import Band, draw
from tokenmill.storage.location import Location
from tokenmill.tables.snapshots import Snapshot

GROUPS = {
    "fine": (80, "This sentence is long enough, and it has its commas, and a full stop."),
    "short": (10, "=1+1, says he.\x1b[2J"),
    "bare": (6, "these words go on for long enough but never come to any kind of a stop"),
    "both": (4, "buy this now"),
}


@pytest.fixture(scope="module")
def workspace(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspection")
    rows = [
        {"id": f"{group}{number}", "source": f"source{number % 2}", "lang": "en", "text": text}
        for group, (count, text) in GROUPS.items()
        for number in range(count)
    ]
    stage = {"job": "filter_rules", "name": "rules", "overrides": {"all": {"basic_min_chars": 40}}}
    tokenmill.run(write_recipe(folder, [stage | {"input": write_table(folder / "in", rows)}]))
    return folder / "out"


@pytest.fixture
def table(workspace):
    return Snapshot.of(Location.of(workspace / "tables" / "rules"))


def test_the_receipt_says_what_each_rule_alone_drops(table):
    assert table.receipt.details["Rules"] == [
        {"rule": "basic_min_chars", "broken by": 14, "alone": 10},
        {"rule": "basic_min_punctuation", "broken by": 10, "alone": 6},
    ]


@pytest.mark.parametrize(
    ("among", "groups", "count"),
    [
        ({"kept": True}, {"fine"}, 80),
        ({"kept": False, "sources": ["source1"]}, {"short", "bare", "both"}, 10),
        ({"reasons": ["basic_min_punctuation"], "languages": ["en"]}, {"bare"}, 6),
        ({"bands": [Band.parse("basic_chars:12:18")]}, {"both"}, 4),
    ],
)
def test_a_sample_is_of_what_was_asked_for(table, among, groups, count):
    ids = [row["id"] for row in draw(table, 1000, **among)]
    assert len(ids) == count and {id.rstrip("0123456789") for id in ids} == groups


def test_samples_follow_their_seed(table):
    assert draw(table, 5) == draw(table, 20)[:5] != draw(table, 5, seed=1)


def test_text_cannot_steer_the_terminal(workspace, capsys, no_spark):
    main(["sample", str(workspace), "rules", "--dropped", "--score", "basic_chars:13:30", "-n", "1"])
    assert re.fullmatch(
        r"\ndropped: basic_min_chars  basic_chars=18 .*\n  =1\+1, says he.\\x1b\[2J\n", capsys.readouterr().out
    )


def test_each_label_stands_for_its_share_of_the_corpus(table):
    labels = {
        "fine0": False,
        "fine1": True,
        "fine2": True,
        "fine3": True,
        "short0": True,
        "both0": False,
        "bare0": False,
    }
    review = Review(table, labels | {"elsewhere": True}, ["basic_chars"])
    # The bad ones weigh 80 / 4, 14 / 2 and 6.
    assert {row["rule"]: (row["precision"], row["recall"]) for row in review.rules()} == {
        "basic_min_chars": (0.5, round(7 / 33, 3)),
        "basic_min_punctuation": (1.0, round(13 / 33, 3)),
        WHOLE_STAGE: (0.65, round(13 / 33, 3)),
    }
    assert review.caveats() == ["1 labelled documents are not in this table."]
    review = Review(table, {"fine0": True, "short0": True, "both0": False}, ["basic_chars"])
    assert [(row["drop if at most"], row["precision"]) for row in review.thresholds("basic_chars")[:2]] == [
        (12, 1),
        (18, 0.5),
    ]


def test_a_filled_in_sample_is_reviewed_and_trains_a_classifier(workspace, tmp_path, capsys, refused):
    path = tmp_path / "labels.csv"
    sample = ["sample", str(workspace), "rules", "-n", "100", "--csv", str(path)]
    main(sample)
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "label" and {row[0] for row in rows} == {""}
    assert not any(cell.startswith("=") for row in rows for cell in row)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *(["Good " if "fine" in row[1] else "bad", *row[1:]] for row in rows)])
    assert "may hold labels" in refused(*sample)
    main(["review", str(workspace), "rules", str(path), "--score", "basic_score"])
    assert re.search(r"basic_min_chars +14 +10 +14 +14 +1.0 +0.7", capsys.readouterr().out)
    training = {"job": "train_fasttext", "label": "meta.label", "positive": "good", "buckets": 1000, "languages": "en"}
    stages = [{"job": "ingest"}, {"job": "clean"}, training, {"job": "score", "fasttext": "train_fasttext"}]
    tokenmill.run(write_recipe(tmp_path, stages, sources=[{"name": "labels", "path": "labels.csv"}]))
    scores = rows_of(tmp_path / "out" / "tables" / "score", "source_id")
    assert scores["fine0"]["fasttext_score"] > 0.5 > scores["bare0"]["fasttext_score"]


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t"), ("gb18030", ",")]
)
def test_labels_are_read_as_spreadsheets_save_them(tmp_path, encoding, delimiter):
    text = "每天清晨集市开门之前，船夫就把灯笼运到对岸;\n再换回瓷器。"
    rows = [["Label", "id", "text"], [" TRUE", "a", text], ["坏", "'-b", text], ["", "c", text], []]
    with (tmp_path / "labels.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert read_labels([tmp_path / "labels.csv"]) == {"a": True, "-b": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,id\nmaybe,a\n", "row 2: the label 'maybe'"),
        ("label,id\ngood,a\nbad,a\n", "both good and bad"),
        ("label,id\n,a\n", "No row has a label"),
        ("id,text\na,b\n", "names `label` and `id`"),
        ('label,id\ngood,"a\n', "as CSV"),
        ("", "names `label` and `id`"),
    ],
)
def test_a_faulty_file_of_labels_is_explained(tmp_path, content, message):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_labels([tmp_path / "labels.csv"])


def test_mistakes_get_a_suggestion(workspace, refused):
    assert "Did you mean 'rules'" in refused("sample", workspace, "rule")
    assert "Did you mean 'basic_min_chars'" in refused("sample", workspace, "rules", "--reason", "basic_min_char")
    assert "Did you mean 'basic_chars'" in refused("sample", workspace, "rules", "--score", "basic_char:1:")
    assert "COLUMN:LOW:HIGH" in refused("sample", workspace, "rules", "--score", "basic_chars>3")
    assert "cluster_topics" in refused("topics", workspace)
