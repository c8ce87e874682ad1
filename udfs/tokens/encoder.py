"""Encoding documents so that nothing in their text can act as a control token."""

import functools
import re
from pathlib import Path

from tokenizers import Tokenizer


class Encoder:
    def __init__(self, path: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(path))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        # Saving and pickling both lose this, so it is set wherever the file is loaded.
        self.tokenizer.encode_special_tokens = True
        if hasattr(self.tokenizer.model, "dropout"):
            self.tokenizer.model.dropout = None
        added = self.tokenizer.get_added_tokens_decoder()
        self.special = {number: token.content for number, token in added.items() if token.special}

    def _ids(self, text: str) -> list[int]:
        try:
            ids: list[int] = self.tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids
        except Exception as error:  # nothing narrower is raised for a text that the vocabulary cannot spell
            raise ValueError(str(error)) from error
        return ids

    def encode(self, text: str) -> list[int]:
        ids = self._ids(text)
        # A Unigram vocabulary holds its special tokens as ordinary pieces too. Cutting the text within their
        # spelling keeps it from finding them.
        spelt = [
            word for number in self.special.keys() & set(ids) if len(word := self.special[number]) > 1 and word in text
        ]
        if not spelt:
            return ids
        inside = "|".join(f"(?<={re.escape(word[0])})(?={re.escape(word[1:])})" for word in spelt)
        return [number for part in re.split(inside, text) for number in self._ids(part)]


@functools.cache
def load_encoder(path: Path) -> Encoder:
    """Once for each worker, which outlives its tasks."""
    return Encoder(path)
