"""The chart of a block with vary lines."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cmlang.charts import Chart, Plot, Series
from cmlang.ir.settings import MapSettings, declared
from cmlang.studies.results import Run, Spread, at_rest, choice_text, direction, label_text, reaches_goal
from cmlang.views.captions import Captions
from cmlang.views.plans import untested
from cmlang.views.run_charts import BAND, MOST_NAMED_LINES, WHISKERS, some_of

_MOST_PANELS, _MOST_CONDITIONS = 9, 3
# A case's number, with the ends of its spread. NaN is nothing to draw.
_Point = tuple[float, float, float]


def _point(number: float | None, spread: Spread | None = None) -> _Point:
    ends = (spread["p05"], spread["p95"]) if spread else (np.nan, np.nan)
    return (np.nan if number is None else number, *ends)


def _misses(run: Run) -> bool:
    return "plan" in run and not reaches_goal(run["plan"])


class _Axis:
    """The vary line with most values goes along the x axis, and each choice of the others is a line."""

    def __init__(self, cases: list[Run], caption: Captions) -> None:
        values = {name: list(dict.fromkeys(run["vary"][name] for run in cases)) for name in cases[0]["vary"]}
        along = max(values, key=lambda name: (not isinstance(values[name][0], str), len(values[name])))
        self.along, self.label = along, caption(along)
        self.worded = any(isinstance(value, str) for value in values[along])
        self.place = {value: at if self.worded else float(value) for at, value in enumerate(values[along])}
        lines: dict[str, list[Run]] = {}
        for run in sorted(cases, key=lambda run: self.place[run["vary"][along]]):
            choice = choice_text({name: run["vary"][name] for name in values if name != along})
            lines.setdefault(choice, []).append(run)
        self.lines = dict(list(lines.items())[:MOST_NAMED_LINES])
        self.cut_short = f" Only the first {MOST_NAMED_LINES} of {len(lines):,} lines are drawn."
        self.cut_short *= len(lines) > MOST_NAMED_LINES
        self.spread_note = (WHISKERS if self.worded else BAND) * any("spread" in run for run in cases)

    def plot(
        self,
        title: str,
        point: Callable[[Run], _Point],
        bound: Callable[[Run], float] | None = None,
        changes: bool = False,
    ) -> Plot:
        series, marks = [], []
        for at, (choice, runs) in enumerate(self.lines.items()):
            aside = self.worded * 0.1 * (at - (len(self.lines) - 1) / 2)  # so that no whisker hides another
            x = np.array([self.place[run["vary"][self.along]] + aside for run in runs])
            y, low, high = np.array([point(run) for run in runs]).T
            series.append(Series(choice, x, y, "points" if self.worded else "line", low, high))
            if bound:
                marks.append(Series("to be met", x, list(map(bound, runs)), "marks"))
            if (missed := np.array(list(map(_misses, runs))) & ~np.isnan(y)).any():
                marks.append(Series("misses the goal", x[missed], y[missed], "crosses"))
        if changes:
            across = [min(self.place.values()) - self.worded / 2, max(self.place.values()) + self.worded / 2]
            marks.append(Series("", across, [0, 0], "dashed"))
        ticks = [(float(at), label_text(value)) for value, at in self.place.items() if self.worded]
        return Plot(title, series + marks, self.label, "change" * changes, ticks)


def sweep_charts(cases: list[Run], caption: Captions) -> Iterator[Chart]:
    if any(map(at_rest, cases)):
        yield from (_goals if "plan" in cases[0] else _scenarios)(cases, _Axis(cases, caption), caption)


def _value(name: str, run: Run) -> _Point:
    return _point(run["values"][name], run.get("spread", {}).get(name)) if at_rest(run) else _point(None)


def _change(name: str, run: Run) -> _Point:
    if not run["change"]:
        return _point(None)
    return _point(run["change"][name], run.get("change_spread", {}).get(name))


def _tightest(number: int, run: Run) -> _Point:
    """A condition's value where it comes closest to a miss. The spread is known for the final value."""
    name, value = (condition := run["plan"]["conditions"][number])["concept"], condition["value"]
    return _value(name, run) if not at_rest(run) or value == run["values"][name] else _point(value)


def _bound(number: int, run: Run) -> float:
    return run["plan"]["conditions"][number]["bound"]


def _chance(run: Run) -> _Point:
    chance = run["plan"]["chance"]
    return _point(None if chance is None or untested(run) else 100 * chance)


def _confidence(run: Run) -> float:
    return 100 * (run["plan"]["confidence"] or np.nan)


def _goals(cases: list[Run], axis: _Axis, caption: Captions) -> Iterator[Chart]:
    """Where a case misses its goal, the conditions and the chance show how close it comes."""
    plans, missing = [run["plan"] for run in cases], list(filter(_misses, cases))
    aim = plans[0]["aim"]
    panels = [axis.plot(caption(aim["concept"]), partial(_value, aim["concept"]))] if aim else []
    text = f"The best plan for each {axis.along}."
    text = "What each budget buys." if aim and "budget" in axis.along else text
    if missing:
        text += " A cross marks a case that misses its goal, and shows the plan that comes closest."
        numbers = sorted(
            range(min(len(plan["conditions"]) for plan in plans)),
            key=lambda number: all(plan["conditions"][number]["met"] for plan in plans),
        )
        for number in numbers[:_MOST_CONDITIONS]:
            title = caption(plans[0]["conditions"][number]["concept"])
            if aim and title == caption(aim["concept"]) and numbers == [number]:
                panels.clear()
            panels.append(axis.plot(title, partial(_tightest, number), partial(_bound, number)))
        if any(run["plan"]["confidence"] and not np.isnan(_chance(run)[0]) for run in missing):
            panels.append(axis.plot("chance, %", _chance, _confidence))
    text += axis.cut_short + axis.spread_note * bool(panels)
    if not (panels and all(np.isclose(plan["cost"], plan["budget"] or 0.0) for plan in plans)):
        panels.append(axis.plot("cost", lambda run: _point(run["plan"]["cost"] if at_rest(run) else None)))
    yield Chart("sweep", text, panels)


def _scenarios(cases: list[Run], axis: _Axis, caption: Captions) -> Iterator[Chart]:
    changes, rested = _shows_changes(cases), list(filter(at_rest, cases))
    results = list(filter(None, (run["change"] if changes else run["values"] for run in rested)))
    swing = {
        name: np.ptp(found + [0.0] * changes) / max(1.0, *(abs(run["values"][name]) for run in rested))
        for name in cases[0]["values"]
        if name not in cases[0]["vary"] and not (changes and name in cases[0]["forced"])
        if (found := [each[name] for each in results])
    }
    names = [name for name in swing if swing[name] > 1e-6]
    if first := sorted(names, key=lambda name: -swing[name])[:_MOST_PANELS]:
        text = "Each case's change from its own baseline," if changes else "The final values"
        text += f" as {axis.label} varies." + some_of(first, names, "differ most")
        point = _change if changes else _value
        panels = [axis.plot(caption(name), partial(point, name), changes=changes) for name in first]
        yield Chart("sweep", text + axis.cut_short + axis.spread_note, panels)


def _shows_changes(cases: list[Run]) -> bool:
    """Where each case has a baseline of its own, as groups do, values would hide what the scenario does."""
    if not cases[0]["vary"].keys() & declared(MapSettings).keys():
        return False
    free = ((name, change, run) for run in cases for name, change in (run["change"] or {}).items())
    return any(direction(change, 1e-9) and name not in run["forced"] for name, change, run in free)
