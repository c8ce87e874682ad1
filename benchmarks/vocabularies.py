"""BPE and Unigram trained on the benchmark data, audited beside GPT-2: python -m benchmarks.vocabularies FOLDER"""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.mixed_corpus import run_on_documents
from tokenmill.cli.console import print_table

_MODELS = ("bpe", "unigram")


def _summary(audit: dict[str, Any], gpt2: dict[str, Any]) -> dict[str, object]:
    def tokens(one: dict[str, Any], language: str) -> int:
        return sum(figures["tokens"] for group, figures in one["groups"].items() if group.endswith(f"/{language}"))

    fallbacks = [figures["han_fallback_percent"] for group, figures in audit["groups"].items() if group.endswith("/zh")]
    return {
        "tokenizer": audit["name"],
        **{f"{code}: of GPT-2's": round(tokens(audit, code) / tokens(gpt2, code), 3) for code in ("zh", "en", "zxx")},
        "Han fallback %, by source": f"{min(fallbacks)} to {max(fallbacks)}",
        "round-trip failures": sum(figures["round_trip_failures"] for figures in audit["groups"].values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the documents and the workspace")
    parser.add_argument("--vocab-size", default="32000")
    parser.add_argument("--sample-size", default="25MB")
    args = parser.parse_args()
    training = {"job": "train_tokenizer", "vocab_size": args.vocab_size, "sample_size": args.sample_size}
    stages: list[dict[str, Any]] = [
        *(training | {"name": model, "model": model} for model in _MODELS),
        {"job": "audit_tokenizer", "tokenizers": [*_MODELS, "openai-community/gpt2"]},
    ]
    run_on_documents(args.folder, [stage | {"input": "./documents"} for stage in stages])
    audits = json.loads((args.folder / "out/models/audit_tokenizer/audit.json").read_bytes())["tokenizers"]
    print_table("Tokens on held-out text", [_summary(audit, audits[-1]) for audit in audits])


if __name__ == "__main__":
    main()
