"""Which files, and what share of their records, make a sample of a source."""

import dataclasses
import itertools
from collections import defaultdict

from tokenmill.sources.walk import SourceFile
from tokenmill.storage.digests import digest

_LEAST_FILES = 4


def sampled_files(files: list[SourceFile], share: float, seed: int) -> list[SourceFile]:
    """Whole files, or repositories, in a seeded order until they hold the share, and several so as to be varied.

    What they hold beyond the share is thinned out record by record, which `share` on each file says.
    """
    chosen = []
    for _, members in itertools.groupby(files, lambda file: file.source):
        units: dict[str, list[SourceFile]] = defaultdict(list)
        for file in members:
            units[file.name if file.group is None else file.group].append(file)
        sizes = {name: sum(file.size for file in unit) for name, unit in units.items()}
        wanted, size, taken = share * sum(sizes.values()), 0, []
        for number, name in enumerate(sorted(units, key=lambda name: digest(seed, name))):
            if number >= _LEAST_FILES and size >= wanted:
                break
            size += sizes[name]
            taken += units[name]
        for file in sorted(taken, key=lambda file: file.name):
            chosen.append(dataclasses.replace(file, share=wanted / size if size else None))
    return chosen
