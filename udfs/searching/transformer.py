"""A transformer of 360,000 parameters, trained for one pass on one core."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

# Ids are folded onto this many classes, or the output layer would be nearly all the work.
_CLASSES = 4096
_WIDTH, _HEADS, _LAYERS, _CONTEXT = 64, 4, 2, 64
_BATCH, _LEARNING_RATE, _WARM_UP = 16, 5e-3, 0.1


class _Model:
    def __init__(self, classes: int) -> None:
        self.words, self.places = torch.nn.Embedding(classes, _WIDTH), torch.nn.Embedding(_CONTEXT, _WIDTH)
        for table in (self.words, self.places):
            torch.nn.init.normal_(table.weight, std=0.05)
        self.layers = [
            torch.nn.TransformerEncoderLayer(_WIDTH, _HEADS, 4 * _WIDTH, 0.0, batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        ]
        self.norm = torch.nn.LayerNorm(_WIDTH)
        self.modules = torch.nn.ModuleList([self.words, self.places, *self.layers, self.norm])

    def loss(self, rows: Any) -> Any:
        length = rows.shape[1] - 1
        states = self.words(rows[:, :-1]) + self.places.weight[:length]
        causal = torch.nn.Transformer.generate_square_subsequent_mask(length)
        for layer in self.layers:
            states = layer(states, causal, is_causal=True)
        logits = self.norm(states) @ self.words.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())


def _rows(tokens: NDArray[np.int32], classes: int) -> Any:
    length = min(_CONTEXT + 1, len(tokens))
    return torch.from_numpy(tokens[: len(tokens) // length * length].astype(np.int64) % classes).reshape(-1, length)


def losses(
    passages: Sequence[NDArray[np.int32]], texts: Sequence[NDArray[np.int32]], vocab_size: int, seed: int
) -> list[float]:
    """Train on the passages, and give each text's mean loss in nats a token. All trials start from the same weights."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    classes = min(vocab_size, _CLASSES)
    model, rows = _Model(classes), _rows(np.concatenate(passages), classes)
    batches = rows[torch.randperm(len(rows))].split(_BATCH)
    optimizer = torch.optim.AdamW(model.modules.parameters(), _LEARNING_RATE, betas=(0.9, 0.95))
    for step, batch in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        optimizer.zero_grad()
        model.loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(model.modules.parameters(), 1.0)
        optimizer.step()
    with torch.no_grad():
        tested = [_rows(text, classes) for text in texts]
        return [
            math.fsum(float(model.loss(part)) * len(part) for part in one.split(_BATCH)) / len(one) for one in tested
        ]
