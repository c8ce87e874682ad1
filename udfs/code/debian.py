"""Debian's machine-readable `copyright` files: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/"""

import fnmatch
import re
from collections.abc import Iterator

from udfs.code.licenses import UNKNOWN, expression_of, license_in


def _paragraphs(text: str) -> Iterator[dict[str, str]]:
    for paragraph in re.split(r"\n[ \t]*\n", text):
        fields = (field.partition(":") for field in re.split(r"\n(?![ \t])", paragraph))
        yield {name.lower(): value.strip(" \t") for name, _, value in fields}


class Copyright:
    """Its patterns name the source package's files, which an installed package holds under other folders."""

    def __init__(self, text: str, is_installed: bool) -> None:
        paragraphs = [paragraph for paragraph in _paragraphs(text) if "license" in paragraph]
        licenses = [paragraph["license"].partition("\n") for paragraph in paragraphs]
        texts = {name.strip().lower(): body for name, _, body in licenses if body.strip()}

        def define(name: str) -> str:
            own_name = re.sub(r"[^a-zA-Z0-9.]+", "-", name)
            return license_in(name) or license_in(texts.get(name.lower(), "")) or f"LicenseRef-{own_name}"

        self.is_installed = is_installed
        self.rules = [
            (re.split(r"[*?]", pattern)[0], pattern.replace("[", "[[]"), expression)
            for paragraph, (name, _, body) in zip(paragraphs, licenses, strict=True)
            for expression in [expression_of(name.strip(), define) or license_in(body) or UNKNOWN]
            for pattern in (written.removeprefix("./") for written in paragraph.get("files", "").split())
        ]
        # Older files are free text.
        general = [expression for _, pattern, expression in self.rules if pattern == "*"]
        self.default = general[-1] if general else None if self.rules else license_in(text) or UNKNOWN

    def exception_for(self, path: str) -> str | None:
        """The last paragraph that matches holds."""
        for start, pattern, expression in reversed(self.rules):
            if start in path and (
                fnmatch.fnmatchcase(path, pattern)
                or (self.is_installed and "/" in pattern and fnmatch.fnmatchcase(path, f"*/{pattern}"))
            ):
                return None if pattern == "*" else expression
        return None
