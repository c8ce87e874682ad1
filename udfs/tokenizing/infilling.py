"""Fill-in-the-middle (Bavarian et al., 2022): a document's middle is moved to its end, behind three sentinels."""

import random
from collections.abc import Sequence

import numpy as np

from udfs.tokenizing.encoder import Encoder, Ids

# Before the prefix, the suffix and the middle.
USUAL_SENTINELS = (
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
    ("<fim-prefix>", "<fim-suffix>", "<fim-middle>"),
    ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
)


def rearranged(text: str, encoder: Encoder, sentinels: Sequence[str], draw: random.Random) -> Ids:
    """The cuts fall between any two characters, as a cursor does, so that the model learns to finish a token."""
    start, end = sorted(int(draw.random() * (len(text) + 1)) for _ in range(2))
    parts = zip(sentinels, (text[:start], text[end:], text[start:end]), strict=True)
    runs = [np.append(np.array(encoder.tokenizer.token_to_id(name)), encoder.encode(part)) for name, part in parts]
    return np.concatenate(runs, dtype=np.int32)
