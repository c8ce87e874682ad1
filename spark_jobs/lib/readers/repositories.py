"""Which of a source's files belong to which repository."""

from collections import defaultdict

from tokenmill.sources.walk import SourceFile
from tokenmill.storage.location import Location
from udfs.code.layout import find_repositories
from udfs.records.records import ReadOptions


def _below(location: Location, root: Location) -> str:
    return location.uri.removeprefix(root.uri).lstrip("/")


def mark_repositories(files: list[SourceFile], options: ReadOptions) -> None:
    """A repository is named by its folder within the source. One that is the whole source takes the source's name."""
    by_root: dict[Location, dict[str, SourceFile]] = defaultdict(dict)
    for file in files:
        if file.root and not file.table:
            by_root[file.root][_below(file.location, file.root)] = file
    names: set[str] = set()
    for root, members in by_root.items():
        checkouts = {_below(checkout, root) for checkout in {file.checkout for file in members.values()} if checkout}
        found = find_repositories({path: file.size for path, file in members.items()}, options, checkouts)
        for top in sorted(found, reverse=True):
            name, parent = top or (files[0].source if len(by_root) == 1 else root.name), root if top else root.parent
            while name in names:
                name, parent = f"{parent.name if len(by_root) > 1 else '.'}/{name}", parent.parent
            names.add(name)
            for path in found[top]:
                members[path].group, members[path].path = name, path[len(top) :].removeprefix("/")
