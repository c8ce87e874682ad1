"""Every figure of a report, as JSON values. The page is drawn from these."""

from typing import Any

from tokenmill.inspection.run import Row, Run
from tokenmill.report.findings import findings
from tokenmill.tables.receipts import FORMAT_VERSION

_MOST_ROWS = 1000
# The columns of jobs' own tables that quote documents.
QUOTING = ("example", "another")


def figures(run: Run, quotes: bool = False) -> dict[str, Any]:
    def shown(row: Row) -> Row:
        return {key: value for key, value in row.items() if quotes or key not in QUOTING}

    receipts = run.receipts.items()
    return {
        "format_version": FORMAT_VERSION,
        "workspace": run.workspace.uri,
        "datasets": run.datasets(),
        "warnings": findings(run),
        "stages": run.stages(),
        "survival": run.survival(),
        "funnel": run.funnel(),
        "rules": run.rules(),
        "histograms": [{"stage": name, **one.model_dump()} for name, receipt in receipts for one in receipt.histograms],
        "tables": [
            {"stage": name, "job": receipt.job, "title": title, "count": len(rows)}
            | {"rows": [shown(row) for row in rows[:_MOST_ROWS]]}
            for name, receipt in receipts
            for title, rows in receipt.details.items()
            if rows
        ],
        "settings": {name: receipt.settings for name, receipt in receipts},
    }
