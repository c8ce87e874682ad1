"""What `tokenmill plan` prints."""

from typing import Any

from tokenmill.cli.console import megabytes, print_lines, print_table
from tokenmill.runtime import disk
from tokenmill.runtime.failures import blaming
from tokenmill.runtime.forecast import Forecast, plan
from tokenmill.runtime.jobs.plan import PlanJob
from tokenmill.runtime.recipes import Recipe
from tokenmill.runtime.stage import Stage
from tokenmill.tables.receipts import Details


def _previews(reasons: dict[Stage[Any], str | None]) -> Details:
    """What each mixture is, or would be."""
    tables: Details = {}
    for stage, reason in reasons.items():
        if isinstance(stage.job, PlanJob):
            is_ready = not any(reasons[source] for source in stage.depends_on)
            receipt = None if reason else stage.job.receipt(stage)
            with blaming(stage):
                details = receipt.details if receipt else stage.job.preview(stage, is_ready)
            tables |= {f"{stage.name}: {title}": rows for title, rows in details.items()}
    return tables


def _verdict(forecast: Forecast) -> str:
    if forecast.reason:
        return f"run: {forecast.reason}"
    unless = f", unless {' or '.join(forecast.unless)} changes its documents" if forecast.unless else ""
    return f"skip: it is done{unless}"


def print_plan(recipe: Recipe) -> None:
    forecasts = plan(recipe)
    reasons = {stage: forecast.reason for stage, forecast in forecasts.items()}
    sizes = {stage: disk.output_bytes(stage) for stage, reason in reasons.items() if reason}
    previews = _previews(reasons)
    if any(not stage.job.reads for stage in recipe.stages):
        files = {name: [file.size for file in recipe.files if file.source == name] for name in recipe.sources}
        print_table("Sources", [{"source": n, "files": len(s), "MB": megabytes(sum(s))} for n, s in files.items()])
    rows: list[dict[str, object]] = [
        {
            "stage": stage.name,
            "job": stage.job_name,
            "would": _verdict(forecast),
            "MB to write": megabytes(sizes[stage]) if sizes.get(stage) else None,
        }
        for stage, forecast in forecasts.items()
    ]
    print_table("Stages", rows)
    for title, details in previews.items():
        print_table(title, details)
    print_lines(f"warning: {stage.name}: {notice}" for stage, one in forecasts.items() for notice in one.notices)
    needed, free = sum(sizes.values()), disk.free_bytes(recipe.workspace)
    room = "" if free is None else f"; {megabytes(free):,} MB is free{', which may not do' if free < needed else ''}"
    print(f"\nDisk: about {megabytes(needed):,} MB if no stage drops anything{room}." if sizes else "\nNothing to do.")
