"""Searched mixtures of the benchmark data against the uniform and the natural: python -m benchmarks.mixtures FOLDER"""

import argparse
from pathlib import Path
from typing import Any

from benchmarks.mixed_corpus import run_on_documents

_TARGETS = {"all": None, "reference": {"wikipedia": 2, "math_science": 1}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the documents and the workspace")
    parser.add_argument("--proxy", default="ngram")
    parser.add_argument("--proxy-tokens", default="1M")
    parser.add_argument("--trials", type=int, default=128)
    parser.add_argument("--targets", nargs="+", choices=_TARGETS, default=list(_TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    search = {"job": "search_mixture", "proxy": args.proxy, "proxy_tokens": args.proxy_tokens, "trials": args.trials}
    stages: list[dict[str, Any]] = [
        {"job": "train_tokenizer", "name": "bpe", "sample_size": "25MB", "input": "./documents"},
        {"job": "encode", "input": "./documents"},
        *(search | {"name": name, "target": _TARGETS[name]} for name in args.targets),
    ]
    run_on_documents(args.folder, stages, args.seed)


if __name__ == "__main__":
    main()
