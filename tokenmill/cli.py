"""The `tokenmill` command."""

import argparse
import contextlib
import importlib.metadata
import logging
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tokenmill import disk, pipeline
from tokenmill.console import megabytes, print_funnel, print_table, showing_progress
from tokenmill.default_recipe import STEPS, default_recipe
from tokenmill.errors import UserError
from tokenmill.recipe import Recipe, build_recipe, parse_assignments, read_recipe
from tokenmill.stage import Stage
from tokenmill.storage import Location
from tokenmill.why import explain


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tokenmill", description="Turn raw text and crawls into token shards.")
    parser.add_argument("--version", action="version", version=importlib.metadata.version("tokenmill"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, handler, summary in (
        ("run", _run, "run every stage that is not done"),
        ("plan", _plan, "check a recipe and show what would run, without Spark"),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(handler=handler)
        command.add_argument("recipe", nargs="?", metavar="RECIPE", help="a YAML recipe")
        command.add_argument("--output", metavar="DIR", help="the workspace")
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="e.g. mix.tokens=10B")
        command.add_argument("--master", metavar="URL", help="Spark's master; local[*] by default")
        default = command.add_argument_group("the default recipe, in place of RECIPE")
        default.add_argument("--input", metavar="DIR", help="raw files, with a folder for each source")
        for step in STEPS:
            default.add_argument(f"--{step}", action="store_true", help="of these four, run only those named")
        default.add_argument("--mix-config", metavar="FILE", help="JSON that maps each source to its weight")
        default.add_argument("--tokenizer", metavar="NAME", help="a tokenizer.json or hub name, in place of training")
        default.add_argument("--shards", type=int, metavar="N", help="the number of shard files")
    why = commands.add_parser("why", help="show one document's way through the stages")
    why.set_defaults(handler=_why)
    why.add_argument("workspace", metavar="DIR")
    why.add_argument("document", metavar="ID_OR_URL", help="its id, url, source_id or origin")
    return parser


def _recipe(args: argparse.Namespace, output: str | None) -> Recipe:
    steps = [step for step in STEPS if getattr(args, step)]
    if args.recipe:
        if args.input or steps or args.mix_config or args.tokenizer or args.shards is not None:
            raise UserError("--input and its flags choose the default recipe. With a recipe of your own, use --set.")
        document, base = read_recipe(args.recipe)
    elif args.input and args.output:
        document = default_recipe(args.input, args.output, steps, args.mix_config, args.tokenizer, args.shards)
        base = Location.of(".")
    else:
        raise UserError("Name a recipe, or pass both --input and --output.")
    workspace = args.output or (None if document.get("workspace") else output)
    return build_recipe(document, base, workspace, parse_assignments(args.set), args.master)


def run_and_report(recipe: Recipe, stages: list[Stage[Any]]) -> None:
    """Show progress, then the funnel of the stages that finished, even if a later one fails."""
    outcomes = []
    try:
        with showing_progress(recipe.engine):
            for outcome in pipeline.run_stages(recipe, stages):
                outcomes.append(outcome)
    finally:
        print_funnel(outcomes)


def _run(args: argparse.Namespace) -> None:
    recipe = _recipe(args, None)
    logs = Path(recipe.workspace.uri, "logs") if recipe.workspace.is_local else Path(tempfile.gettempdir())
    log_file = recipe.engine.log_file = logs / time.strftime("tokenmill-%Y%m%d-%H%M%S.log")
    # PySpark reports a failed query on its own, beside raising it.
    for name in ("py4j", "DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(name).disabled = True
    try:
        run_and_report(recipe, recipe.stages)
    except UserError:
        raise
    except Exception as error:
        if not log_file.exists():
            raise
        with log_file.open("a") as file:
            traceback.print_exc(file=file)
        sys.exit(f"tokenmill: {_cause(error)}\nThe details are in {log_file}. A rerun goes on from the last commit.")
    print(f"\nThe output is in {recipe.workspace}")


def _cause(error: Exception) -> str:
    """The line that says most in an error that wraps the tracebacks of Python workers and the JVM."""
    lines = re.findall(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception): .*)", str(error), re.MULTILINE)
    return lines[-1] if lines else f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def _plan(args: argparse.Namespace) -> None:
    # A recipe without a workspace can still be checked: as if into a folder that holds nothing yet.
    with tempfile.TemporaryDirectory() as nowhere:
        recipe = _recipe(args, nowhere)
        reasons = pipeline.plan(recipe)
        sizes = {stage: disk.output_bytes(stage) for stage, reason in reasons.items() if reason}
    if any(not stage.job.reads for stage in recipe.stages):
        files = {name: [file.size for file in recipe.files if file.source == name] for name in recipe.sources}
        print_table("Sources", [{"source": n, "files": len(s), "MB": megabytes(sum(s))} for n, s in files.items()])
    rows: list[dict[str, object]] = [
        {
            "stage": stage.name,
            "job": stage.job_name,
            "would": f"run: {reason}" if reason else "skip: it is done",
            "MB to write": megabytes(sizes[stage]) if sizes.get(stage) else None,
        }
        for stage, reason in reasons.items()
    ]
    print_table("Stages", rows)
    needed, free = sum(sizes.values()), disk.free_bytes(recipe.workspace)
    room = "" if free is None else f"; {megabytes(free):,} MB is free{', which may not do' if free < needed else ''}"
    print(f"\nDisk: about {megabytes(needed):,} MB if no stage drops anything{room}." if sizes else "\nNothing to do.")


def _why(args: argparse.Namespace) -> None:
    for heading, steps in explain(Location.of(args.workspace), args.document):
        print_table(heading, [{"stage": stage, "what happened": step} for stage, step in steps])


@contextlib.contextmanager
def exit_status() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        print(f"tokenmill: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit("tokenmill: interrupted. A rerun goes on from the last commit.")


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with exit_status():
        args.handler(args)
