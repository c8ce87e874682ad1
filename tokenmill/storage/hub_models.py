"""Models in the layout of `transformers`: a folder, or a repository on the Hugging Face hub."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tokenmill.errors import UserError
from tokenmill.storage.assets import Asset, Fetched

# Repositories hold the same weights in several formats, and some of those are pickles.
_WANTED = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"]


class HubModel(Asset):
    """A folder, or a repository's name such as `distilbert/distilgpt2`."""

    def elsewhere(self) -> str | None:
        import huggingface_hub
        from huggingface_hub.utils.tqdm import disable_progress_bars

        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", self.reference):
            return None
        if not sys.stderr.isatty():
            disable_progress_bars()
        try:
            return str(huggingface_hub.snapshot_download(self.reference, allow_patterns=_WANTED, ignore_patterns="*/*"))
        except Exception as error:  # the client lets the errors of its HTTP library through
            raise UserError(
                f"'{self.reference}' is no folder, and cannot be fetched from the Hugging Face hub "
                f"({str(error).strip().splitlines()[0]})"
            ) from error


def require_weights(model: HubModel, files: Fetched) -> None:
    if "config.json" not in files.paths or not any(name.endswith(".safetensors") for name in files.paths):
        raise UserError(f"'{model.reference}' lacks a config.json or weights in safetensors format.")


@contextlib.contextmanager
def as_folder(files: Fetched) -> Iterator[Path]:
    """For `from_pretrained`, since shipped files are named by their checksums."""
    with tempfile.TemporaryDirectory() as folder:
        for name in files.paths:
            Path(folder, name).symlink_to(files.path(name))
        yield Path(folder)
