"""Repair garbled text, remove invisible characters, tidy white space, and name the language."""

import functools
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pyspark.sql import DataFrame

from tokenmill import DocumentJob, Stage, StageSettings
from tokenmill.documents import with_results
from tokenmill.settings import one_or_many
from udfs.wrappers import per_document

FIELDS = "text string, changes map<string,bigint>, lang string, script string, drop_reason string, error string"


class Settings(StageSettings):
    fix_mojibake: bool = Field(True, description="Repair text that was decoded in the wrong encoding.")
    mask_urls: bool = Field(False, description="Replace web addresses with `<URL>`, except in code.")
    pii: Annotated[list[Literal["email"]], BeforeValidator(one_or_many)] = Field(
        [], description="Kinds of personal data to mask in `text`. There is one: `email`."
    )


def cleaning(fix_mojibake: bool, mask_urls: bool, pii: Collection[str]) -> Callable[[str, str], dict[str, Any]]:
    from udfs.text.cleaning import Cleaner
    from udfs.text.language import identify

    cleaner = Cleaner(mojibake=fix_mojibake, urls=mask_urls, emails="email" in pii)

    def clean_one(text: str, kind: str) -> dict[str, Any]:
        text, changes = cleaner.clean(text, kind)
        lang, script = identify(text, kind)
        if not text or text.isspace():
            return {"lang": lang, "script": script, "drop_reason": "empty_text"}
        return {"lang": lang, "script": script} | ({"text": text, "changes": changes} if changes else {})

    return clean_one


def clean(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    prepare = functools.partial(cleaning, stage.settings.fix_mojibake, stage.settings.mask_urls, stage.settings.pii)
    return with_results(documents, per_document(prepare, FIELDS, "text", "kind"))


job = DocumentJob(Settings, clean)

if __name__ == "__main__":
    job.main()
