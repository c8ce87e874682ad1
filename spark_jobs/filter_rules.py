"""Judge each document by the rules of its language, and store what the rules measured."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import Field
from pyspark.sql import DataFrame

from spark_jobs.lib.rules.broken import BROKEN_RULES, VERDICT_FIELDS, rules_broken, verdict
from spark_jobs.lib.rules.profiles import OTHER, RuleSet, profile_keys
from tokenmill import DocumentJob, Stage, StageSettings
from tokenmill.recipe.settings import Languages
from tokenmill.spark.wrappers import per_document
from tokenmill.storage.assets import Asset, Fetched
from tokenmill.tables.documents import with_results
from tokenmill.tables.receipts import ANY_LANGUAGE, Cutoffs
from udfs.records.lists import url_list_in
from udfs.rules.names import RULES, SIGNALS, signals_of
from udfs.text.urls import UrlList

FIELDS = f"text string, changes map<string,bigint>, lang string, script string, {VERDICT_FIELDS}"
Urls = tuple[str, ...] | Fetched


class Settings(StageSettings):
    rules: RuleSet = Field(
        RuleSet("basic"), description="`tokenmill`, `basic`, `c4`, `gopher`, `fineweb`, or a file of your own."
    )
    overrides: dict[str, dict[str, Any]] = Field(
        {}, description="Changes to the rules, by language, `other` or `all`. A null switches a rule off."
    )
    keep_languages: Languages | None = Field(None, description="Drop prose and maths in any other language.")
    url_blocklist: list[str] | Asset = Field([], description="Domains or address prefixes: a list, or a file of lines.")
    url_allowlist: list[str] | Asset = Field([], description="The same. Where both lists match, the longer entry wins.")
    unlisted_urls: Literal["keep", "drop"] | None = Field(
        None, description="For an address on neither list. Unset, it is dropped if there is only an allow list."
    )


def profiles(stage: Stage[Settings]) -> dict[str, dict[str, Any]]:
    rules = stage.settings.rules
    return profile_keys(stage.fetch(rules).path().read_bytes(), rules.reference, stage.settings.overrides)


def url_judging(blocked: Urls, allowed: Urls, drop_unlisted: bool) -> Callable[[str], str | None]:
    block, allow = (
        url_list_in(urls.path()) if isinstance(urls, Fetched) else UrlList(urls) for urls in (blocked, allowed)
    )

    def judge_url(url: str) -> str | None:
        against, in_favour = block.match(url), allow.match(url)
        if against and against >= in_favour:
            return "url_blocklist"
        return "url_allowlist" if drop_unlisted and not in_favour else None

    return judge_url


def judging(
    keys: dict[str, dict[str, Any]], languages: list[str] | None, urls: tuple[Urls, Urls, bool] | None
) -> Callable[..., dict[str, Any]]:
    from udfs.rules.profiles import Profile
    from udfs.text.language import identify

    by_language = {language: Profile.of(values) for language, values in keys.items()}
    judge_url = url_judging(*urls) if urls else None

    def judge_one(text: str, kind: str, lang: str | None, url: str | None) -> dict[str, Any]:
        result: dict[str, Any] = {}
        if lang is None:
            lang, result["script"] = identify(text, kind)
        reason = judge_url(url) if judge_url and url else None
        if languages and kind != "code" and lang not in languages:
            reason = reason or "keep_languages"
        broken: Sequence[str] = [reason] if reason else []
        if kind == "prose" and not reason:
            _, trimmed, removed, signals, broken = by_language.get(lang, by_language[OTHER]).judge(text)
            result |= signals | ({"text": trimmed, "changes": removed} if trimmed != text else {})
        return result | {"lang": lang} | verdict(broken)

    return judge_one


def filter_rules(documents: DataFrame, stage: Stage[Settings]) -> DataFrame:
    settings, keys = stage.settings, profiles(stage)
    blocked, allowed = (
        stage.ship(urls) if isinstance(urls, Asset) else tuple(urls)
        for urls in (settings.url_blocklist, settings.url_allowlist)
    )
    drop_unlisted = settings.unlisted_urls == "drop" if settings.unlisted_urls else bool(allowed and not blocked)
    urls = (blocked, allowed, drop_unlisted) if blocked or allowed else None
    signals = signals_of(key for values in keys.values() for key, bound in values.items() if bound is not None)
    fields = ", ".join([FIELDS, *(f"{signal} double" for signal in signals)])
    prepare = functools.partial(judging, keys, settings.keep_languages, urls)
    return with_results(documents, per_document(prepare, fields, "text", "kind", "lang", "url"))


def cutoffs(table: DataFrame, stage: Stage[Settings]) -> Cutoffs:
    by_language = {ANY_LANGUAGE if name == OTHER else name: keys for name, keys in profiles(stage).items()}
    found = Cutoffs()
    for language, keys in by_language.items():
        for rule, bound in keys.items():
            if rule in RULES and bound is not None:
                found.setdefault(RULES[rule], {name: [] for name in by_language})[language].append(bound)
    return found


job = DocumentJob(
    Settings, filter_rules, adds=(*SIGNALS, BROKEN_RULES), check=profiles, details=rules_broken, cutoffs=cutoffs
)

if __name__ == "__main__":
    job.main()
