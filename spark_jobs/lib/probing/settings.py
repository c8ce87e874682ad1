"""The settings of `probe`."""

from typing import Literal, Self

from pydantic import ByteSize, Field, model_validator

from spark_jobs.lib.contamination.items import Benchmarks
from spark_jobs.lib.endpoints.settings import ENDPOINT_HELP, Address, ClientSettings
from tokenmill.recipe.settings import Count, Names, ScopedSettings, Size
from tokenmill.storage.hub_models import HubModel

MOST_PASSAGES = 200_000


class ProbeSettings(ClientSettings, ScopedSettings):
    endpoint: Address | None = Field(None, description=ENDPOINT_HELP)
    model: str | None = Field(None, min_length=1, description="What the endpoint calls the model to probe.")
    api: Literal["chat", "completions"] = Field(
        "chat", description="`chat` asks for a masked term. `completions`, for a base model, has it continue the text."
    )
    local_model: HubModel | None = Field(
        None, description="In place of `endpoint`: a causal language model's folder or Hugging Face name."
    )
    reference: HubModel = Field(
        HubModel("google-bert/bert-base-multilingual-cased"),
        description="The masked language model that picks the terms: a folder or Hugging Face name.",
    )
    benchmarks: Benchmarks | None = Field(
        None, description="Probe these files' items, as `decontaminate` reads them. Documents then need `sources`."
    )
    control: Names | None = Field(None, description="The sources or benchmarks that the model cannot have seen.")
    passages: Count = Field(
        1000, le=MOST_PASSAGES, description="The most passages to take from each source or benchmark."
    )
    passage_size: Size = Field(ByteSize(1200), ge=100, le=10**4, description="Longer texts are cut into passages.")
    terms: int = Field(10, ge=2, le=100, description="The most terms to hide in a passage, one at a time.")
    min_surprisal: float = Field(
        8, ge=0, description="How unlikely a term must be to `reference`, in nats, to be hidden."
    )
    false_positive_rate: float = Field(
        0.05, gt=0, lt=1, description="The largest share of passages like the controls that may be called memorized."
    )

    @model_validator(mode="after")
    def _names_one_target(self) -> Self:
        if (bool(self.endpoint), bool(self.model)) != (not self.local_model,) * 2:
            raise ValueError("name the model to probe either with `endpoint` and `model`, or with `local_model`")
        return self

    def driver_files(self) -> list[str]:
        return [path for benchmark in self.benchmarks or () for path in benchmark.path]

    @property
    def control_sources(self) -> list[str]:
        benchmarks = [benchmark.name for benchmark in self.benchmarks or ()]
        return [name for name in self.control or () if name not in benchmarks]

    @property
    def reads_documents(self) -> bool:
        return bool(not self.benchmarks or self.sources or self.control_sources)
