"""How often the language is named rightly: python -m benchmarks.languages [FASTTEXT_MODEL]..."""

import gzip
import json
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.data import data_folder, texts_in
from tokenmill.cli.console import print_table
from udfs.text import language_models
from udfs.text.language import identify, identify_with
from udfs.text.language_codes import read_label


def identifiers(models: list[Path]) -> dict[str, Callable[[str], str]]:
    found: dict[str, Callable[[str], str]] = {"CLD2": lambda text: identify(text)[0]}
    for path in models:
        found |= _of_model(path.name, language_models.load(path))
    return found


def _of_model(name: str, guess: language_models.Guess) -> dict[str, Callable[[str], str]]:
    return {
        f"{name}, its likeliest label": lambda text: guess(text)[0][0].language,
        f"{name}, checked against the script": lambda text: identify_with(guess, text)[0],
    }


def main() -> None:
    with gzip.open(data_folder() / "labelled" / "langid-lingua-sentences.jsonl.gz") as lines:
        sentences = [(row["text"], read_label(row["lang"]).language) for row in map(json.loads, lines)]
    articles = texts_in((data_folder() / "wikipedia").glob("zh-*"))
    sets = {"75 languages": sentences, "10 Chinese characters": [(text[100:110], "zh") for text in articles]}
    sets["10 Chinese characters"] = [pair for pair in sets["10 Chinese characters"] if _is_han(pair[0])]
    rows: list[dict[str, object]] = [
        {"identifier": name}
        | {
            f"{title} ({len(pairs):,})": round(100 * sum(name_of(text) == lang for text, lang in pairs) / len(pairs), 1)
            for title, pairs in sets.items()
        }
        for name, name_of in identifiers(list(map(Path, sys.argv[1:]))).items()
    ]
    print_table("Named rightly, %", rows)


def _is_han(text: str) -> bool:
    return len(text) == 10 and all("一" <= character <= "鿿" for character in text)


if __name__ == "__main__":
    main()
