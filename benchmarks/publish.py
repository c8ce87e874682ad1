"""Putting a benchmark's tables into docs/performance.md, between the marks that name them, and into its JSON twin."""

import json
import re
from pathlib import Path
from typing import Any

from tokenmill.cli.console import print_table

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
Rows = list[dict[str, Any]]


def rounded(number: float) -> float:
    return round(number) if abs(number) >= 100 else float(f"{number:.3g}")


def _markdown(rows: Rows) -> str:
    def cell(value: object) -> str:
        return (
            ""
            if value is None
            else f"{value:,g}"
            if isinstance(value, float)
            else f"{value:,}"
            if isinstance(value, int)
            else str(value)
        )

    sides = ["--:" if any(isinstance(row[name], int | float) for row in rows) else "---" for name in rows[0]]
    lines = [list(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([head, f"|{'|'.join(sides)}|", *body])


def publish(name: str, rows: Rows) -> None:
    print_table(name, rows)
    twin = PAGE.with_suffix(".json")
    figures = json.loads(twin.read_text()) if twin.exists() else {}
    twin.write_text(json.dumps(figures | {name: rows}, indent=1, ensure_ascii=False) + "\n")
    marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda found: f"{found[1]}{_markdown(rows)}\n{found[2]}", PAGE.read_text()))
