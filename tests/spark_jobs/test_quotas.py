"""The arithmetic of a mixture, and what `mix` refuses. None of it needs Spark."""

import collections
import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_jobs.lib.mixing.mixture import describe
from spark_jobs.lib.mixing.phases import MixSettings, read_phases
from spark_jobs.lib.mixing.pools import Pool, Pooling
from spark_jobs.lib.mixing.quotas import Quotas, apportion
from spark_jobs.lib.mixing.weights import read_weights, source_weights, topic_of
from tokenmill import UserError
from tokenmill.cli import main
from tokenmill.recipe.settings import validated
from tokenmill.runtime.recipes import build_recipe
from tokenmill.storage.location import Location


def quotas_for(sizes, **keys):
    """A size is a pool's tokens, by its path or by its path and its documents' least length."""
    settings = validated(MixSettings, keys, "mix")
    pools = []
    for key, size in sizes.items():
        path, shortest = (key, 0) if isinstance(key, str) else key
        pools.append(Pool(path, shortest, size, 1, collections.Counter({topic_of(path.split("/")[0], None): size})))
    return Quotas(Pooling(settings, read_phases(settings, None)), pools)


def drawn(sizes, **keys):
    quotas = quotas_for(sizes, **keys)
    phases = [{} for _ in quotas.phases]
    for (number, pool), draw in quotas.allot().draws.items():
        phases[number][(pool.path, pool.shortest) if pool.shortest else pool.path] = draw.tokens
    return phases


@given(st.integers(0, 10**13), st.dictionaries(st.text(max_size=2), st.integers(1, 999).map(Fraction), min_size=1))
def test_quotas_add_up_and_miss_no_share_by_a_token(total, weights):
    quotas = apportion(total, weights)
    assert sum(quotas.values()) == total
    assert all(abs(quotas[group] - total * weight / sum(weights.values())) < 1 for group, weight in weights.items())


def test_defaults_are_everything_once_or_the_most_that_the_weights_allow():
    assert drawn({"a": 1234, "b": 7}) == [{"a": 1234, "b": 7}]
    assert drawn({"a": 1000, "b": 100}, weights={"a": 3, "b": 1}, max_epochs=2) == [{"a": 600, "b": 200}]


def test_temperature_evens_the_shares_out():
    sizes = {"web/en": 90_000, "web/zh": 10_000}
    assert drawn(sizes, by=["source", "lang"], temperature=2, tokens=4000) == [{"web/en": 3000, "web/zh": 1000}]
    assert drawn(sizes, by=["source", "lang"], temperature=1, tokens=4000) == [{"web/en": 3600, "web/zh": 400}]


def test_a_source_too_small_for_its_share_says_what_is_possible():
    with pytest.raises(UserError, match=r"'b' has 100 tokens, and its share is 500.* at most 200, .* at least 5,"):
        drawn({"a": 1000, "b": 100}, weights={"a": 0.5, "b": 0.5}, tokens=1000)
    with pytest.raises(UserError, match=r"'c' has a weight, but no kept document.*Did you mean 'cc'"):
        drawn({"a": 1000, "cc": 5}, weights={"a": 0.5, "c": 0.5})
    with pytest.raises(UserError, match=r"'a' has 1,000 tokens, .* phase 'main' is 900, beside 500 .* at most 1,166"):
        drawn(
            {"a": 1000, "b": 9000}, weights={"a": 3, "b": 1}, tokens=1700, anneal={"tokens": 500, "weights": {"a": 1}}
        )


def test_redistribution_keeps_the_others_in_proportion():
    sizes, weights = {"a": 5000, "b": 5000, "c": 100}, {"a": 2, "b": 1, "c": 3, "absent": 1}
    quotas = quotas_for(sizes, weights=weights, tokens=1000, redistribute=True)
    assert {pool.path: pytest.approx(used, abs=1) for pool, used in quotas.allot().used.items()} == {
        "a": 600,
        "b": 300,
        "c": 100,
    }
    assert "'absent' has a weight" in quotas.warnings[0] and "others make up: 'c'" in quotas.warnings[1]
    with pytest.raises(UserError, match="at most 10,100"):
        drawn(sizes, weights=weights, tokens=20_000, redistribute=True)


def test_a_phase_leaves_a_choosier_one_its_documents():
    long = {"name": "long", "tokens": 900, "min_document_tokens": 5000}
    main, last = drawn({"a": 1000, ("a", 5000): 1000}, tokens=2000, phases=[{}, long])
    assert (main, last) == ({"a": 1000, ("a", 5000): 100}, {("a", 5000): 900})


def test_a_group_repeats_nothing_while_any_of_its_pools_has_something_unseen():
    anneal = {"fraction": 0.5, "weights": {"web/zh": 1}}
    main, _ = drawn({"web": 1000, "web/zh": 1000}, tokens=1800, max_epochs=3, weights={"web": 1}, anneal=anneal)
    assert main == {"web": 818, "web/zh": 82}


