"""How many planted benchmark items are caught, and how many real pages are flagged: python -m benchmarks.contamination

It calls the index and the search of `decontaminate` with the job's defaults, without Spark.
"""

import random
import textwrap
from collections.abc import Callable
from typing import Any

import opencc
import regex

from benchmarks.data import data_folder, texts_in, web_texts
from benchmarks.suffix_array import words_of
from spark_jobs.decontaminate import Settings
from spark_jobs.lib.contamination.items import Item, read_items
from tokenmill.cli.console import print_table
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location
from udfs.contamination.index import build_index
from udfs.contamination.matching import find_items

_CHOICES = ["question", "A", "B", "C", "D"]
BENCHMARKS: dict[str, list[dict[str, Any]]] = {
    "en": [
        {"name": "gsm8k", "path": "gsm8k-test.jsonl", "fields": ["question", "answer"]},
        {"name": "humaneval", "path": "humaneval.jsonl.gz", "fields": ["prompt", "canonical_solution"]},
        {"name": "mmlu", "path": "mmlu", "fields": [1, 2, 3, 4, 5]},
    ],
    "zh": [
        {"name": "ceval", "path": "ceval", "fields": _CHOICES},
        {"name": "cmmlu", "path": "cmmlu", "fields": _CHOICES},
    ],
}
_FORMS: dict[str, Callable[[Item], str]] = {
    "whole": lambda item: "\n".join(item.parts),
    "question": lambda item: item.parts[0],
    "labelled": lambda item: "\n".join(map("".join, zip(["", "A. ", "B. ", "C. ", "D. "], item.parts, strict=False))),
}
_PAGE_CHARS = 4000


def _planted(text: str, page: str, draw: random.Random, converter: opencc.OpenCC) -> str:
    """Wrapped at another width, in another case, and half the time in Traditional script or without punctuation."""
    text = converter.convert(text) if not text.isascii() and draw.random() < 0.5 else text
    text = regex.sub(r"\p{P}", "", text) if draw.random() < 0.5 else text
    text = draw.choice([str.upper, str.lower, str.title])(textwrap.fill(text, draw.randint(20, 100)))
    place = draw.randint(0, min(len(page), _PAGE_CHARS))
    return f"{page[:place]} {text} {page[place:_PAGE_CHARS]}"


def main() -> None:
    stage = {"job": "decontaminate", "benchmarks": BENCHMARKS["en"] + BENCHMARKS["zh"]}
    recipe = build_recipe({"stages": [{"job": "ingest"}, stage]}, Location.of(data_folder() / "benchmarks"), "unused")
    settings: Settings = recipe.stages[1].settings
    items = [item for benchmark in settings.benchmarks for item in read_items(benchmark, recipe)]
    index, _ = build_index([item.parts for item in items], settings.min_words, settings.max_shared)

    def found_in(text: str) -> set[int]:
        return {match.item for match in find_items(text, index, settings.min_words, settings.threshold)}

    draw, converter = random.Random(0), opencc.OpenCC("s2t")
    pages = {language: web_texts(language) for language in BENCHMARKS}
    caught: list[dict[str, object]] = []
    for language, benchmarks in BENCHMARKS.items():
        names = {benchmark["name"] for benchmark in benchmarks}
        for form, spell in _FORMS.items():
            texts = {number: spell(item) for number, item in enumerate(items) if item.benchmark in names}
            hits = [
                number in found_in(_planted(text, draw.choice(pages[language]), draw, converter))
                for number, text in texts.items()
                if len(words_of(text if form == "question" else " ".join(items[number].parts))) >= settings.min_words
            ]
            share = round(100 * sum(hits) / len(hits), 2)
            caught.append({"language": language, "planted": form, "items": len(hits), "% caught": share})
    print_table(f"Items of {settings.min_words} words or more, planted in web pages", caught)

    others = {
        "en Wikipedia": texts_in((data_folder() / "wikipedia").glob("en*")),
        "zh Wikipedia": texts_in((data_folder() / "wikipedia").glob("zh*")),
        "zh news": texts_in((data_folder() / "news").glob("zh-[xtz]*")),
    }
    flagged: list[dict[str, object]] = []
    for name, own in ({f"{language} web": own for language, own in pages.items()} | others).items():
        count = sum(bool(found_in(text)) for text in own)
        flagged.append({"text": name, "documents": len(own), "flagged": count, "%": round(100 * count / len(own), 3)})
    print_table("Untouched documents", flagged)


if __name__ == "__main__":
    main()
