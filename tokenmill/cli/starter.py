"""`tokenmill init`: a commented recipe for a folder of raw files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from tokenmill.cli.console import megabytes
from tokenmill.errors import UserError
from tokenmill.recipe.default import sources_in
from tokenmill.recipe.sources import Source
from tokenmill.runtime.jobs.source import SourceJob, Survey
from tokenmill.runtime.recipes import build_recipe, find_job
from tokenmill.sources.listing import list_files
from tokenmill.storage.location import Location

_COMMENT_CHARS = 300
_RECORDS, _BYTES = 50, 2 * 10**6
# Bytes on disk from which each size of vocabulary has enough text.
_VOCABULARIES = {0: 2000, 10**6: 8000, 10**7: 32000}


@dataclass(frozen=True)
class _Found:
    keys: dict[str, Any]
    files: int
    size: int
    survey: Survey


def _flow(value: object) -> str:
    """On one line, whatever the names in it hold."""
    written = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**9)
    if len(written.strip().splitlines()) > 1:
        written = yaml.safe_dump([value], default_flow_style=True, default_style='"', sort_keys=False, width=10**9)
    return written.strip()[1:-1]


def _comment(text: str) -> str:
    return "  # " + "".join(c if c.isprintable() else " " for c in text)[:_COMMENT_CHARS]


def _is_all_crawled(ingest: SourceJob[Any], keys: dict[str, Any], base: Location, workspace: Location) -> bool:
    """A source's `genre` outranks its readers', and a folder of HTML files may hold books."""
    recipe = build_recipe({"sources": [keys], "stages": [{"job": "ingest"}]}, base, workspace.uri)
    rows = ingest.first_rows(recipe.files, _RECORDS, _BYTES, recipe.stages[0])
    return set(rows["genre"].to_pylist()) <= {None, "web"}


def _look_at(raw: Location, recipe: Location, workspace: Location) -> Iterator[_Found]:
    ingest = find_job("ingest", raw)
    assert isinstance(ingest, SourceJob)
    for keys in sources_in(raw, workspace):
        paths = [Location(path) for path in Source(**keys).path if path != recipe.uri]
        if paths and not all(path.info().type.name == "Directory" and not path.children() for path in paths):
            source = Source(name=keys["name"], path=[path.uri for path in paths])
            files = list_files(source, raw, workspace)
            names = [path.relative_to(recipe.parent) for path in paths]
            survey = ingest.survey(source, files)
            keys = {"name": source.name, "path": names if len(names) > 1 else names[0]} | survey.keys
            if survey.is_web and survey.documents and _is_all_crawled(ingest, keys, recipe.parent, workspace):
                keys["genre"] = "web"
            yield _Found(keys | {"missing": "keep"}, len(files), sum(file.size for file in files), survey)


def _source_lines(found: _Found) -> Iterator[str]:
    survey = found.survey
    yield _comment(f"{found.files:,} file{'s' * (found.files != 1)}, {megabytes(found.size):,} MB. {survey.summary}")
    yield from map(_comment, survey.notes)
    yield f"  {'' if survey.documents else '# '}- {_flow(found.keys)}"


def _stage_lines(sources: list[_Found]) -> Iterator[str]:
    web, other = ([one.keys["name"] for one in sources if one.survey.is_web == wanted] for wanted in (True, False))
    prose = [one.keys["name"] for one in sources if one.keys["name"] in other and "kind" not in one.keys]
    size = sum(one.size for one in sources)
    vocabulary = max(entries for least, entries in _VOCABULARIES.items() if size >= least)
    yield "  - {job: ingest}"
    yield _comment("Add `pii: true` to mask e-mail addresses, phone numbers and secrets.")
    yield "  - {job: clean}"
    if web:
        yield _comment("Web pages get the rules for spam and boilerplate. `rules: fineweb` is the published set.")
        yield f"  - {_flow({'job': 'filter_junk', 'sources': web})}"
        yield f"  - {_flow({'job': 'filter_rules', 'name': 'web_rules', 'rules': 'tokenmill', 'sources': web})}"
    if prose:
        yield _comment("Other prose loses only what is very short, repetitive or unpunctuated.")
        yield f"  - {_flow({'job': 'filter_rules', 'name': 'basic_rules', 'rules': 'basic', 'sources': prose})}"
    yield "  - {job: dedup_minhash, engine: numba}"
    yield _comment("To keep a benchmark out of the training data:")
    yield _comment("- {job: decontaminate, benchmarks: [{name: gsm8k, path: gsm8k.jsonl, fields: [question, answer]}]}")
    yield _comment("For a tokenizer that exists, remove this stage and give `encode` a `tokenizer`.")
    yield _comment("Frozen, it keeps its ids when files are added.")
    yield f"  - {{job: train_tokenizer, vocab_size: {vocabulary}, frozen: true}}"
    yield "  - {job: encode}"
    yield _comment("All the data, once. For shares of your own choosing:")
    yield _comment(f"- {_flow({'job': 'mix', 'max_epochs': 4, 'weights': {one.keys['name']: 1 for one in sources}})}")
    yield "  - {job: mix}"
    yield "  - {job: export, format: megatron}"


def write_starter(raw: Location, recipe: Location) -> str:
    if recipe.exists():
        raise UserError(f"{recipe} exists already. Name another file in --output.")
    # The workspace must be a folder that is not there yet, or it would hide a source.
    names = ("out", *(f"out-{number}" for number in range(2, 1000)))
    workspace = next(recipe.parent / name for name in names if not (recipe.parent / name).exists())
    found = list(_look_at(raw, recipe, workspace))
    if not (readable := [one for one in found if one.survey.documents]):
        causes = "".join(f"\n  {one.keys['name']}: {note}" for one in found for note in one.survey.notes)
        raise UserError(f"No file that was tried in {raw} holds a document.{causes}")
    lines = ["# From the first records of some of each source's files. `tokenmill plan` checks it.", "version: 1"]
    lines += [f"workspace: {workspace.name}", "seed: 0", ""]
    lines += ["# With `missing: keep`, a file's documents stay when the file is archived or deleted.", "sources:"]
    lines += [line for one in found for line in _source_lines(one)]
    text = "\n".join([*lines, "", "stages:", *_stage_lines(readable), ""])
    try:
        recipe.write_bytes(text.encode())
    except OSError as error:
        raise UserError(f"Cannot write {recipe}: {error}") from error
    return text
