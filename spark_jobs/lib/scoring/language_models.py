"""Naming and checking a KenLM model with its SentencePiece model, for each language."""

import itertools
import math
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from tokenmill import Stage, UserError
from tokenmill.storage.assets import Asset, Fetched

_BINARY_MAGIC, _ARPA_START, _ARPA_END = b"mmap lm ", b"\\data\\", b"\\end\\"
# Of a splitter's pieces, weighted by their probability, the n-grams of a true pair know nearly all.
_MIN_KNOWN_PIECES = 0.75


class KenlmModel(Asset):
    """A `train_kenlm` stage, a folder of pairs, or one `{lang}.arpa.bin` with its `{lang}.sp.model` beside it."""

    trained_by = "train_kenlm"

    def companions(self) -> list[str]:
        splitter, is_file = re.subn(r"\.arpa(\.bin)?$", ".sp.model", self.reference)
        return [splitter] if is_file else []


def _vocabulary(path: Path) -> Container[str]:
    """Without loading the n-grams, which may take minutes."""
    from udfs.scoring.kenlm import open_ngrams

    with path.open("rb") as file:
        if (start := file.read(4096)).startswith(_BINARY_MAGIC):
            return open_ngrams(path, lazily=True)  # type: ignore[no-any-return]
        file.seek(max(path.stat().st_size - 64, 0))
        if _ARPA_START not in start or _ARPA_END not in file.read():
            raise OSError("it is neither in KenLM's binary form nor a whole ARPA file")
    with path.open(encoding="utf-8", errors="replace") as lines:
        rest = itertools.dropwhile(lambda line: not line.startswith("\\1-grams:"), lines)
        unigrams = itertools.takewhile(str.strip, itertools.islice(rest, 1, None))
        return {word for line in unigrams for word in line.rstrip("\n").split("\t")[1:2]}


def _check_pair(splitter_file: Path, ngrams_file: Path) -> None:
    from udfs.scoring.pieces import FORMAT_VERSION, Splitter

    try:
        splitter = Splitter(splitter_file)
    except (OSError, RuntimeError, IndexError, ValueError) as error:
        raise UserError(f"{splitter_file} is not a SentencePiece model.") from error
    if (splitter.version or 0) > FORMAT_VERSION:
        raise UserError(f"{splitter_file} is from a later Tokenmill. Upgrade to open it.")
    try:
        known = _vocabulary(ngrams_file)
    except OSError as error:
        raise UserError(f"{ngrams_file} is not a KenLM model: {' '.join(str(error).split())}") from error
    pieces = splitter.processor
    ordinary = (number for number in range(len(pieces)) if pieces.get_score(number) < 0)
    weights = {pieces.id_to_piece(number): math.exp(pieces.get_score(number)) for number in ordinary}
    if sum(weight for piece, weight in weights.items() if piece in known) < _MIN_KNOWN_PIECES * sum(weights.values()):
        raise UserError(f"{ngrams_file} was not trained on the pieces of {splitter_file}. A pair only works together.")


def check_kenlm(stage: Stage[Any], model: KenlmModel) -> None:
    """Refuse, without Spark, a model from elsewhere that is incomplete, damaged or mismatched."""
    if stage.trainer(model):
        return
    from udfs.scoring.kenlm import pairs_among

    files = stage.fetch(model)
    if not (pairs := pairs_among(files.paths)):
        raise UserError(f"{model.reference} holds no KenLM model, such as en.arpa.bin with en.sp.model.")
    for language, pair in pairs.items():
        if not re.fullmatch(r"[a-z]{2,3}", language):
            raise UserError(f"{model.reference}: name {pair[1]} by its language, as in en.arpa.bin and en.sp.model.")
        if missing := [name for name in pair if name not in files.paths]:
            raise UserError(f"{model.reference} lacks {missing[0]}. A pair only works together.")
        _check_pair(*map(files.path, pair))


def kenlm_files(stage: Stage[Any], model: KenlmModel) -> Fetched:
    """For `udfs.scoring.kenlm.language_model`: the pairs of the stage's `languages`."""
    from udfs.scoring.kenlm import pairs_among

    files, wanted = stage.fetch(model), stage.settings.languages
    pairs = [pair for language, pair in pairs_among(files.paths).items() if not wanted or language in wanted]
    return files.only([name for pair in pairs for name in pair])