@given(
    st.lists(st.integers(200, 10**12), min_size=3, max_size=3),
    st.lists(st.integers(1, 9), min_size=5, max_size=5),
    st.sampled_from([0.5, 1, 2.5]),
    st.booleans(),
)
def test_what_an_error_offers_is_possible(sizes, weights, epochs, ramp):
    sizes = dict(zip(["a", "a/x", "b"], sizes, strict=True))
    anneal = {"weights": dict(zip("ab", weights[3:], strict=True)), "ramp": ramp}
    keys = {"weights": dict(zip(sizes, weights, strict=False)), "max_epochs": epochs, "anneal": anneal}
    with pytest.raises(UserError, match="at most") as error:
        drawn(sizes, tokens=10**14, **keys)
    total = int(str(error.value).split("at most ")[1].split()[0].replace(",", ""))
    phases = drawn(sizes, tokens=total, **keys)
    assert sum(sum(phase.values()) for phase in phases) == total
    assert abs(sum(phases[1].values()) - total / 10) < 1
    assert all(sum(phase.get(path, 0) for phase in phases) <= size * epochs for path, size in sizes.items())


def test_the_preset_finds_its_five_among_the_sources_and_the_plan_remarks_on_code_and_maths():
    sizes = dict.fromkeys(["zh-wiki", "books", "github", "news", "crawl", "math_science"], 10_000)
    assert drawn(sizes, weights="balanced", tokens=1000) == [
        {"zh-wiki": 350, "books": 150, "github": 150, "news": 125, "crawl": 125, "math_science": 100}
    ]

    def remarks(**keys):
        quotas = quotas_for(sizes, tokens=1000, **keys)
        return [row["remark"].split(" of ")[0] for row in describe(quotas.pooling, quotas.allot())["Remarks"]]

    assert remarks(weights="balanced") == []
    assert remarks(weights={"github": 3, "news": 7}) == ["Code is 30%", "Maths and science is 0%"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weights": {"a": -1}}, "weights.a: Input should be greater"),
        ({"weights": {"a": 0}}, "at least one weight"),
        ({"weights": {"a": 1}, "temperature": 2}, "not both"),
        ({"phases": [{}, {}]}, "only one phase may take the rest"),
        ({"phases": [{"fraction": 0.5}, {"fraction": 0.4}]}, "add up to 0.9"),
        ({"phases": [{"tokens": "1M"}, {"tokens": "2M"}], "tokens": "4M"}, "add up to 3,000,000"),
        ({"anneal": {"tokens": "1M"}, "tokens": "1M"}, "leave no tokens"),
        ({"phases": [{"name": "anneal"}], "anneal": {}}, "a name of its own"),
        ({"phases": [{"ramp": True}]}, "no weights to `ramp` from"),
        ({"anneal": {"min_document_tokens": "32K"}}, "`max_document_tokens` of its own"),
        ({"anneal": {"fractoin": 0.1}}, "Did you mean 'fraction'"),
        ({"redistribute": True}, "needs `tokens`"),
        ({"weights": "balanced", "by": "lang"}, "must begin with `source`"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(keys, message):
    with pytest.raises(UserError, match=message):
        validated(MixSettings, keys, "mix")


def mix_stage(folder, weights):
    sources = [{"name": "web", "path": "."}, {"name": "repos", "path": ".", "kind": "code"}]
    stages = [{"job": "ingest"}, {"job": "mix", "weights": weights}]
    return build_recipe({"sources": sources, "stages": stages}, Location.of(folder), str(folder / "out")).stages[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mix.json", '{\r\n\t"web": 0.7,\r\n\t"repos": 3e-1\r\n}'),
        ("mix.YML", "web: 0.7\r\nrepos: 0.3\r\n"),
        ("weights.json", '{"version": 1, "weights": {"web": 0.7, "repos": 0.3}}'),
    ],
)
def test_weights_come_from_a_file(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert source_weights(mix_stage(tmp_path, name)) == {"web": 0.7, "repos": 0.3}


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"web": 1, "web": 2}', "stands twice"), ("[1]", "mix.json"), ('{"version": 2, "weights": {}}', "Upgrade")],
)
def test_a_wrong_weights_file_is_named(tmp_path, text, message):
    (tmp_path / "mix.json").write_text(text)
    stage = mix_stage(tmp_path, "mix.json")
    with pytest.raises(UserError, match=message):
        read_weights(stage, stage.settings.weights)


def test_the_preset_weighs_sources_before_they_are_read(tmp_path):
    assert source_weights(mix_stage(tmp_path, "balanced")) == {"web": 0.25, "repos": 0.15}


def test_plan_shows_what_is_asked_for_before_anything_has_run(tmp_path, capsys, no_spark):
    (tmp_path / "a.txt").write_text("text")
    mix = {"job": "mix", "tokens": "1M", "weights": {"web": 3, "code": 1}, "anneal": {"weights": "balanced"}}
    sources = [{"name": name, "path": "a.txt"} for name in ("web", "code")]
    stages = [{"job": "ingest"}, {"job": "train_tokenizer"}, {"job": "encode"}, mix]
    (tmp_path / "recipe.yaml").write_text(json.dumps({"sources": sources, "stages": stages}))
    main(["plan", str(tmp_path / "recipe.yaml")])
    shown = " ".join(capsys.readouterr().out.split())
    assert "main web 675,000 75.0" in shown and "anneal books 15,000 15.0" in shown and "Code is 24%" in shown
