"""One scanned PDF as a document, read page by page by a vision model."""

import functools
import shutil
import tempfile
from pathlib import Path

from spark_jobs.lib.endpoints.client import REJECTED, Client, NoAnswer
from spark_jobs.lib.endpoints.requests import Picture, Request
from spark_jobs.lib.endpoints.spool import Row
from spark_jobs.lib.synthesis.settings import SynthesisSettings
from spark_jobs.lib.synthesis.templates import READ_PAGE
from spark_jobs.lib.synthesis.writing import unanswered
from tokenmill import Stage, UserError
from tokenmill.recipe.sources import Source
from tokenmill.sources.listing import Absent, list_files
from tokenmill.sources.walk import SourceFile
from tokenmill.storage.digests import file_checksum
from udfs.records.isolation import ParserFailed
from udfs.synthesis.answers import fault_of, without_preamble

# A book is worth keeping without the odd page.
_MOST_LEFT_OUT = 0.1


def scanned_files(stage: Stage[SynthesisSettings]) -> list[SourceFile]:
    if not stage.settings.scans:
        return []
    try:
        files = list_files(Source(name="scans", path=stage.settings.scans), stage.recipe.base, stage.recipe.workspace)
    except UserError as error:
        raise UserError(f"scans: {error.fault if isinstance(error, Absent) else error.__cause__ or error}") from None
    if not any(map(_is_pdf, files)):
        raise UserError(f"scans: there is no .pdf file in {', '.join(stage.settings.scans)}.")
    return files


def _is_pdf(file: SourceFile) -> bool:
    return file.name.lower().endswith(".pdf")


def read_scan(file: SourceFile, settings: SynthesisSettings, client: Client) -> Row:
    from udfs.synthesis.pages import survey

    row = {"model": settings.model, "template": "scan", "kind": "prose", "text": "", "meta": {}}
    if not _is_pdf(file):
        return row | {"drop_reason": "unsupported_format"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scan.pdf")
        try:
            with file.open() as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        except OSError as error:
            raise UserError(f"scans: cannot read {file.location}: {error}") from error
        found = survey(path)
        if found.drop_reason != "no_text_layer":
            return row | {"drop_reason": found.drop_reason or "has_text_layer", "error": found.error}
        try:
            return row | _transcript(path, found.meta["pages"], settings, client)
        except (ParserFailed, ValueError) as error:
            return row | {"drop_reason": getattr(error, "reason", "unreadable_file"), "error": str(error)}


def _transcript(path: Path, pages: int, settings: SynthesisSettings, client: Client) -> Row:
    from udfs.synthesis.pages import LONGER_SIDE, page_picture

    writer, name = settings.writer(), f"{file_checksum(path)}/{LONGER_SIDE}"
    pictures = (Picture(f"{name}/{page}", functools.partial(page_picture, path, page)) for page in range(pages))
    prompt = settings.prompt or READ_PAGE
    asking = functools.partial(Request, writer.endpoint, prompt, writer.parameters, wants_sentences=False)
    replies = client.ask(asking(picture=picture) for picture in pictures)
    texts, faults, error = [], {}, None
    for number, reply in enumerate(replies, 1):
        if isinstance(reply, NoAnswer):
            if reply.reason != REJECTED:
                return unanswered(reply) | {"meta": {"pages": pages}}
            faults[number], error = reply.reason, reply.error
        elif (fault := fault_of(reply.text, reply.finish)) is None:
            texts.append(without_preamble(reply.text))
        elif fault != "empty_answer":
            faults[number] = fault
    row: Row = {"text": "\n\n".join(texts), "meta": {"pages": pages} | ({"pages_left_out": faults} if faults else {})}
    if len(faults) > _MOST_LEFT_OUT * pages:
        return row | {"drop_reason": REJECTED if error else next(iter(faults.values())), "error": error}
    return row | {"drop_reason": None if texts else "empty_answer"}
