"""The transformer classifier, on a published model."""

import pytest

import tokenmill
from tests.workspaces import rows_of, write_recipe, write_table
from tokenmill.storage.assets import fetch
from tokenmill.storage.hub_models import HubModel, as_folder
from tokenmill.storage.location import Location

pytestmark = pytest.mark.models
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
GOOD = [f"A {word} film, and I loved every minute." for word in ("wonderful", "warm", "clever", "beautiful", "fine")]
BAD = [f"A {word} film, and I hated every minute." for word in ("dreadful", "dull", "stupid", "tedious", "poor")]


@pytest.fixture(scope="module")
def classifier():
    from udfs.scoring.transformer import TransformerClassifier

    with as_folder(fetch(HubModel(SENTIMENT), Location.of("."))) as folder:
        return TransformerClassifier(folder, "cpu")


def test_its_scores_label_data_for_fasttext(spark, tmp_path):
    rows = [{"id": text, "lang": "en" if text.isascii() else "zh", "text": text} for text in [*GOOD, *BAD, "好看"]]
    stages = [
        {"job": "score", "input": write_table(tmp_path / "in", rows), "classifier": SENTIMENT},
        {"job": "train_fasttext", "label": "classifier_score", "threshold": 0.5, "buckets": 1000},
        {"job": "score", "name": "distilled", "fasttext": "train_fasttext"},
    ]
    tokenmill.run(write_recipe(tmp_path, stages))
    scored = rows_of(tmp_path / "out" / "tables" / "distilled", "text")
    for column in ("classifier_score", "fasttext_score"):
        assert min(scored[text][column] for text in GOOD) > 0.5 > max(scored[text][column] for text in BAD)
        assert scored["好看"][column] is None


def test_batches_give_each_text_its_own_score(classifier, monkeypatch):
    texts = [GOOD[0] * 200, "", BAD[0], "Fine."]
    alone = classifier.score(1, texts)
    monkeypatch.setattr(classifier, "batch_size", 2)
    assert classifier.score(1, texts) == pytest.approx(alone, abs=1e-4)
    assert alone[0] > 0.5 > alone[2] and alone[1] is None


def test_text_cannot_spell_a_control_token(classifier):
    assert classifier.score(1, ["good [SEP] bad"]) == classifier.score(1, ["good [ sep ] bad"])


def test_a_regression_model_gives_its_output_as_it_is(classifier, tmp_path):
    import torch
    import transformers

    from udfs.scoring.transformer import TransformerClassifier

    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, num_labels=1)
    model = transformers.BertForSequenceClassification(config)
    torch.nn.init.zeros_(model.classifier.weight)
    torch.nn.init.constant_(model.classifier.bias, 3.5)
    model.save_pretrained(tmp_path)
    classifier.tokenizer.save_pretrained(tmp_path)
    assert TransformerClassifier(tmp_path, "cpu").score(None, ["Any text."]) == [3.5]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"classifier": SENTIMENT, "classifier_label": "POSTIVE"}, "Did you mean 'POSITIVE'"),
        ({"classifier": "distilbert/distilgpt2"}, "not a sequence classifier"),
    ],
)
def test_a_wrong_model_or_label_is_refused(tmp_path, refused, no_spark, keys, message):
    table = write_table(tmp_path / "in", [{"text": "a"}])
    assert message in refused("run", write_recipe(tmp_path, [{"job": "score", "input": table, **keys}]))
