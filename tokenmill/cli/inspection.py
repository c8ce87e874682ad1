"""`tokenmill why`, `sample`, `review` and `topics`."""

import argparse
from typing import Any

from tokenmill.cli.console import print_document, print_lines, print_table
from tokenmill.errors import UserError
from tokenmill.inspection.changes import input_of, texts_of, told
from tokenmill.inspection.edits import patch
from tokenmill.inspection.labels import read_labels, write_unlabelled
from tokenmill.inspection.review import Review
from tokenmill.inspection.samples import Band, draw
from tokenmill.inspection.why import explain
from tokenmill.storage.location import Location, local_path
from tokenmill.tables.topics import survival
from tokenmill.tables.workspace import document_table, document_tables

_MOST_DOCUMENTS = 10_000


def add_commands(commands: Any) -> None:
    why = commands.add_parser("why", help="show one document's way through the stages")
    sample = commands.add_parser("sample", help="read some of a stage's documents, or write them out for labelling")
    review = commands.add_parser("review", help="precision and recall of a stage's rules and scores, from labels")
    topics = commands.add_parser("topics", help="show how much of each topic each stage left")
    for command, handler in ((why, _why), (sample, _sample), (review, _review), (topics, _topics)):
        command.set_defaults(handler=handler)
        command.add_argument("workspace", metavar="DIR")
    why.add_argument("document", metavar="ID_OR_URL", help="its id, url, source_id or origin")
    why.add_argument("--diff", action="store_true", help="also show what each stage cut from it")
    sample.add_argument("stage", metavar="STAGE")
    fate = sample.add_mutually_exclusive_group()
    fate.add_argument("--kept", action="store_true", default=None)
    fate.add_argument("--dropped", action="store_false", dest="kept", default=None)
    sample.add_argument("--changed", nargs="?", const="", metavar="RULE", help="show edits: by this rule, or by any")
    for name in ("reason", "source", "language"):
        sample.add_argument(f"--{name}", action="append", default=[], metavar="NAME", help="may be repeated")
    sample.add_argument("--score", action="append", default=[], metavar="COLUMN:LOW:HIGH", help="a bound may be empty")
    sample.add_argument("-n", "--count", type=int, default=10, metavar="N", help="10 by default")
    sample.add_argument("--seed", type=int, default=0, metavar="N", help="another gives another sample")
    sample.add_argument("--chars", type=int, default=600, metavar="N", help="to show of each text; 600 by default")
    sample.add_argument("--csv", metavar="FILE", help="write them there, with an empty label column")
    review.add_argument("stage", metavar="STAGE")
    review.add_argument("labels", nargs="+", metavar="FILE", help="from `sample --csv`, filled in")
    review.add_argument("--score", action="append", default=[], metavar="COLUMN", help="try thresholds on it")


def _why(args: argparse.Namespace) -> None:
    for heading, visits in explain(Location.of(args.workspace), args.document, args.diff):
        print_table(heading, [{"stage": visit.stage, "what happened": visit.summary} for visit in visits])
        for visit in (visit for visit in visits if visit.patch):
            print_lines(["", f"Edits by {visit.stage}", *(f"  {line.expandtabs(4)}".rstrip() for line in visit.patch)])
        if args.diff and not any(visit.patch for visit in visits):
            print_lines(["", "No stage edited it."])


def _sample(args: argparse.Namespace) -> None:
    if not 1 <= args.count <= _MOST_DOCUMENTS or args.chars < 1:
        raise UserError(f"--count goes from 1 to {_MOST_DOCUMENTS:,}, and --chars from 1.")
    table, bands = document_table(Location.of(args.workspace), args.stage), [*map(Band.parse, args.score)]
    among = {"reasons": args.reason, "sources": args.source, "languages": args.language, "changed": args.changed}
    if not (rows := draw(table, args.count, kept=args.kept, bands=bands, seed=args.seed, **among)):
        raise UserError(f"No document of {args.stage} fits all of that.")
    if args.csv:
        write_unlabelled(local_path(args.csv), rows)
        print(
            f"Wrote {len(rows):,} documents to {args.csv}. Label each good or bad, and give it to `tokenmill review`."
        )
        return
    shows_edits, texts = args.changed is not None, [row["text"] or "" for row in rows]
    if shows_edits:
        texts = ["\n".join(patch(*pair)) for pair in zip(texts_of(input_of(table), rows), texts, strict=True)]
    for row, text in zip(rows, texts, strict=True):
        changes = ", ".join(told(row["changes"])) if shows_edits else None
        fate = f"dropped: {row['drop_reason']}" if row["drop_reason"] else "kept"
        flag = row["flag_reason"] and f"flagged: {row['flag_reason']}"
        scores = (f"{band.column}={row[band.column]:.4g}" for band in bands)
        heading = [fate, flag, changes, *scores, row["source"], row["lang"], row["url"] or row["origin"], row["id"]]
        print_document("  ".join(filter(None, heading)), text, args.chars)


def _review(args: argparse.Namespace) -> None:
    table = document_table(Location.of(args.workspace), args.stage)
    review = Review(table, read_labels([*map(local_path, args.labels)]), args.score)
    if not (rules := review.rules()) and not args.score:
        raise UserError(f"{args.stage} rejected nothing. To try thresholds on one of its columns, pass --score.")
    print_table(f"{args.stage}: Rules", rules)
    for score in args.score:
        print_table(f"Thresholds on {score}", review.thresholds(score))
    for caveat in review.caveats():
        print(f"\n{caveat}")


def _topics(args: argparse.Namespace) -> None:
    tables = document_tables(Location.of(args.workspace)).values()
    if not (rows := survival([table.receipt for table in tables if table.receipt])):
        raise UserError(f"{args.workspace} has no topics. Put a `cluster_topics` stage before the filters.")
    print_table("Documents left after each stage", rows)
