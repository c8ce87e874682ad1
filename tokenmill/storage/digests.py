"""The hashes behind fingerprints, stamps and checksums."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """32 hex digits for any JSON values: the longest string that Delta's statistics keep whole."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
