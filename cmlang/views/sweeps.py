"""The cases of a block with vary lines, as one table."""

from cmlang.studies.results import Run, at_rest, choice_text, direction, label_text, reaches_goal
from cmlang.text import counted, listed, printable
from cmlang.views.captions import Captions
from cmlang.views.layout import figure, figures, percent
from cmlang.views.parts import Parts, paragraph, table
from cmlang.views.plans import UNTESTED, target_names, untested
from cmlang.views.runs import replay_notes, without_noise
from cmlang.views.spreads import draws_note, left_out, likelier_way, varies

_MOST_ROWS = 200


def sweep_lines(cases: list[Run], caption: Captions) -> Parts:
    return replay_notes(cases[0]) + (_goals if "plan" in cases[0] else _scenarios)(cases, caption)


def _labels(run: Run) -> list[str]:
    is_share = {"confidence": "plan" in run and run["plan"]["confidence"] == run["vary"].get("confidence")}
    return [
        f"{100 * float(label):.10g}%" if is_share.get(name) else printable(label_text(label))
        for name, label in run["vary"].items()
    ]


def _moves(run: Run, name: str) -> bool:
    change, spread = (run.get("change") or {}).get(name, 0.0), run.get("change_spread", {}).get(name)
    return bool(direction(change, min(run["tolerance"], 1e-9)) or (spread and varies(spread)))


def _concepts(cases: list[Run]) -> tuple[list[str], int]:
    """Those that are worth their rows, and how many others stay as they are."""
    rested, every = [run for run in cases if at_rest(run)], list(cases[0]["values"])
    moved = [
        name
        for name in every
        if any(
            _moves(run, name)
            or direction(run["values"][name] - rested[0]["values"][name], 1e-9)
            or (run["change"] is None and "spread" in run and varies(run["spread"][name]))
            for run in rested
        )
    ] or every
    # A concept that a vary line holds has its own column already.
    shown = [name for name in moved if any(run["vary"].get(name) != run["values"][name] for run in cases)]
    return shown or moved, len(every) - len(moved)


def _scenarios(cases: list[Run], caption: Captions) -> Parts:
    names, unchanged = _concepts(cases)
    changes = any(_moves(run, name) for run in cases if run["change"] for name in names)
    spreads = [run.get("change_spread", {}) if changes else run.get("spread", {}) for run in cases]
    drawn = any(varies(spread[name]) for spread in spreads if spread for name in names)
    rows = []
    for name in names[: max(1, _MOST_ROWS // len(cases))]:
        own = [spread[name] if spread and varies(spread[name]) else None for spread in spreads]
        columns = [_shown([run["values"][name] if at_rest(run) else None for run in cases], False)]
        columns[0] = [text or run["status"] for text, run in zip(columns[0], cases, strict=True)]
        ends = [[each and each[end] for each in own] for end in ("p05", "p95") if drawn]
        if changes:
            columns += _change_columns(cases, name, ends)
            columns += [[likelier_way(each) if each else "" for each in own]] * drawn
        else:
            columns += [_shown(end, False) for end in ends]
        for at, (run, *cells) in enumerate(zip(cases, *columns, strict=True)):
            rows.append(["" if at else caption(name), *_labels(run), *cells])
    header = ["", *cases[0]["vary"], "value", *["change"] * changes, *["5%", "95%"] * drawn]
    notes = _cut_short(min(len(rows), _MOST_ROWS), len(names) * len(cases))
    if unchanged:
        notes.append(
            f"{counted(unchanged, 'other concept')} {'does' if unchanged == 1 else 'do'} not change."
        )
    if any(at_rest(run) and run["change"] is None for run in cases):
        notes.append("There is no change to show where the baseline does not settle.")
    if drawn and changes:
        header.append("chance")
        notes.append("The spread is that of the change.")
    lines = table(header, rows[:_MOST_ROWS], 1 + len(cases[0]["vary"]))
    return lines + _notes(notes, cases, caption) + _draw_notes(cases, drawn)


def _change_columns(cases: list[Run], name: str, ends: list[list[float | None]]) -> list[list[str]]:
    """A change and the ends of its spread share their decimals. Draws do not fix a fourth digit."""
    size = max((abs(run["values"][name]) for run in cases if at_rest(run)), default=0.0)
    numbers = [
        number and without_noise(number, run, size)
        for column in ([(run["change"] or {}).get(name) for run in cases], *ends)
        for number, run in zip(column, cases, strict=True)
    ]
    texts = _shown(numbers, True, 3 if ends else 4)
    return [texts[first : first + len(cases)] for first in range(0, len(texts), len(cases))]


def _cut_short(shown: int, rows: int) -> list[str]:
    return [f'These are the first {shown:,} of {rows:,} rows; "cm run --csv" lists all.'] * (shown < rows)


def _notes(notes: list[str], cases: list[Run], caption: Captions) -> Parts:
    if cut := [run for run in cases if run["cuts"]]:
        names = dict.fromkeys(caption(each["concept"]) for run in cut for each in run["cuts"])
        where = f"{len(cut):,} of {counted(len(cases), 'case')}"
        notes = [*notes, f"Cut: a range stops {listed(list(names), most=6)} in {where}."]
    return paragraph(" ".join(notes)) if notes else []


def _draw_notes(cases: list[Run], has_columns: bool) -> Parts:
    drawn = [run for run in cases if "draws" in run]
    worst = max(drawn, key=left_out, default=None)
    if worst and left_out(worst):
        return [*paragraph(f"Fewest draws settle where {choice_text(worst['vary'])}:"), *draws_note(worst)]
    return next(filter(None, map(draws_note, drawn)), []) * has_columns


def _shown(values: list[float | None], signed: bool, digits: int = 4) -> list[str]:
    texts = iter(figures((value for value in values if value is not None), signed, digits))
    return ["" if value is None else next(texts) for value in values]


def _goals(cases: list[Run], caption: Captions) -> Parts:
    plans = [run["plan"] for run in cases]
    targets = target_names(plans[0])
    columns = {"status": [str(plan["status"]) for plan in plans], "cost": figures(p["cost"] for p in plans)}
    chances = [None if untested(run) else run["plan"]["chance"] for run in cases]
    if any(chance is not None for chance in chances):
        columns["chance"] = ["" if chance is None else percent(chance) for chance in chances]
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
    notes = _cut_short(min(len(rows), _MOST_ROWS), len(rows))
    if not all(map(reaches_goal, plans)):
        notes.append("A case that misses its goal shows the plan that comes closest.")
    if any(plan["assurance"]["by"] == "search" for plan in plans if "assurance" in plan):
        notes.append("A worst case for 100% comes from a search, and is not proved.")
    if any(map(untested, cases)):
        notes.append(UNTESTED)
    if plans[0]["steps"]:
        notes.append('+ is a lever\'s total rise. "cm run --csv" lists each plan by period.')
    return table([", ".join(cases[0]["vary"]), *header], rows[:_MOST_ROWS]) + _notes(notes, cases, caption)
