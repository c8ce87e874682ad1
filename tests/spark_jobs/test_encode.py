from tokenizers import Tokenizer, models, pre_tokenizers

import tokenmill
from tests.workspaces import rows_of, write_recipe, write_table


def test_a_text_that_the_tokenizer_cannot_spell_costs_only_itself(spark, tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"<eos>": 0, "river": 70_000}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["<eos>"])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    texts = {"a": "river river", "b": "bridge", "c": " "}
    table = write_table(tmp_path / "in", [{"id": id, "text": text} for id, text in texts.items()])
    tokenmill.run(write_recipe(tmp_path, [{"job": "encode", "input": table, "tokenizer": "tokenizer.json"}]))
    rows = rows_of(tmp_path / "out" / "tables" / "encode")
    assert {id: row["drop_reason"] or row["tokens"] for id, row in rows.items()} == {
        "a": [70_000, 70_000],
        "b": "processing_failed",
        "c": "no_tokens",
    }
    assert "UNK" in rows["b"]["error"]
