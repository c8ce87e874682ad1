"""What a stage leaves behind to say that it finished, from what, and with what result."""

from collections import Counter
from typing import Any, Literal

from pydantic import BaseModel

from tokenmill.errors import UserError
from tokenmill.storage.location import Location

# Of tables, receipts, model folders and manifests. Raising it takes a tested migration from every earlier one.
FORMAT_VERSION = 1
MODEL_RECEIPT, EXPORT_RECEIPT = "receipt.json", "_receipt.json"

Details = dict[str, list[dict[str, Any]]]
# The scores that a stage gives or judges by, with the values at which it cuts each: by column, and then by language.
Cutoffs = dict[str, dict[str, list[float]]]
ANY_LANGUAGE = "*"


class Tally(BaseModel):
    """The documents of one source and language that met one fate.

    Each document is either `kept` or `dropped`. `damaged`, `flagged` and `changed` count some of them again, by rule;
    for `changed`, `bytes_in` is what the rule removed.
    """

    source: str | None
    lang: str | None
    outcome: Literal["kept", "dropped", "damaged", "flagged", "changed"]
    rule: str | None
    documents: int
    bytes_in: int
    bytes_out: int
    tokens: int | None = None  # of kept documents, from `encode` on
    first_shard: int | None = None  # where to look for examples


class TopicTally(BaseModel):
    """The documents of one topic that one rule dropped or, with no rule, that were kept."""

    topic: str
    rule: str | None
    documents: int


class Histogram(BaseModel):
    """One score in one language, over a sample. The first and last bins take all that lies beyond them."""

    column: str
    lang: str | None
    edges: list[float]
    passed: list[int]
    rejected: list[int]
    cutoffs: list[float]
    one_in: int


class Ancestor(BaseModel):
    """A table as it stood when a later stage read it."""

    stage: str
    job: str | None
    version: int
    fingerprint: str
    settings: dict[str, Any]


class Basis(BaseModel):
    """The parts of a fingerprint beside the settings and the input, so that a later run can say which one changed."""

    version: int
    seed: int
    assets: dict[str, str]  # checksums, by the names that the settings use
    context: str


class Receipt(BaseModel):
    format_version: int = FORMAT_VERSION
    stage: str
    job: str
    settings: dict[str, Any]
    fingerprint: str
    made_from: str  # the fingerprint and all of the input: while it holds, there is nothing to do
    code: str | None = None  # a checksum of the user's own code, if the stage runs any
    basis: Basis | None = None
    cause: str | None = None  # the change, in this stage or an earlier one, for which it last ran
    trained_on: str | None = None  # of a model: a hash of its basis, its settings and the documents in its scope
    state: str  # what the output holds
    input: str | None  # relative to the output
    input_state: str | None
    lineage: list[Ancestor]
    seconds: float
    files: dict[str, str] = {}  # name to SHA-256: a model's files, or those attached to a table
    tallies: list[Tally] = []
    topics: list[TopicTally] = []  # from `cluster_topics` on
    histograms: list[Histogram] = []
    cutoffs: Cutoffs = {}
    details: Details = {}  # small tables for people to read, by title
    warnings: list[str] = []

    def total(self, field: str, *outcomes: str) -> int:
        return sum(getattr(tally, field) for tally in self.tallies if tally.outcome in outcomes)

    def by_source(self, *outcomes: str) -> Counter[str | None]:
        totals = Counter[str | None]()
        for tally in self.tallies:
            if tally.outcome in outcomes:
                totals[tally.source] += tally.documents
        return totals

    def by_rule(self, *outcomes: str) -> list[tuple[str, int]]:
        """Each rule with the number of documents it gave one of these outcomes, largest first."""
        totals: dict[str, int] = {}
        for tally in self.tallies:
            if tally.outcome in outcomes and tally.rule:
                totals[tally.rule] = totals.get(tally.rule, 0) + tally.documents
        return sorted(totals.items(), key=lambda item: (-item[1], item[0]))

    def top_reasons(self) -> str:
        return ", ".join(f"{rule} {count:,}" for rule, count in self.by_rule("dropped", "flagged")[:3])


def tokens_kept(receipt: Receipt, encoded: Receipt) -> tuple[int, bool]:
    """The tokens in a stage's kept documents, and whether they were counted.

    Text that was never encoded is taken to have the tokens a byte that `encoded` found in its source and language
    or, failing that, in its source, or in all.
    """
    known = [tally for tally in encoded.tallies if tally.tokens is not None and tally.bytes_out]

    def estimate(tally: Tally) -> float:
        of_source = [other for other in known if other.source == tally.source]
        alike = [other for other in of_source if other.lang == tally.lang] or of_source or known
        return tally.bytes_out * sum(other.tokens or 0 for other in alike) / sum(other.bytes_out for other in alike)

    kept = [tally for tally in receipt.tallies if tally.outcome == "kept"]
    total = sum(estimate(tally) if tally.tokens is None else tally.tokens for tally in kept)
    return round(total), all(tally.tokens is not None for tally in kept)


def require_known_format(version: int, location: Location) -> None:
    if version > FORMAT_VERSION:
        raise UserError(f"{location} has format version {version}, from a later Tokenmill. Upgrade to open it.")


def read_receipt(location: Location) -> Receipt | None:
    if not location.exists():
        return None
    try:
        stored = location.read_json()
    except ValueError:  # A receipt that was cut short vouches for nothing, so its stage runs again.
        return None
    require_known_format(stored["format_version"], location)
    return Receipt.model_validate(stored)
