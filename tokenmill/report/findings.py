"""What deserves a look before anyone trains on a run."""

from collections.abc import Iterator

from tokenmill.inspection.run import Row, Run

# Below so many documents, a share says little.
_FEW = 20
_NEARLY_NONE, _MOST, _POINTS_OFF = 10, 50, 2
# Repeats beyond this add little (Muennighoff et al. 2023).
_USEFUL_EPOCHS = 4


def _losses(run: Run) -> Iterator[str]:
    warned = set()
    for row in run.survival():
        share, name = row["percent_left"], "/".join(filter(None, [row["source"], row["lang"]]))
        is_telling = row["documents"] >= _FEW or not (share or row["lang"])
        if share < _NEARLY_NONE and is_telling and row["source"] not in warned:
            warned |= set() if row["lang"] else {row["source"]}
            yield f"'{name}' kept {share:g}% of its {row['documents']:,} documents. Most went to {row['chief_loss']}."
    for row in run.rules():
        is_unasked = row["outcome"] == "dropped" and not row["rule"].startswith("select_")
        if is_unasked and row["percent"] > _MOST and row["documents"] >= _FEW:
            yield f"{row['stage']}: {row['rule']} alone dropped {row['percent']:g}% of the documents."


def _in_table(title: str, row: Row) -> Iterator[str]:
    if title == "Mixture":
        group = f"'{row['group']}' in phase {row['phase']}"
        if abs(row["share %"] - (asked := row.get("asked %", row["share %"]))) > _POINTS_OFF:
            yield f"{group} has {row['share %']:g}% of the tokens, and {asked:g}% was asked for."
        if row["epochs"] > _USEFUL_EPOCHS:
            yield f"{group} is repeated {row['epochs']:g} times."
    elif title == "Benchmarks" and row.get("items found"):
        yield f"Items of the benchmark '{row['benchmark']}' found in the corpus: {row['items found']:,}."
    elif title == "Personal data and secrets" and row["action"] == "count" and row["values"]:
        yield f"Values of the kind {row['kind']} that were counted and left in the text: {row['values']:,}."


def findings(run: Run) -> list[str]:
    found = [f"{stage} is {state}. Run the recipe again." for stage, state in run.states.items() if state != "done"]
    found += _losses(run)
    for stage, receipt in run.receipts.items():
        notes = [note for title, rows in receipt.details.items() for row in rows for note in _in_table(title, row)]
        if triggers := receipt.details.get("Triggers"):
            notes.append(f"Phrases that look like a backdoor's trigger: {len(triggers):,}.")
        found += [f"{stage}: {note}" for note in [*receipt.warnings, *notes]]
    return found
