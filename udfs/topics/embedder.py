"""A sentence-embedding model of `transformers`."""

from pathlib import Path

import torch
import transformers

from udfs.text.excerpts import spread_excerpt
from udfs.topics.space import Vectors, unit_length


class Embedder:
    def __init__(self, folder: Path, device: str) -> None:
        transformers.logging.disable_progress_bar()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).to(device).eval()

    def vector(self, text: str, pooling: str, window: int, chars: int) -> Vectors:
        """The mean over the text's windows, by their length. They are one batch, so no other text sways the result."""
        inputs = self.tokenizer(
            spread_excerpt(text, chars),
            truncation=True,
            max_length=min(window, self.tokenizer.model_max_length),
            return_overflowing_tokens=True,
            padding=True,
            split_special_tokens=True,
            return_tensors="pt",
        )
        del inputs["overflow_to_sample_mapping"]
        with torch.inference_mode():
            states = self.model(**inputs.to(self.model.device)).last_hidden_state
        pooled = states if pooling == "mean" else states[:, :1]
        return unit_length((pooled * inputs["attention_mask"][..., None]).sum((0, 1)).cpu().numpy())
