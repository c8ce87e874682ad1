"""Cutting text into the sentences and pieces that a language model counts, alike in training and in scoring."""

import functools
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import sentencepiece

from udfs.scoring import ccnet

FORMAT_VERSION = 1
# An entry that no text can spell. It tells our models, which hold their own normaliser, from CCNet's.
_MARK, _MARK_ID = "<tokenmill:{}>", 3
# KenLM sums a sentence in 32-bit floats, so a longer line is cut, at a space if it has one.
_LINE_CHARS, _CCNET_CHARS = 4096, 100_000
# The trainer's sums depend on how many threads share them, so this does not follow the machine.
_TRAINING_THREADS = 4
_CHARS_PER_PIECE, _FEWEST_PIECES, _MOST_PIECES = 300, 256, 32_000
_BLOCK_CHARS, _LONGEST_PERIOD = 256, 64
# Nothing above this folds.
_FOLDED_POINTS = 0x30000


def _up_to(chars: int) -> re.Pattern[str]:
    return re.compile(rf".{{1,{chars}}}(?!\S)|.{{1,{chars}}}")


_LINE = _up_to(_LINE_CHARS)


class Splitter:
    def __init__(self, path: Path) -> None:
        self.processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        mark = re.fullmatch(_MARK.format(r"(\d+)"), self.processor.id_to_piece(_MARK_ID))
        self.version = int(mark[1]) if mark else None
        self._sentence = _LINE if mark else _up_to(_CCNET_CHARS)

    def _prepared(self, text: str) -> str:
        # A NUL would end KenLM's reading of the sentence, and SentencePiece's rules cannot name one.
        return text.replace("\0", " ") if self.version else ccnet.normalize(text)

    def sentences(self, text: str) -> Iterator[list[str]]:
        """The pieces of each sentence that has any."""
        for sentence in self._sentence.findall(self._prepared(text)):
            if pieces := self.processor.encode(sentence, out_type=str):
                yield pieces

    def placed_sentences(self, text: str) -> Iterator[tuple[list[str], list[int]]]:
        """The same, with the offset in `text` at which each piece starts. A word's first piece has its space."""
        origins = None if self.version else ccnet.origins(text)
        for sentence in self._sentence.finditer(self._prepared(text)):
            found = self.processor.encode(sentence[0], out_type="offset_mapping")
            if starts := [min(sentence.start() + start, sentence.end() - 1) for start, _ in found["offsets"]]:
                yield found["pieces"], starts if origins is None else origins[starts].tolist()


@functools.cache
def load_splitter(path: Path) -> Splitter:
    return Splitter(path)


def _normal_form(character: str) -> str:
    from udfs.text.han import to_simplified

    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    if category == "Cc" or character.isspace():
        return " "
    folded = unicodedata.normalize("NFKC", character).casefold().translate(to_simplified())
    # With no `<`, no text can spell KenLM's <s>, </s> or <unk>.
    return re.sub(r"\d", "0", folded).replace("<", "‹")


@functools.cache
def _normalizer() -> sentencepiece.SentencePieceNormalizer:
    """SentencePiece compiles these rules into the model file, which then needs no code or tables of ours."""
    rules: dict[str, str] = {}
    for character in map(chr, range(1, _FOLDED_POINTS)):
        if unicodedata.category(character) not in ("Cn", "Co", "Cs"):
            form = _normal_form(character)
            rules |= {old: form for old in (unicodedata.normalize("NFD", character), character) if old != form}
    return sentencepiece.SentencePieceNormalizer(
        norm_map=list(rules.items()), add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )


def _suitable_size(lines: list[str]) -> int:
    """Room for the characters, and for as many longer pieces as the text can give counts to.

    Too many pieces are mostly phrases seen twice. A jumble breaks those into common parts, and so seems the likelier.
    """
    text = "".join(lines)
    return min(len(set(text)) + max(len(text) // _CHARS_PER_PIECE, _FEWEST_PIECES), _MOST_PIECES)


def _with_runs_shortened(line: str) -> str:
    """The search for pieces takes time with the square of a run, and learns nothing more from a long one."""
    blocks = [line[start : start + _BLOCK_CHARS] for start in range(0, len(line), _BLOCK_CHARS)]
    is_run = [block.find(block[: _BLOCK_CHARS - _LONGEST_PERIOD], 1) > 0 for block in blocks]
    return "".join(block for at, block in enumerate(blocks) if not (at and is_run[at - 1] and is_run[at]))


def train_splitter(texts: Iterable[str], vocab_size: int | None = None) -> bytes:
    """A unigram SentencePiece model. It does not depend on the order of the texts."""
    # Repeated lines make the search for pieces quadratic.
    lines = sorted({_with_runs_shortened(line) for text in texts for line in _LINE.findall(text.replace("\0", " "))})
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        normalizer=_normalizer(),
        vocab_size=vocab_size or _suitable_size(lines),
        hard_vocab_limit=False,
        control_symbols=[_MARK.format(FORMAT_VERSION)],
        max_sentence_length=4 * _LINE_CHARS,
        num_threads=_TRAINING_THREADS,
    )
    return model.getvalue()
