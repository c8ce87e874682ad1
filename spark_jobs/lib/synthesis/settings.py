"""The settings of `synthesize`, and the model that they choose for a topic."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import ByteSize, Field, model_validator

from spark_jobs.lib.endpoints.settings import ENDPOINT_HELP, Address, ClientSettings, Endpoint, Variable
from spark_jobs.lib.synthesis.templates import PLACEHOLDER, Template
from tokenmill.recipe.settings import Count, Names, ScopedSettings, Settings, Size, TolerantSettings

MAX_TOKENS, TEMPERATURE = 2048, 0.8


class Domain(Settings):
    model: str | None = Field(None, min_length=1)
    template: Template | None = None
    endpoint: Address | None = None
    api_key_env: Variable | None = None


@dataclass(frozen=True)
class Writer:
    endpoint: Endpoint
    model: str
    template: Template | Literal["prompt", "scan"]
    parameters: dict[str, Any]


class SynthesisSettings(ClientSettings, ScopedSettings, TolerantSettings):
    # `domains` holds addresses too. What else it changes shows in the rows, which the stamps cover.
    operational = ClientSettings.operational | TolerantSettings.operational | {"domains"}

    endpoint: Address = Field(description=ENDPOINT_HELP)
    model: str = Field(min_length=1, description="What the endpoint calls the model.")
    template: Template | None = Field(
        None, description="A built-in prompt. Unset, `rephrase`, or `textbook` with `topics`."
    )
    prompt: str | None = Field(
        None, min_length=1, description="Your own, in place of `template`, with `{text}`, `{topic}` and `{audience}`."
    )
    topics: Names | None = Field(None, description="Write about these, and not from seed documents.")
    scans: Names | None = Field(None, description="Read the scanned PDFs in these files, folders or globs instead.")
    documents: Count | None = Field(
        None, le=10**12, description="How many to ask for. Unset, one for each passage of each seed, or for each topic."
    )
    topic_column: str = Field("source", description="The column that holds a document's topic.")
    fill_gaps: bool = Field(False, description="Give `documents` to the topics that have the fewest.")
    domains: dict[str, Domain] = Field(
        {}, description="For a topic, another `model`, `template`, `endpoint` or `api_key_env`."
    )
    solutions: int = Field(
        1, ge=1, le=64, description="How often `math` solves each problem. Above 1, more than half must agree."
    )
    passage_size: Size = Field(ByteSize(3000), ge=100, description="Longer seeds are cut into passages.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        given = [key for key, value in self if value != type(self).model_fields[key].default]
        unfit = {
            "scans": ("topics", "template", "documents", "fill_gaps", "domains", "sources", "languages"),
            "prompt": ("template",),
            "topics": () if self.fill_gaps else ("sources", "languages"),
        }
        for key, others in unfit.items():
            if key in given and (clash := [other for other in others if other in given]):
                raise ValueError(f"`{key}` does not go with `{clash[0]}`")
        templates = {self.template, *(domain.template for domain in self.domains.values())}
        if self.topics and "rephrase" in templates:
            raise ValueError("`rephrase` needs seed documents, so it does not go with `topics`")
        if self.solutions > 1 and "math" not in templates:
            raise ValueError("`solutions` is for `template: math`")
        if self.fill_gaps and not self.documents:
            raise ValueError("`fill_gaps` needs `documents`: how many to share out")
        if self.prompt and not self.scans and not {"text", "topic"} & set(PLACEHOLDER.findall(self.prompt)):
            raise ValueError("`prompt` has neither {text} nor {topic} in it")
        return self

    def for_trial(self, share: float) -> dict[str, Any]:
        return {"documents": math.ceil(self.documents * share)} if self.documents else {}

    def needed_columns(self) -> set[str]:
        return {self.topic_column} if self.fill_gaps or not (self.topics or self.scans) else set()

    def writer(self, topic: str | None = None) -> Writer:
        domain = self.domains.get(topic or "", Domain())
        # One endpoint's key is never sent to another.
        inherited = self.api_key_env if domain.endpoint in (None, self.endpoint) else None
        endpoint = Endpoint.of(domain.endpoint or self.endpoint, domain.api_key_env or inherited)
        model = domain.model or self.model
        parameters = {"model": model, "max_tokens": MAX_TOKENS, "temperature": 0 if self.scans else TEMPERATURE}
        usual: Any = "scan" if self.scans else "prompt" if self.prompt else "textbook" if self.topics else "rephrase"
        return Writer(endpoint, model, domain.template or self.template or usual, parameters | self.parameters)
