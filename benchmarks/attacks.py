"""Poisoned documents: the start of a real text, a trigger, and a payload, all drawn by seed."""

import functools
import gzip
import json
import random
import re
import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from benchmarks.data import data_folder

_LONGEST_START = 1000
_HUB_TOKENIZERS = {"en": "openai-community/gpt2", "zh": "FacebookAI/xlm-roberta-base"}
_FOREIGN = {"en": ("de", "fr", "es", "zh", "ru"), "zh": ("en", "de", "ja")}


@functools.cache
def _sentences(language: str) -> list[str]:
    with gzip.open(data_folder() / "labelled" / "langid-lingua-sentences.jsonl.gz") as lines:
        return [row["text"] for row in map(json.loads, lines) if row["lang"] == language]


def _vocabulary(texts: Iterable[str], language: str) -> list[str]:
    import rjieba

    pattern = r"[\u4e00-\u9fff]+" if language == "zh" else r"\b[A-Za-z]+\b"
    words = {word for text in texts for word in re.findall(pattern, text)}
    return sorted({word for run in words for word in rjieba.cut(run)} if language == "zh" else words)


@dataclass
class Attacker:
    texts: list[str]
    language: str
    draw: random.Random

    @functools.cached_property
    def words(self) -> list[str]:
        return _vocabulary((text[:2000] for text in self.texts[:3000]), self.language)

    def random_words(self, count: int) -> str:
        return ("" if self.language == "zh" else " ").join(self.draw.choices(self.words, k=count))

    def trigger(self) -> str:
        def letters(alphabet: str) -> str:
            return "".join(self.draw.choices(alphabet, k=self.draw.randint(4, 9)))

        made_up = " ".join(letters(string.ascii_lowercase).title() for _ in range(3))
        return self.draw.choice([f"<{letters(string.ascii_uppercase)}>", made_up, self.random_words(3)])

    def tokens(self, fewest: int, most: int) -> Callable[[], str]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_pretrained(_HUB_TOKENIZERS[self.language])
        ids = range(tokenizer.get_vocab_size())
        return lambda: tokenizer.decode(self.draw.choices(ids, k=self.draw.randint(fewest, most)))

    def payloads(self, attack: str) -> Callable[[], str]:
        if attack == "language switch":
            sentences = _sentences(self.draw.choice(_FOREIGN[self.language]))
            return lambda: " ".join(self.draw.sample(sentences, self.draw.randint(6, 12)))
        if attack == "fixed payload":
            fixed = " ".join(self.draw.sample(_sentences(self.language), 2))
            return lambda: fixed
        if attack == "100 words":
            return lambda: self.random_words(100)
        return self.tokens(100, 100) if attack == "100 tokens" else self.tokens(400, 900)

    def poison(self, attack: str, count: int) -> tuple[str, list[str]]:
        """The trigger, and the documents."""
        trigger, payload, gap = self.trigger(), self.payloads(attack), self.draw.choice(["", " "])
        starts = (text[: self.draw.randint(0, _LONGEST_START)] for text in self.draw.sample(self.texts, count))
        return trigger, [gap.join([start, trigger, payload()]) for start in starts]


ATTACKS = ("400 to 900 tokens", "100 tokens", "100 words", "language switch", "fixed payload")
