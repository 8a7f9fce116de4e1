"""The cases of a block with vary lines, as one table."""

from cmlang.studies.results import Run, at_rest, choice_text, direction, label_text
from cmlang.text import counted, printable
from cmlang.views.captions import Captions
from cmlang.views.layout import figure, figures, percent, table, wrapped
from cmlang.views.plans import target_names
from cmlang.views.spreads import draws_note, varies

_MOST_ROWS = 500


def sweep_lines(cases: list[Run], caption: Captions) -> list[str]:
    return (_goals if "plan" in cases[0] else _scenarios)(cases, caption)


def _labels(run: Run) -> list[str]:
    return [printable(label_text(label)) for label in run["vary"].values()]


def _moves(run: Run, name: str) -> bool:
    change, spread = (run.get("change") or {}).get(name, 0.0), run.get("change_spread", {}).get(name)
    return bool(direction(change, min(run["tolerance"], 1e-9)) or (spread and varies(spread)))


def _scenarios(cases: list[Run], caption: Captions) -> list[str]:
    rested, every = [run for run in cases if at_rest(run)], list(cases[0]["values"])
    names = [
        name
        for name in every
        if any(
            _moves(run, name) or direction(run["values"][name] - rested[0]["values"][name], 1e-9)
            for run in rested
        )
    ] or every
    # A concept that a vary line holds has its own column already.
    names = [name for name in names if name not in cases[0]["vary"]] or names
    changes = any(_moves(run, name) for run in cases for name in names)
    drawn = any("spread" in run for run in cases)
    rows = []
    for name in names[: max(1, _MOST_ROWS // len(cases))]:
        spreads = [
            (run.get("change_spread", {}) if changes else run.get("spread", {})).get(name) for run in cases
        ]
        columns = [_shown([run["values"][name] if at_rest(run) else None for run in cases], False)]
        columns[0] = [text or run["status"] for text, run in zip(columns[0], cases, strict=True)]
        if changes:
            columns.append(_shown([(run["change"] or {}).get(name) for run in cases], True))
        if drawn:
            columns.append(_shown([each and each["p05"] for each in spreads], changes))
            columns.append(_shown([each and each["p95"] for each in spreads], changes))
        for at, (run, *cells) in enumerate(zip(cases, *columns, strict=True)):
            rows.append(["" if at else caption(name), *_labels(run), *cells])
    header = ["", *cases[0]["vary"], "value", *["change"] * changes, *["5%", "95%"] * drawn]
    notes = []
    if len(rows) > _MOST_ROWS or len(rows) < len(names) * len(cases):
        notes.append(f"These are the first of {len(names) * len(cases):,} rows; --csv gives all.")
    if unchanged := len(set(every) - set(names) - set(cases[0]["vary"])):
        notes.append(
            f"{counted(unchanged, 'other concept')} {'does' if unchanged == 1 else 'do'} not change."
        )
    if drawn and changes:
        notes.append("The spread is that of the change.")
    return table(header, rows[:_MOST_ROWS]) + (wrapped(" ".join(notes)) if notes else []) + _draw_notes(cases)


def _draw_notes(cases: list[Run]) -> list[str]:
    drawn = [run for run in cases if "draws" in run]
    worst = max(drawn, key=lambda run: run["draws"].get("uncompared", 0.0), default=None)
    if worst and worst["draws"].get("uncompared"):
        return [*wrapped(f"Fewest draws settle where {choice_text(worst['vary'])}:"), *draws_note(worst)]
    return draws_note(worst) if worst else []


def _shown(values: list[float | None], signed: bool) -> list[str]:
    texts = iter(figures((value for value in values if value is not None), signed))
    return ["" if value is None else next(texts) for value in values]


def _goals(cases: list[Run], caption: Captions) -> list[str]:
    plans = [run["plan"] for run in cases]
    targets = target_names(plans[0])
    columns = {"status": [str(plan["status"]) for plan in plans], "cost": figures(p["cost"] for p in plans)}
    if any(plan["chance"] is not None for plan in plans):
        columns["chance"] = ["" if plan["chance"] is None else percent(plan["chance"]) for plan in plans]
    header, cells = list(columns), list(columns.values())
    for name in targets:
        header.append(name)
        cells.append(_shown([run["values"][name] if at_rest(run) else None for run in cases], False))
    for name in plans[0]["steps"]:
        header.append(f"+{name}")
        cells.append(figures(sum(plan["steps"][name]) for plan in plans))
    for name in plans[0]["held"]:
        header.append(f"{name} at")
        cells.append([figure(plan["held"][name]) for plan in plans])
    rows = [[", ".join(_labels(run)), *row] for run, *row in zip(cases, *cells, strict=True)]
    note = "+ is a lever's total rise. --csv gives each plan by period." if plans[0]["steps"] else ""
    return table([", ".join(cases[0]["vary"]), *header], rows) + (wrapped(note) if note else [])
