"""The baseline and scenarios in words and tables."""

from collections import defaultdict
from collections.abc import Iterable

from cmlang.studies.results import Cut, Run, Spread, at_rest, direction
from cmlang.text import counted, listed
from cmlang.views.captions import Captions
from cmlang.views.layout import figure, figures
from cmlang.views.parts import Parts, paragraph, table
from cmlang.views.spreads import draws_note, likelier_way, sensitivity_lines, varies


def ending(run: Run) -> Parts:
    steps = counted(run["steps"], "step")
    if run["status"] == "cycle":
        return paragraph(
            f"No equilibrium: the values repeat every {run['period']} steps, between these ends."
        )
    if run["status"] == "unsettled" and "periods" in run:
        return paragraph(
            "No result: a loop without delay does not settle. Weaken it, or give a link in it a delay."
        )
    if run["status"] == "unsettled":
        return paragraph(
            f"No equilibrium: the values are still moving after {steps}. "
            'Their path is in the output of "cm run --trace".'
        )
    return (
        []
        if "periods" in run
        else [f"Settled after {steps}." if run["status"] == "settled" else f"After {steps}."]
    )


def replay_notes(run: Run) -> Parts:
    lines = []
    for goal, status in run.get("replays", {}).items():
        closest = (
            "" if status in ("optimal", "found") else f", which only comes closest: the goal is {status}"
        )
        lines += paragraph(f"It replays the plan of {goal}{closest}.")
    return lines


def run_lines(run: Run, caption: Captions, trace: bool) -> Parts:
    lines, low, high = ending(run) + replay_notes(run), run["low"], run["high"]
    if low and high:
        lines += table(
            ["", "low", "high"], [[caption(name), *figures([low[name], high[name]])] for name in low]
        )
    elif at_rest(run):
        lines += _changes(run, caption) if run.get("change") else _values(run, caption)
    if "spread" in run and not at_rest(run):
        rows = [[caption(name), *figures([each["p05"], each["p95"]])] for name, each in run["spread"].items()]
        lines += ["", *table(["The draws that settle", "5%", "95%"], rows)]
    lines += draws_note(run)
    lines += sensitivity_lines(run, _targets(run), caption, "the change in " if "change" in run else "")
    if trace and "trace" in run:
        lines += ["", *paths(run, run["values"], caption)]
    return lines + cuts(run["cuts"], caption)


def _targets(run: Run) -> list[str]:
    """Those that the model is about, and then those with the widest spread."""
    spread = run.get("change_spread") or run.get("spread", {})
    wanted = [name for name in run.get("targets", ()) if name in run.get("sensitivity", ())]
    return wanted or sorted(spread, key=lambda name: -spread[name]["sd"])[:1]


def _ends(spread: dict[str, Spread] | None, names: Iterable[str], signed: bool = False) -> list[list[str]]:
    """The columns for 5% and 95%, which are blank where the draws agree."""
    chosen = [spread[name] for name in names] if spread else []
    ends = [[each["p05"] for each in chosen], [each["p95"] for each in chosen]] if spread else []
    return [
        [text * varies(each) for text, each in zip(_column(end, signed), chosen, strict=True)] for end in ends
    ]


def _final_heading(run: Run) -> str:
    return str(run["periods"][-1]) if len(run.get("periods", ())) > 1 else "value"


def _column(values: list[float], signed: bool = False) -> list[str]:
    """Values on a squash's scale line up. Those in real units each keep their own digits."""
    if all(abs(value) <= 1 for value in values):
        return figures(values, signed)
    return [figure(value, signed) for value in values]


def _values(run: Run, caption: Captions) -> Parts:
    values = run["values"]
    note = ["The baseline does not settle, so there is no change to show."] if "change" in run else []
    header, columns = [_final_heading(run)], [_column(list(values.values()))]
    if len(run.get("periods", ())) > 1 and any(path[0] != path[-1] for path in run["trace"].values()):
        pairs = [figures([path[0], path[-1]]) for path in run["trace"].values()]
        header, columns = ["start", *header], [list(column) for column in zip(*pairs, strict=True)]
    ends = _ends(run.get("spread"), values) if any(map(varies, run.get("spread", {}).values())) else []
    rows = list(zip(map(caption, values), *columns, *ends, strict=True))
    return note + table(["", *header, *["5%", "95%"][: len(ends)]], rows)


def without_noise(change: float, run: Run, size: float) -> float:
    """What is left of two runs' settling is no change, in a concept whose values are of this size."""
    return change if direction(change, min(run["tolerance"], 1e-9)) or abs(change) > 1e-6 * size else 0.0


def _changes(run: Run, caption: Captions) -> Parts:
    change, values = run["change"] or {}, run["values"]
    # A loose tolerance hides nothing that the table's digits could show.
    spread = run.get("change_spread")
    moved = [
        name
        for name in values
        if direction(change[name], min(run["tolerance"], 1e-9)) or (spread and varies(spread[name]))
    ]
    if not moved:
        return [
            "Nothing changes from the baseline under the same settings.",
            *_values({**run, "change": {}}, caption)[1:],
        ]
    if "periods" not in run:
        moved.sort(key=lambda name: (name not in run["forced"], -abs(change[name])))
    change = {name: without_noise(change[name], run, abs(values[name])) for name in moved}
    header = ["baseline", "scenario", "change"]
    columns = [
        _column([values[name] - change[name] for name in moved]),
        _column([values[name] for name in moved]),
        _column([change[name] for name in moved], signed=True),
    ]
    if spread and any(varies(spread[name]) for name in moved):
        header += ["5%", "95%", "chance"]
        ways = [likelier_way(spread[name]) * varies(spread[name]) for name in moved]
        columns += [*_ends(spread, moved, signed=True), ways]
    names = [caption(name) + " *" * (name in run["forced"]) for name in moved]
    when = f"In {run['periods'][-1]}" if len(run.get("periods", ())) > 1 else ""
    lines = table([when, *header], list(zip(names, *columns, strict=True)))
    notes = ["* held or raised."] if set(moved) & set(run["forced"]) else []
    if unchanged := len(values) - len(moved):
        notes.append(
            f"{counted(unchanged, 'other concept')} {'does' if unchanged == 1 else 'do'} not change."
        )
    return lines + ([" ".join(notes)] if notes else [])


def paths(run: Run, names: Iterable[str], caption: Captions) -> Parts:
    times = run.get("periods") or range(1, run["steps"] + 1)
    return table(
        ["Trace", "start", *map(str, times)],
        [[caption(name), *figures(run["trace"][name])] for name in names],
    )


def spans(times: list[int]) -> str:
    """2020, 2021, 2022 and 2025 as 2020..2022 and 2025."""
    given = set(times)
    starts = [time for time in times if time - 1 not in given]
    ends = [time for time in times if time + 1 not in given]
    return listed(
        [f"{start}..{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)]
    )


def cuts(found: list[Cut], caption: Captions) -> Parts:
    by_end: dict[tuple[str, float], list[Cut]] = defaultdict(list)
    for cut in found:
        by_end[cut["concept"], cut["value"]].append(cut)
    lines = []
    for (name, end), group in by_end.items():
        farthest = max((cut["uncut"] for cut in group), key=lambda uncut: abs(uncut - end))
        when = spans([cut["at"] for cut in group])
        lines += paragraph(
            f"Cut: {caption(name)} stops at {figure(end)} in {when}, and would reach {figure(farthest)}."
        )
    return ["", *lines] if lines else []
