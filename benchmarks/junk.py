"""What the default recipe's filters keep, beside FineWeb's rules: python -m benchmarks.junk

junk_labels.csv holds model-written labels of Chinese web pages, by the hash of each page's cleaned text.
"""

import csv
import functools
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.data import data_folder, texts_in
from spark_jobs.filter_junk import lexicon
from spark_jobs.lib.rules.profiles import profile_keys
from tokenmill.cli.console import print_table
from tokenmill.storage.bundled import CONF
from udfs.cleaning.text import Cleaner
from udfs.junk.judge import JunkJudge
from udfs.rules.profiles import Profile
from udfs.text.language import identify

Row = dict[str, object]


@functools.cache
def profile(name: str, language: str) -> Profile:
    return Profile.of(profile_keys((CONF / "rules" / f"{name}.yaml").read_bytes(), name, {})[language])


@functools.cache
def _judge() -> JunkJudge:
    return JunkJudge(lexicon(), {})


def is_junk(text: str) -> bool:
    return max(_judge().scores(text).values()) >= 0.5


def keepers(text: str) -> dict[str, bool]:
    ours, theirs = (profile(name, "zh").judge(text).drop_reason is None for name in ("tokenmill", "fineweb"))
    return {"Tokenmill": ours and not is_junk(text), "FineWeb-2": theirs}


def cleaned(paths: Iterable[Path], language: str) -> list[str]:
    cleaner = Cleaner()
    texts = (cleaner.clean(text, "prose")[0] for text in texts_in(paths))
    return [text for text in texts if identify(text)[0] == language]


def page_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def chinese_pages() -> dict[str, str]:
    paths = (
        path for path in (data_folder() / "web").iterdir() if "excerpts" not in path.name and path.name[:3] != "en-"
    )
    return {page_hash(text): text for text in cleaned(paths, "zh")}


def labelled_pages() -> Iterator[Row]:
    with Path(__file__).with_name("junk_labels.csv").open(newline="") as file:
        labels = {row["hash"]: row["label"] for row in csv.DictReader(file)}
    fates = [(labels[key], keepers(text)) for key, text in chinese_pages().items() if key in labels]
    for name in ("Tokenmill", "FineWeb-2"):
        kept = [label for label, keeps in fates if keeps[name]]
        prose = sum(label == "prose" for label, _ in fates)
        yield {"rules": name, "pages": len(fates), "kept": len(kept), "junk among them": kept.count("junk")} | {
            "with prose": prose,
            "kept of those": kept.count("prose"),
        }


def good_text() -> Iterator[Row]:
    for folder in ("wikipedia", "books", "math_science"):
        for language in ("en", "zh"):
            texts = cleaned((data_folder() / folder).iterdir(), language)
            yield {"text": folder, "language": language, "documents": len(texts), "dropped": sum(map(is_junk, texts))}


def main() -> None:
    print_table("Chinese web pages, model-labelled", list(labelled_pages()))
    news = [keepers(text) for text in cleaned([data_folder() / "news" / "zh-thucnews.csv"], "zh")]
    print_table("THUCNews", [{"articles": len(news)} | {name: sum(one[name] for one in news) for name in news[0]}])
    print_table("filter_junk on good text", list(good_text()))


if __name__ == "__main__":
    main()
