"""How `detect_kind` sorts real prose, mathematics and code.

python -m benchmarks.extraction_kinds [FOLDER_OF_CODE]...
"""

import sys
import sysconfig
from collections import Counter
from pathlib import Path

from benchmarks.data import data_folder, texts_in
from udfs.text.kinds import detect_kind

_KINDS = ("prose", "code", "math")


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def main() -> None:
    data = data_folder()
    groups = {name: _files(data / name) for name in ("wikipedia", "news", "books", "web")}
    groups |= {path.name.partition(".")[0]: [path] for path in sorted(_files(data / "math_science"))}
    groups["Python's standard library, top level"] = list(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    groups |= {folder: _files(Path(folder)) for folder in sys.argv[1:]}
    print(f"| Texts | {' | '.join(_KINDS)} |\n|---|--:|--:|--:|")
    for name, paths in groups.items():
        counts = Counter[str](map(detect_kind, texts_in(paths)))
        print(f"| {name} | {' | '.join(f'{counts[kind]:,}' for kind in _KINDS)} |")


if __name__ == "__main__":
    main()
