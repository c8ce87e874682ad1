"""Training and applying fastText classifiers, with the text prepared alike for both."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from udfs.scoring.files import ModelFiles

LABEL_PREFIX = "__label__"
# Version 0.9.3 fills only a tenth of its input matrix for each thread, and several threads never give the same model.
# So one thread trains, in a process whose allocator has been told to hand out zeroed memory.
_TRAINER = "import fasttext, json, sys; fasttext.train_supervised(**json.loads(sys.argv[1])).save_model(sys.argv[2])"
_ZEROING = {"MALLOC_PERTURB_": "255"}


def _as_written(text: str) -> str:
    """fastText stops at a line break or a `</s>`, and takes `__label__x` for a label. It splits at spaces itself."""
    return " ".join(text.splitlines()).replace("</s>", "</ s>").replace(LABEL_PREFIX, "__ label__")


def _folded(text: str) -> str:
    """Signs stand apart from letters, so neither marker can occur, except that `_` counts as a letter."""
    from udfs.scoring.words import spaced_words

    return spaced_words(text).replace(LABEL_PREFIX, "__ label__")


def _jieba(text: str) -> str:
    import rjieba

    return _as_written(" ".join(rjieba.cut(text)))


PREPARATIONS: dict[str, Callable[[str], str]] = {
    "as_written": _as_written,
    "lower": lambda text: _as_written(text.lower()),
    "jieba": _jieba,
    "folded": _folded,
}


def train(examples: Path, model: Path, **options: Any) -> None:
    """`options` are those of `fasttext.train_supervised`. Raises RuntimeError with what the trainer last said."""
    arguments = json.dumps({"input": str(examples), "thread": 1, "verbose": 0, **options})
    command = [sys.executable, "-P", "-c", _TRAINER, arguments, str(model)]
    trainer = subprocess.run(command, env=os.environ | _ZEROING, capture_output=True, text=True)
    if trainer.returncode:
        raise RuntimeError(trainer.stderr.strip().rpartition("\n")[2] or f"it ended with status {trainer.returncode}")


class Classifier:
    def __init__(self, path: Path) -> None:
        import fasttext

        # The wrapper's own `predict` fails on a single text under NumPy 2.
        self._predict = fasttext.load_model(str(path)).f.predict

    def probabilities(self, line: str) -> dict[str, float]:
        """By label, without its prefix, for a prepared line. fastText adds 1e-5 to each, so they can pass 1."""
        found = self._predict(line + "\n", -1, 0.0, "replace")
        return {label.removeprefix(LABEL_PREFIX): min(probability, 1.0) for probability, label in found}

    def score(self, prepare: Callable[[str], str], label: str, texts: list[str]) -> list[float | None]:
        lines = map(prepare, texts)
        return [self.probabilities(line).get(label, 0.0) if line and not line.isspace() else None for line in lines]


_load = functools.cache(Classifier)


def label_scorer(
    files: ModelFiles, names: dict[str, str], preparation: str, label: str, language: str
) -> Callable[[list[str]], list[float | None]] | None:
    """The probability of `label`, by the file that `names` gives the language. Each is loaded once for each worker."""
    if language not in names:
        return None
    return functools.partial(_load(files.path(names[language])).score, PREPARATIONS[preparation], label)
