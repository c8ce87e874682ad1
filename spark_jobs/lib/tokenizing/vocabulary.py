"""The tokenizer behind a table's `tokens`, which travels with the table as attached files."""

from pydantic import BaseModel

from tokenmill import UserError
from tokenmill.tables.snapshots import Snapshot

TOKENIZER_FILE, CONFIG_FILE, VOCABULARY_FILE = "tokenizer.json", "tokenizer_config.json", "vocabulary.json"


class Vocabulary(BaseModel):
    name: str
    vocab_size: int  # one more than the highest id
    eos_token: str
    eos_id: int


def attached_tokenizer(table: Snapshot) -> tuple[Vocabulary, bytes]:
    vocabulary, tokenizer = table.attachment(VOCABULARY_FILE), table.attachment(TOKENIZER_FILE)
    if vocabulary is None or tokenizer is None:
        raise UserError(f"{table.location} does not come from an `encode` stage, so its tokenizer is unknown.")
    return Vocabulary.model_validate_json(vocabulary), tokenizer
