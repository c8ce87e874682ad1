"""The labelled pages that extraction is fitted and scored on, and the score."""

import gzip
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import regex
from fastwarc.warc import ArchiveIterator, WarcRecordType

from udfs.records.records import InputFile
from udfs.records.streams import open_bytes

SETS = ("scrapinghub", "magic-html-article", "magic-html-forum", "wcxb")
SHINGLE_WORDS = 4
_WORD = regex.compile(r"\p{Han}|[^\W\p{Han}]+")
_SECOND_LEVELS = ("ac", "co", "com", "edu", "gov", "net", "org")


@dataclass(frozen=True)
class LabelledPage:
    dataset: str
    url: str
    body: bytes
    charset: str | None
    truth: str = ""
    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    @property
    def site(self) -> str:
        """The name without subdomains or suffix, so that news.bbc.co.uk and www.bbc.com fall in one fold."""
        labels = (urlsplit(self.url).hostname or "").split(".")[:-1] or [""]
        return labels[-2] if len(labels) > 1 and labels[-1] in _SECOND_LEVELS else labels[-1]


def _with_labels(archive: Path, labels: Path) -> Iterator[tuple[dict[str, Any], bytes, str | None]]:
    with open_bytes(InputFile(labels.name, lambda: labels.open("rb"))) as lines:
        rows = {row["warc_record_id"]: row for row in map(json.loads, lines)}
    with archive.open("rb") as stream:
        for entry in ArchiveIterator(stream, WarcRecordType.response):
            if row := rows.get(entry.record_id):
                yield row, entry.reader.read(), entry.http_charset


def labelled_pages(data: Path) -> list[LabelledPage]:
    folder = data / "extraction"
    pages = []
    for name, row in json.loads((folder / "scrapinghub" / "ground-truth.json").read_bytes()).items():
        body = gzip.decompress((folder / "scrapinghub" / "html" / f"{name}.html.gz").read_bytes())
        pages.append(LabelledPage("scrapinghub", row["url"], body, None, row["articleBody"]))
    for name in SETS[1:]:
        for row, body, charset in _with_labels(folder / f"{name}.warc.gz", next(folder.glob(f"{name}.truth.*"))):
            truth = row.get("content") or row.get("main_content") or ""
            pages.append(LabelledPage(name, row["url"] or "", body, charset, truth))
    return pages


def snippet_pages(data: Path) -> list[LabelledPage]:
    """trafilatura's own test pages, each with passages that must and must not come out. Nothing is fitted to them."""
    rows = _with_labels(data / "pages" / "trafilatura.warc.gz", data / "pages" / "trafilatura.snippets.jsonl.gz")
    return [
        LabelledPage("snippets", row["url"], body, charset, wanted=tuple(row["with"]), unwanted=tuple(row["without"]))
        for row, body, charset in rows
    ]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def shingles(tokens: list[str]) -> list[tuple[str, ...]]:
    starts = range(max(1, len(tokens) - SHINGLE_WORDS + 1)) if tokens else ()
    return [tuple(tokens[start : start + SHINGLE_WORDS]) for start in starts]


def _harmonic_mean(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def shingle_f1(pages: list[LabelledPage], texts: list[str]) -> float:
    """As in Scrapinghub's benchmark: precision and recall are each averaged over the pages where they are defined."""
    precisions, recalls = [], []
    for page, text in zip(pages, texts, strict=True):
        found, true = Counter(shingles(words(text))), Counter(shingles(words(page.truth)))
        shared = (found & true).total()
        precisions += [shared / found.total()] if found else []
        recalls += [shared / true.total()] if true else []
    return _harmonic_mean(float(np.mean(precisions or [0])), float(np.mean(recalls)))


def snippet_f1(pages: list[LabelledPage], texts: list[str]) -> float:
    right = wrong = 0
    for page, text in zip(pages, texts, strict=True):
        spaced = " ".join(text.split())
        right += sum(" ".join(snippet.split()) in spaced for snippet in page.wanted)
        wrong += sum(" ".join(snippet.split()) in spaced for snippet in page.unwanted)
    return _harmonic_mean(right / max(1, right + wrong), right / sum(len(page.wanted) for page in pages))


def f1_by_set(pages: list[LabelledPage], texts: list[str]) -> dict[str, float]:
    members = {name: [index for index, page in enumerate(pages) if page.dataset == name] for name in SETS}
    return {name: shingle_f1([pages[at] for at in own], [texts[at] for at in own]) for name, own in members.items()}
