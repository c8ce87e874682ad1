"""A sequence classifier of `transformers`, such as FineWeb-Edu's."""

from pathlib import Path

import torch
import transformers

_MOST_TOKENS = 512
# The tokenizer reads all it is given before it cuts. No token is longer than this on average.
_CHARS_PER_TOKEN = 16
_GPU_BATCH = 64


class TransformerClassifier:
    def __init__(self, folder: Path, device: str) -> None:
        transformers.logging.disable_progress_bar()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
        self.model = model.to(device).eval()
        self.length = min(self.tokenizer.model_max_length, _MOST_TOKENS)
        # Padding shifts the last digits of a score. A CPU gains nothing from batches, so its scores can repeat.
        self.batch_size = 1 if device == "cpu" or self.tokenizer.pad_token is None else _GPU_BATCH

    def _outputs(self, texts: list[str], label: int | None) -> list[float]:
        starts = [text[: self.length * _CHARS_PER_TOKEN] for text in texts]
        inputs = self.tokenizer(
            starts,
            truncation=True,
            max_length=self.length,
            padding=len(texts) > 1,
            split_special_tokens=True,
            return_tensors="pt",
        )
        with torch.inference_mode():
            logits = self.model(**inputs.to(self.model.device)).logits
        if label is None:
            return list(logits[:, 0].tolist())
        is_multiple = self.model.config.problem_type == "multi_label_classification"
        return list((logits.sigmoid() if is_multiple else logits.softmax(-1))[:, label].tolist())

    def score(self, label: int | None, texts: list[str]) -> list[float | None]:
        """The probability of a label; or, for None, the single output of a regression model."""
        by_length = sorted((index for index, text in enumerate(texts) if text.strip()), key=lambda i: len(texts[i]))
        scores: dict[int, float] = {}
        for start in range(0, len(by_length), self.batch_size):
            batch = by_length[start : start + self.batch_size]
            scores |= zip(batch, self._outputs([texts[index] for index in batch], label), strict=True)
        return [scores.get(index) for index in range(len(texts))]


def device_for(gpus: list[str]) -> str:
    """The first GPU that Spark gave the task, or else any that the machine has. A task has one core."""
    torch.set_num_threads(1)
    return f"cuda:{gpus[0] if gpus else 0}" if torch.cuda.is_available() else "cpu"
