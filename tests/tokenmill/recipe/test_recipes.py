"""All that is checked before Spark starts."""

import re

import pytest

from tests.workspaces import write_jsonl, write_table
from tokenmill.cli import main
from tokenmill.recipe.default import default_recipe
from tokenmill.recipe.file import parse_assignments, read_recipe
from tokenmill.runtime.recipes import build_recipe

pytestmark = pytest.mark.usefixtures("no_spark")
HEAD = "workspace: out\nsources: [{name: web, path: raw/web}]\n"


@pytest.fixture(autouse=True)
def raw(tmp_path, monkeypatch):
    write_jsonl(tmp_path / "raw" / "web" / "a.jsonl", ["text"])
    monkeypatch.chdir(tmp_path)
    return tmp_path / "raw"


def load(tmp_path, text, *assignments, encoding="utf-8"):
    (tmp_path / "recipe.yaml").write_text(text, encoding)
    return build_recipe(*read_recipe("recipe.yaml"), overrides=parse_assignments(assignments))


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ("{job: claen}", "no job 'claen'. Did you mean 'clean'?"),
        ("{job: my.module}", "Job 'my.module' is not a module"),
        ("{jbo: clean}", "Stage 2 has no `job`; its keys are: jbo"),
        ("{job: clean, mask_url: true}", "Stage 'clean': unknown key 'mask_url'. Did you mean 'mask_urls'?"),
        ("{job: clean, sources: [wbe]}", "no source 'wbe'. Did you mean 'web'?"),
        ("{job: clean, languages: English}", "'English' is not a language code"),
        ("{job: clean, pii: [emial]}", "pii: there is no kind 'emial'. Did you mean 'email'?"),
        ("{job: clean}, {job: clean}", "Two stages are named 'clean'"),
        ("{job: clean, name: ../x}", "cannot name a stage"),
        ("{job: clean, input: ingets}", "Did you mean 'ingest'?"),
        ("{job: clean, input: ./nowhere}", "nowhere is not a Delta table"),
        ("{job: clean, action: drop, action: flag}", "line 3: the key 'action' stands twice"),
        ("{job: filter_rules, rules: finweb}", "Did you mean 'fineweb'?"),
        ("{job: filter_rules, url_blocklist: block.txt}", "block.txt does not exist"),
        ("{job: dedup_minhash, threshold: 70}", "threshold: Input should be less than or equal to 1, not 70"),
        ("{job: dedup_minhash, bands: auto, rows_per_band: 4}", "leave that out"),
        ("{job: dedup_exact, prefer: highest quality}", "needs the column `quality`"),
        ("{job: encode}", "No train_tokenizer stage comes before it"),
        ("{job: encode, tokenizer: tok.json}", "tok.json does not exist"),
        ("{job: encode, tokenizer: raw/web/a.jsonl}", "a.jsonl is not a tokenizer.json"),
        ("{job: train_tokenizer, special_tokens: [END]}, {job: encode}", "Set `eos_token`"),
        ("{job: mix}", "needs the column `token_count`"),
        ("{job: mix, tokens: lots}", "'lots' is not a count"),
        ("{job: train_tokenizer}, {job: encode}, {job: mix, weights: {wbe/en: 1}}", "Did you mean 'web'?"),
        ("{job: export, shards: 2, tokens_per_shard: 1M}", "not both"),
    ],
)
def test_a_wrong_recipe_gets_one_plain_message_and_writes_nothing(tmp_path, refused, stages, message):
    (tmp_path / "recipe.yaml").write_text(f"{HEAD}stages: [{{job: ingest}}, {stages}]")
    assert message in refused("run", "recipe.yaml")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nothing.yaml", "nothing.yaml is not a file"),
        ("run --input raw", "both --input and --output"),
        ("run --input wrong --output out", "wrong does not exist"),
        ("run --input raw --output out --set clen.x=1", "Did you mean 'clean'?"),
        ("run --input raw --output out --set sed=1", "Did you mean 'seed'?"),
        ("run --input raw --output out --set version=2", "version"),
        ("run --input raw --output out --mix-config raw/web/a.jsonl", "a.jsonl: text"),
        ("why raw x", "not a workspace"),
    ],
)
def test_a_wrong_command_gets_one_plain_message(refused, arguments, message):
    assert message in refused(*arguments.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_as_people_type_them(tmp_path, encoding):
    text = "workspace: out\r\nsources: [{name: 2024-01-31, path: 中文}, {name: 010, path: x}]\r\nstages:\r\n"
    text += "- {job: ingest, shard_size: 1.5 GB}\r\n- {job: mix, tokens: 1.5b, languages: no}\r\n"
    recipe = load(tmp_path, text + "- {job: export, tokens_per_shard: '1,000,000'}", encoding=encoding)
    ingest, mix, export = (stage.settings for stage in recipe.stages)
    assert list(recipe.sources) == ["2024-01-31", "010"]
    assert (ingest.shard_size, mix.tokens, mix.languages) == (1_500_000_000, 1_500_000_000, ["no"])
    assert export.tokens_per_shard == 10**6


def test_set_reaches_stages_nested_keys_and_spark(tmp_path):
    stages = "stages: [{job: ingest}, {job: filter_rules, name: rules.v2}]"
    assignments = ("seed=7", "rules.v2.overrides.zh.gopher_min_words=30", "spark.driver.memory=8g", "spark.x=true")
    recipe = load(tmp_path, HEAD + stages, *assignments)
    assert (recipe.stages[0].seed, recipe.stages[1].settings.overrides) == (7, {"zh": {"gopher_min_words": 30}})
    assert recipe.engine.conf == {"spark.driver.memory": "8g", "spark.x": "true"}


def test_a_stage_reads_the_last_table_before_it_or_the_one_it_names(tmp_path):
    stages = "[{job: ingest}, {job: clean}, {job: train_tokenizer}, {job: encode}, {job: mix}, "
    recipe = load(tmp_path, HEAD + f"stages: {stages} {{job: dedup_exact, input: clean}}, {{job: export, input: mix}}]")
    assert [stage.input_table.name for stage in recipe.stages[1:]] == [
        "ingest",
        "clean",
        "clean",
        "encode",
        "clean",
        "mix",
    ]


def test_the_fingerprint_covers_a_files_content_not_its_name_and_no_spelt_out_default(tmp_path):
    def fingerprint(*assignments):
        stages = "stages: [{job: ingest}, {job: filter_rules, url_blocklist: a.txt}]"
        return load(tmp_path, HEAD + stages, *assignments).stages[1].settings_digest()

    for name, content in {"a": "x.example", "b": "x.example", "c": "y.example"}.items():
        (tmp_path / f"{name}.txt").write_text(content)
    assert fingerprint() == fingerprint("filter_rules.url_blocklist=b.txt", "filter_rules.action=drop")
    assert fingerprint() != fingerprint("filter_rules.url_blocklist=c.txt")


def test_nobody_elses_table_is_replaced(tmp_path, refused):
    write_table(tmp_path / "out" / "tables" / "ingest", [{"text": "theirs"}])
    assert "Tokenmill did not write" in refused("run", "--input", "raw", "--output", "out")


@pytest.mark.parametrize(
    ("steps", "tokenizer", "middle"),
    [
        ([], None, "clean filter_junk filter_rules dedup_minhash train_tokenizer encode mix"),
        (["clean", "dedup"], None, "clean dedup_minhash train_tokenizer encode"),
        (["mix"], "tok.json", "encode mix"),
    ],
)
def test_flags_choose_the_default_recipes_stages(steps, tokenizer, middle):
    stages = default_recipe("raw", "out", steps, None, tokenizer, 3)["stages"]
    assert [stage["job"] for stage in stages] == ["ingest", *middle.split(), "export"]
    assert stages[-1]["shards"] == 3


def test_a_delta_table_is_one_source(tmp_path):
    table = write_table(tmp_path / "theirs", [{"text": "text"}])
    assert default_recipe(table, "out", [], None, None, None)["sources"] == [{"name": "theirs", "path": table}]


def test_each_folder_is_a_source_and_the_output_is_none(raw, capsys):
    for name in ("新闻 [1]/b.jsonl", "loose.jsonl", ".hidden/c.jsonl", "out/workspace.jsonl"):
        write_jsonl(raw / name, ["text"])
    assert [source["name"] for source in default_recipe("raw", "raw/out", [], None, None, None)["sources"]] == [
        "web",
        "新闻 [1]",
        "raw",
    ]
    main(["plan", "--input", "raw", "--output", "raw/out"])
    assert capsys.readouterr().out.count("run: it has not run yet") == 9


@pytest.mark.parametrize("kind", ["folder", "file"])
def test_nothing_in_the_working_folder_hides_a_built_in_name(tmp_path, capsys, kind):
    default = ["--input", "raw/", "--output", "out/", "--set", "mix.weights=balanced"]
    commands = [["plan", *default], ["submit", *default, "--profile", "local", "--dry-run"]]

    def answers():
        for command in commands:
            main(command)
        return re.sub(r"[\d,.]+ MB is free", "", capsys.readouterr().out)

    alone = answers()
    for name in ("tokenmill", "balanced", "local", "ingest", "filter_rules", "train_tokenizer"):
        for file in [tmp_path / name] if kind == "file" else [tmp_path / name / "a.py", tmp_path / name / "b.py"]:
            write_jsonl(file, ["Not what is meant."])
    assert answers() == alone
