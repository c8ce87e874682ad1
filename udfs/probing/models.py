"""The two models of a probe that run on executors: the reference, and a target that is a local model."""

from pathlib import Path
from typing import Any

from udfs.probing.scores import min_k
from udfs.probing.terms import candidates

# Every fourth candidate is hidden at once: about the share that BERT was trained to fill in.
_PASSES = 4
_UNSTATED_POSITIONS = 2048


def _loaded(kind: str, folder: Path) -> tuple[Any, Any]:
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Text that spells a special token stays text.
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    model = getattr(transformers, kind).from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(False)
    positions = getattr(model.config, "max_position_embeddings", _UNSTATED_POSITIONS)
    tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    return tokenizer, model


def _encoded(tokenizer: Any, text: str, words: list[tuple[int, str]]) -> tuple[Any, list[list[int]]]:
    """The ids, and the places of each word's tokens: none for a word that the model's context does not reach."""
    encoding = tokenizer(text, truncation=True, return_offsets_mapping=True, return_tensors="pt")
    offsets = encoding["offset_mapping"][0].tolist()
    reach = max((end for _, end in offsets), default=0)
    places = [
        [place for place, (first, end) in enumerate(offsets) if first < start + len(word) <= reach and end > start]
        for start, word in words
    ]
    return encoding["input_ids"][0], places


class Reference:
    """A masked language model, too small to have memorized the passages. What surprises it cannot be guessed."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer, self._model = _loaded("AutoModelForMaskedLM", folder)
        self._hidden: Any = None
        # The output layer is as costly as the rest, and is needed only where a token is hidden.
        self._model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][self._hidden])

    def surprising(self, text: str, most: int, min_surprisal: float) -> list[tuple[int, str]]:
        import torch

        words = candidates(text)
        ids, places = _encoded(self._tokenizer, text, words)
        known = [
            (word, at)
            for word, at in zip(words, places, strict=True)
            if at and self._tokenizer.unk_token_id not in ids[at].tolist()
        ]
        if not known:
            return []
        self._hidden = torch.zeros(min(_PASSES, len(known)), len(ids), dtype=torch.bool)
        for number, (_, at) in enumerate(known):
            self._hidden[number % _PASSES, at] = True
        truth = ids.expand_as(self._hidden)
        logits = self._model(input_ids=truth.masked_fill(self._hidden, self._tokenizer.mask_token_id)).logits
        losses = torch.zeros(self._hidden.shape)
        losses[self._hidden] = torch.nn.functional.cross_entropy(logits, truth[self._hidden], reduction="none")
        surprisals = [(losses[number % _PASSES, at].sum().item(), word) for number, (word, at) in enumerate(known)]
        return sorted(word for surprisal, word in sorted(surprisals, reverse=True)[:most] if surprisal >= min_surprisal)


class LocalTarget:
    """A causal language model. One pass shows what greedy decoding would write after every prefix."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer, self._model = _loaded("AutoModelForCausalLM", folder)

    def restore(self, text: str, starts: list[int], terms: list[str]) -> dict[str, Any]:
        import torch

        ids, places = _encoded(self._tokenizer, text, list(zip(starts, terms, strict=True)))
        if len(ids) < 2:
            return {"recovered": []}
        logits = self._model(input_ids=ids[None]).logits[0, :-1]
        is_right = [False, *(logits.argmax(-1) == ids[1:]).tolist()]
        losses = torch.nn.functional.cross_entropy(logits, ids[1:], reduction="none")
        recovered = [term for term, at in zip(terms, places, strict=True) if at and all(is_right[n] for n in at)]
        return {"recovered": recovered, "min_k": min_k((-losses).tolist())}
