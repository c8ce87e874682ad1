"""The encoder alone beside `tokenizers`, in MB per CPU-second: python -m benchmarks.encoding

Both get one document at a time on one thread. The library is called in its fastest way, without offsets.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from benchmarks.data import web_texts
from tokenmill.cli.console import print_table
from udfs.tokenizing.encoder import Encoder
from udfs.tokenizing.training import train_bpe

_PUBLISHED = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")


def _timed(encode: Callable[[str], Any], texts: list[str]) -> tuple[list[Any], float]:
    started = time.process_time()
    ids = list(map(encode, texts))
    return ids, sum(len(text.encode()) for text in texts) / 1e6 / (time.process_time() - started)


def compare(path: Path, texts: list[str]) -> dict[str, object]:
    started = time.process_time()
    encoder = Encoder(path)
    encoder.encode("It prepares itself at the first text.")
    start_up, library = time.process_time() - started, encoder.tokenizer
    ours, rate = _timed(encoder.encode, texts)
    theirs, peer_rate = _timed(lambda text: library.encode_batch_fast([text], add_special_tokens=False)[0].ids, texts)
    return {
        "Tokenmill": round(rate, 1),
        "tokenizers": round(peer_rate, 2),
        "times": round(rate / peer_rate, 1),
        "documents": len(texts),
        "with other ids": sum(one.tolist() != other for one, other in zip(ours, theirs, strict=True)),
        "start-up s": round(start_up, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every nth document")
    args = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = {language: web_texts(language)[:: args.every] for language in ("en", "zh")}
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(hf_hub_download(name, "tokenizer.json")) for name in _PUBLISHED}
        paths["trained here"] = Path(folder, "tokenizer.json")
        train_bpe(texts["en"][::4] + texts["zh"][::2], 32_000, ["</s>"]).save(str(paths["trained here"]))
        rows = [
            {"tokenizer": name, "text": language, **compare(path, texts[language])}
            for name, path in paths.items()
            for language in texts
        ]
    print_table("MB per CPU-second", rows)


if __name__ == "__main__":
    main()
