"""How arXiv names its files: https://info.arxiv.org/help/arxiv_identifier.html."""

import posixpath
import re

_MONTH = r"\d\d(?:0[1-9]|1[0-2])"
_PAPER = re.compile(
    rf"(?:arXiv[-_:])?(?:(?P<new>{_MONTH}\.\d{{4,5}})|(?P<archive>[a-z]+(?:-[a-z]+)?)(?P<old>{_MONTH}\d{{3}}))"
    r"(?P<version>v\d+)?(?: ?\(\d+\))?(?:\.tar)?(?:\.(?:gz|tgz|pdf))?"
)
BULK_ARCHIVE = re.compile(r"arXiv_(?:src|pdf)_\d{4}_\d{3}\.tar")


def arxiv_id(path: str) -> str | None:
    if (match := _PAPER.fullmatch(posixpath.basename(path))) is None:
        return None
    return (match["new"] or f"{match['archive']}/{match['old']}") + (match["version"] or "")


def is_bulk_member(path: str) -> bool:
    """As in 2301/2301.00001.gz. A paper's own archive may hold a PDF with such a name, but not in such a folder."""
    is_in_month = re.fullmatch(_MONTH, posixpath.basename(posixpath.dirname(path)))
    return bool(arxiv_id(path)) and (path.endswith(".gz") or bool(is_in_month and path.endswith(".pdf")))
