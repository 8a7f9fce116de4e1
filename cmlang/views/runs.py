"""The baseline and scenarios as terminal text."""

from collections import defaultdict
from collections.abc import Iterable

from cmlang.studies.results import Cut, Results, Run, at_rest, direction
from cmlang.text import counted, listed
from cmlang.views.layout import figure, figures, table, wrapped


class Captions:
    """How a concept is shown: by its label if it has one, with its unit."""

    def __init__(self, results: Results) -> None:
        self._labels, self._units = results["labels"], results["units"]
        shared: dict[str, int] = defaultdict(int)
        for label in self._labels.values():
            shared[label] += 1
        self._shared = {label for label, count in shared.items() if count > 1}

    def __call__(self, name: str) -> str:
        label = self._labels.get(name, name)
        label = f"{label} [{name}]" if label in self._shared else label
        unit = self._units.get(name, "")
        return label if unit.casefold() in ("", *label.casefold().split()) else f"{label} ({unit})"


def ending(run: Run) -> list[str]:
    steps = counted(run["steps"], "step")
    if run["status"] == "cycle":
        return wrapped(f"No equilibrium: the values repeat every {run['period']} steps, between these ends.")
    if run["status"] == "unsettled" and "periods" in run:
        return wrapped(
            "No result: a loop without delay does not settle. Weaken it, or give a link in it a delay."
        )
    if run["status"] == "unsettled":
        return wrapped(
            f"No equilibrium: the values are still moving after {steps}. --trace shows their path."
        )
    return (
        []
        if "periods" in run
        else [f"Settled after {steps}." if run["status"] == "settled" else f"After {steps}."]
    )


def run_lines(run: Run, caption: Captions, trace: bool) -> list[str]:
    lines, low, high = ending(run), run["low"], run["high"]
    for goal, status in run.get("replays", {}).items():
        closest = (
            "" if status in ("optimal", "found") else f", which only comes closest: the goal is {status}"
        )
        lines += wrapped(f"It replays the plan of {goal}{closest}.")
    if low and high:
        lines += table(
            ["", "low", "high"], [[caption(name), *figures([low[name], high[name]])] for name in low]
        )
    elif at_rest(run):
        lines += _changes(run, caption) if run.get("change") else _values(run, caption)
    if trace and "trace" in run:
        lines += ["", *paths(run, run["values"], caption)]
    return lines + cuts(run["cuts"], caption)


def _final_heading(run: Run) -> str:
    return str(run["periods"][-1]) if len(run.get("periods", ())) > 1 else "value"


def _column(values: list[float], signed: bool = False) -> list[str]:
    """Values on a squash's scale line up. Those in real units each keep their own digits."""
    if all(abs(value) <= 1 for value in values):
        return figures(values, signed)
    return [figure(value, signed) for value in values]


def _values(run: Run, caption: Captions) -> list[str]:
    values = run["values"]
    note = ["The baseline does not settle, so there is no change to show."] if "change" in run else []
    if len(run.get("periods", ())) > 1 and any(path[0] != path[-1] for path in run["trace"].values()):
        rows = [[caption(name), *figures([path[0], path[-1]])] for name, path in run["trace"].items()]
        return note + table(["", "start", _final_heading(run)], rows)
    rows = [
        [caption(name), shown] for name, shown in zip(values, _column(list(values.values())), strict=True)
    ]
    return note + table(["", _final_heading(run)], rows)


def _changes(run: Run, caption: Captions) -> list[str]:
    change, values = run["change"] or {}, run["values"]
    # A loose tolerance hides nothing that the table's digits could show.
    moved = [name for name in values if direction(change[name], min(run["tolerance"], 1e-9))]
    if not moved:
        return [
            "Nothing changes from the baseline under the same settings.",
            *_values({**run, "change": {}}, caption)[1:],
        ]
    if "periods" not in run:
        moved.sort(key=lambda name: (name not in run["forced"], -abs(change[name])))
    columns = (
        _column([values[name] - change[name] for name in moved]),
        _column([values[name] for name in moved]),
        _column([change[name] for name in moved], signed=True),
    )
    names = [caption(name) + " *" * (name in run["forced"]) for name in moved]
    when = f"In {run['periods'][-1]}" if len(run.get("periods", ())) > 1 else ""
    lines = table([when, "baseline", "scenario", "change"], list(zip(names, *columns, strict=True)))
    notes = ["* held or raised."] if set(moved) & set(run["forced"]) else []
    if unchanged := len(values) - len(moved):
        notes.append(
            f"{counted(unchanged, 'other concept')} {'does' if unchanged == 1 else 'do'} not change."
        )
    return lines + ([" ".join(notes)] if notes else [])


def paths(run: Run, names: Iterable[str], caption: Captions) -> list[str]:
    times = run.get("periods") or range(1, run["steps"] + 1)
    return table(
        ["Trace", "start", *map(str, times)],
        [[caption(name), *figures(run["trace"][name])] for name in names],
    )


def spans(times: list[int]) -> str:
    """2020, 2021, 2022 and 2025 as 2020..2022 and 2025."""
    starts = [time for time in times if time - 1 not in times]
    ends = [time for time in times if time + 1 not in times]
    return listed(
        [f"{start}..{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)]
    )


def cuts(found: list[Cut], caption: Captions) -> list[str]:
    by_end: dict[tuple[str, float], list[Cut]] = defaultdict(list)
    for cut in found:
        by_end[cut["concept"], cut["value"]].append(cut)
    lines = []
    for (name, end), group in by_end.items():
        farthest = max((cut["uncut"] for cut in group), key=lambda uncut: abs(uncut - end))
        when = spans([cut["at"] for cut in group])
        lines += wrapped(
            f"Cut: {caption(name)} stops at {figure(end)} in {when}, and would reach {figure(farthest)}."
        )
    return ["", *lines] if lines else []
