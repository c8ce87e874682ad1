"""A tokenizer that a recipe names: its `tokenizer.json`, and what `transformers` keeps beside that."""

import contextlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from spark_jobs.lib.tokenizing.vocabulary import CONFIG_FILE, TOKENIZER_FILE
from tokenmill import Stage, UserError
from tokenmill.storage.assets import Asset, Fetched
from udfs.tokenizing.encoder import Encoder

TEMPLATE_FILE = "chat_template.jinja"
_USUAL_SPELLINGS = {
    "eos_token": (
        "<|endoftext|>",
        "<|end_of_text|>",
        "</s>",
        "<eos>",
        "<EOS>",
        "[EOS]",
        "<｜end▁of▁sentence｜>",
        "[SEP]",
    ),
    "bos_token": ("<|begin_of_text|>", "<s>", "<bos>", "<BOS>", "[BOS]", "<｜begin▁of▁sentence｜>", "[CLS]"),
    "unk_token": ("<unk>", "<UNK>", "[UNK]"),
    "pad_token": ("<pad>", "<|pad|>", "<PAD>", "[PAD]"),
}


class TokenizerFile(Asset):
    trained_by = "train_tokenizer"

    def elsewhere(self) -> str | None:
        is_hub_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", self.reference) and not self.reference.endswith(".json")
        return f"hf://{self.reference}/{TOKENIZER_FILE}" if is_hub_name else None


def named_tokens(special: Collection[str]) -> dict[str, str]:
    """`eos_token` and the like, by their usual spellings."""
    found = {name: [word for word in words if word in special] for name, words in _USUAL_SPELLINGS.items()}
    return {name: words[0] for name, words in found.items() if words}


@dataclass(frozen=True)
class Config:
    """The part of a `tokenizer_config.json` that bears on ids."""

    tokens: dict[str, str]
    template: str | None = None

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        """From a `tokenizer_config.json`, or from a file that is all template."""
        try:
            if not name.lower().endswith(".json"):
                return cls({}, path.read_text(encoding="utf-8-sig"))
            keys = json.loads(path.read_bytes())
            tokens = {
                key: value["content"] if isinstance(value, dict) else value
                for key, value in keys.items()
                if key in _USUAL_SPELLINGS and value
            }
            if isinstance(template := keys.get("chat_template"), list):
                template = {entry["name"]: entry["template"] for entry in template}.get("default")
        except UnicodeDecodeError:
            raise UserError(f"{name} is not UTF-8 text.") from None
        except (ValueError, AttributeError, TypeError, KeyError) as error:
            raise UserError(f"{name} is not a {CONFIG_FILE}: {error}") from None
        return cls(tokens, template)

    def updated(self, other: Self) -> Self:
        return type(self)(self.tokens | other.tokens, other.template or self.template)

    def to_json(self) -> bytes:
        """With this beside a `tokenizer.json`, `AutoTokenizer` loads the folder and changes nothing about it."""
        keys = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False, **self.tokens}
        return json.dumps(keys | ({"chat_template": self.template} if self.template else {}), indent=2).encode()


def tokenizer_file(stage: Stage[Any], asset: TokenizerFile) -> Fetched:
    """Just the `tokenizer.json`, since its folder may hold a model's weights too."""
    fetched = stage.fetch(asset)
    path = fetched.path(TOKENIZER_FILE)
    return Fetched.of({TOKENIZER_FILE: path})


def open_encoder(stage: Stage[Any], asset: TokenizerFile) -> Encoder:
    path = stage.fetch(asset).path(TOKENIZER_FILE)
    try:
        return Encoder(path)
    except Exception as error:  # `tokenizers` raises nothing narrower
        raise UserError(f"{asset.reference} is not a tokenizer.json: {error}") from error


def config_beside(stage: Stage[Any], asset: TokenizerFile, download: bool) -> Config:
    """What the tokenizer's folder or repository says. Without `download`, the network is not asked."""
    files = dict(stage.fetch(asset).paths)
    if not stage.trainer(asset) and list(files) == [TOKENIZER_FILE]:
        reference = asset.resolved(stage.recipe.base)
        if reference.endswith(TOKENIZER_FILE) and (download or not re.match(r"(hf|https?)://", reference)):
            for name in (CONFIG_FILE, TEMPLATE_FILE):
                with contextlib.suppress(UserError):
                    files[name] = stage.fetch(Asset(reference.removesuffix(TOKENIZER_FILE) + name)).path()
    config = Config({})
    for name in (CONFIG_FILE, TEMPLATE_FILE):
        if name in files:
            config = config.updated(Config.read(files[name], name))
    return config
