"""The step that gives a language to a document that has none."""

from collections.abc import Callable
from typing import Any


def naming_languages() -> Callable[..., dict[str, Any]]:
    from udfs.text.language import identify

    def name(text: str | None, kind: str, lang: str | None, script: str | None) -> dict[str, Any]:
        if lang is not None or text is None:
            return {}
        lang, found = identify(text, kind)
        return {"lang": lang, "script": script or found}

    return name
