"""The charts of a baseline, a scenario, a plan and a sweep."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cmlang.charts import Bars, Chart, Plot, Series, Shades
from cmlang.ir.settings import MapSettings, declared
from cmlang.studies.results import Run, at_rest, choice_text, direction, label_text, reaches_goal
from cmlang.views.captions import Captions
from cmlang.views.layout import figures
from cmlang.views.plans import target_names
from cmlang.views.spreads import varies

_MOST_PANELS, _MOST_BARS, _MOST_NAMED_LINES, _MOST_LINES, _MOST_STEPS = 12, 30, 6, 100, 200
_BAND, _WHISKERS = (f" {marks} span the middle 90% of the draws." for marks in ("Bands", "Whiskers"))


def _of(shown: Sequence[Any], every: Sequence[Any], how: str) -> str:
    return f" These are the {len(shown)} of {len(every):,} that {how}." * (len(shown) < len(every))


def _spread(run: Run) -> dict[str, Any]:
    """That of the change, where there is one."""
    return run.get("change_spread", {}) if run.get("change") else run.get("spread", {})


def _times(run: Run, length: int) -> list[int]:
    """The start stands one period before the first."""
    return [run["periods"][0] - 1, *run["periods"]] if "periods" in run else list(range(length))


def _path(run: Run, name: str, title: str) -> Series:
    path, band = run["trace"][name], run.get("bands", {}).get(name, {})
    return Series(title, _times(run, len(path)), path, low=band.get("p05"), high=band.get("p95"))


def _against_baseline(run: Run, name: str, title: str) -> list[Series]:
    own = _path(run, name, title)
    if "change_trace" not in run:
        return [own]
    before = np.array(own.y) - run["change_trace"][name][: len(own.y)]
    return [own, Series("baseline", own.x, before, "dashed")]


def _over_time(run: Run) -> bool:
    return "trace" in run and len(run["trace"][next(iter(run["trace"]))]) > 2 and run["status"] == "finished"


def _trajectories(run: Run, names: list[str], caption: Captions) -> Chart:
    """For a run in which every concept is on one scale: all of them, with the most mobile named."""
    trace = run["trace"]
    moving = sorted(names, key=lambda name: (-np.ptp(trace[name][1:]), -np.ptp(trace[name])))[:_MOST_LINES]
    most_named = _MOST_NAMED_LINES + 2 if len(names) <= _MOST_NAMED_LINES + 2 else _MOST_NAMED_LINES
    paths = np.array([run["trace"][name] for name in moving])
    # The last steps of a run that settles move too little to be seen.
    stirring = np.flatnonzero(np.abs(paths - paths[:, -1:]).max(axis=0) > 1e-3 * np.ptp(paths))
    needed = min(int(stirring.max(initial=0)) + 3, paths.shape[1])
    if period := run["period"]:  # the way into a cycle, and three turns of it
        drifting = np.flatnonzero(np.abs(paths[:, period:] - paths[:, :-period]).max(axis=0) > 1e-3)
        needed = min(needed, int(drifting.max(initial=0)) + 3 * period + 1)
    steps = min(needed, _MOST_STEPS if at_rest(run) else 60)
    series = [
        Series(
            caption(name) if named else "others",
            range(len(path[:steps])),
            path[:steps],
            "line" if named else "faint",
        )
        for at, (name, path) in enumerate(zip(moving, paths, strict=True))
        for named in [at < most_named]
    ]
    text = "The concepts, step by step." + _of(moving, names, "move most")
    text += f" Only the first {steps - 1} of {run['steps']:,} steps are drawn." * (steps < needed)
    return Chart("path", text, [Plot("", series, "step", "value")])


def run_charts(run: Run, caption: Captions) -> Iterator[Chart]:
    change, values = run.get("change"), run["values"]
    spread = _spread(run)
    names = list(values)
    if change:
        names = [
            name
            for name in names
            if direction(change[name], 1e-9) or (name in spread and varies(spread[name]))
        ]
    on_one_scale = all(abs(value) <= 1 for value in values.values())
    if _over_time(run) and ("periods" in run or not on_one_scale):
        names = names if change else [name for name in names if np.ptp(run["trace"][name]) > 0]
        shown = sorted(names, key=lambda name: name not in run.get("targets", ()))[:_MOST_PANELS]
        panels = [
            Plot(caption(name), _against_baseline(run, name, run.get("kind", "baseline"))) for name in shown
        ]
        text = (
            "The concepts that change, over time."
            + _of(shown, names, "come first")
            + _BAND * ("bands" in run)
        )
        yield from [Chart("path", text, panels)] * bool(panels)
        return
    if at_rest(run) and names and (change or on_one_scale):
        yield from _final_bars(run, names, on_one_scale, caption)
    # A map that is at rest after one step has no path to show.
    stirs = any(np.ptp(path[1:]) > 0 for path in run.get("trace", {}).values() if len(path) > 2)
    if stirs and "periods" not in run and on_one_scale and not change:
        yield _trajectories(run, list(values), caption)


def _final_bars(run: Run, names: list[str], on_one_scale: bool, caption: Captions) -> Iterator[Chart]:
    change, values = run.get("change"), run["values"]
    # What a scenario holds moves by its own say, and would dwarf what follows from it.
    names = [name for name in names if not change or name not in run.get("forced", ())]
    unit = dict.fromkeys(names, 1.0)
    if change and not on_one_scale:
        before = {name: abs(values[name] - change[name]) for name in names}
        unit = {name: size / 100 for name, size in before.items() if size > 1e-9 * abs(change[name])}
    found = {name: (change or values)[name] / size for name, size in unit.items()}
    shown = sorted(
        sorted(found, key=lambda name: -abs(found[name]))[:_MOST_BARS], key=lambda name: -found[name]
    )
    spread = _spread(run)
    low, high = (
        [[spread[name][end] / unit[name] for name in shown] for end in ("p05", "p95")]
        if spread
        else (None, None)
    )
    what = "value" if not change else "change" if on_one_scale else "change, % of the baseline"
    text = (
        "The change from the baseline, in the concepts that are not held or raised."
        if change
        else "The final values."
    )
    text += " Those with a baseline of 0 are only in the table." * (len(unit) < len(names))
    text += _of(shown, list(unit), "change most" if change else "are largest") + _WHISKERS * bool(spread)
    if shown and (spread or any(found.values())):
        bars = Bars("", list(map(caption, shown)), [found[name] for name in shown], what, low, high)
        yield Chart("change" if change else "values", text, [bars])


def plan_charts(run: Run, caption: Captions) -> Iterator[Chart]:
    plan, targets = run["plan"], target_names(run["plan"])[:_MOST_PANELS]
    if not at_rest(run):
        return
    whose = "plan" if reaches_goal(plan) else "closest plan"
    if _over_time(run) and plan["steps"] and targets:
        panels = []
        for name in targets:
            bounds = [
                (at, each["bound"])
                for each in plan["conditions"]
                if each["concept"] == name
                for at in each["times"]
            ]
            marks = (
                [Series("to be met", np.array(bounds)[:, 0], np.array(bounds)[:, 1], "marks")]
                if bounds
                else []
            )
            panels.append(Plot(caption(name), _against_baseline(run, name, f"with the {whose}") + marks))
        yield Chart("targets", "The path of the targets." + _BAND * ("bands" in run), panels)
    else:
        yield from run_charts(run, caption)
    moving = {name: steps for name, steps in plan["steps"].items() if any(steps)}
    times = run.get("periods") or list(range(1, run["steps"] + 1))
    if moving and len(times) > 1:
        steps = np.array(list(moving.values()))[:_MOST_BARS]
        texts = [
            [text * bool(step) for text, step in zip(figures(row, digits=3), row, strict=True)]
            for row in steps
        ]
        shades = steps / np.abs(steps).max(axis=1, keepdims=True)
        table = Shades("", list(map(caption, moving))[:_MOST_BARS], list(map(str, times)), shades, texts)
        text = f"The {whose}: how much to raise each lever, and when. Each lever's largest step is darkest."
        yield Chart("plan", text + _of(texts, list(moving), "come first"), [table])
        series = [Series("spent", times, plan["cost_by_period"], "bars")]
        series += [Series("budget", times, plan["period_budget"], "marks")] if plan["period_budget"] else []
        paid = sorted((each for each in plan["growth"] if each["cost"]), key=lambda each: -each["cost"])[
            :_MOST_BARS
        ]
        yield Chart("spending", f"What the {whose} costs in each period.", [Plot("", series, "", "cost")])
        if len(paid) > 1:
            bars = Bars(
                "", [caption(each["lever"]) for each in paid], [each["cost"] for each in paid], "cost"
            )
            yield Chart("costs", f"What the {whose} spends on each lever.", [bars])
    tornadoes = [
        Bars(
            caption(name),
            [
                f"{caption(link['from'])} → {caption(link['to'])}"
                + f" after {link['after']}" * bool(link["after"])
                for link in links
            ],
            [link["results"][1] for link in links],
            base=[link["results"][0] for link in links],
        )
        for name in targets[:2]
        if len(links := run.get("sensitivity", {}).get(name, [])) > 1
    ]
    if tornadoes:
        text = "Where each target ends as one uncertain link goes from its 5% to its 95% weight."
        falls = any(np.less(bars.values, np.asarray(bars.base)).any() for bars in tornadoes)
        if "fit" in run["draws"]["sources"]:
            text += " Weights that were learned together move together, so a bar is not one link's effect."
        text += " Orange: the target ends lower at the higher weight." * falls
        yield Chart("sensitivity", text, tornadoes)


def sweep_charts(cases: list[Run], caption: Captions) -> Iterator[Chart]:
    """The vary line with most values goes along the x axis, and each choice of the others is a line."""
    values = {name: list(dict.fromkeys(run["vary"][name] for run in cases)) for name in cases[0]["vary"]}
    along = max(values, key=lambda name: (not isinstance(values[name][0], str), len(values[name])))
    worded = any(isinstance(value, str) for value in values[along])
    place = {value: at if worded else float(value) for at, value in enumerate(values[along])}
    lines: dict[str, list[Run]] = {}
    for run in sorted(cases, key=lambda run: place[run["vary"][along]]):
        lines.setdefault(
            choice_text({name: run["vary"][name] for name in values if name != along}), []
        ).append(run)
    some = f" Only the first {_MOST_NAMED_LINES} of {len(lines):,} lines are drawn."
    some *= len(lines) > _MOST_NAMED_LINES
    lines = dict(list(lines.items())[:_MOST_NAMED_LINES])
    ticks = [(float(at), label_text(value)) for value, at in place.items()] if worded else []

    changes = _shows_changes(cases)

    def shown(run: Run) -> dict[str, float] | None:
        sound = at_rest(run) and ("plan" not in run or reaches_goal(run["plan"]))
        return run["change"] if changes else run["values"] if sound else None

    def panel(title: str, name: str | None) -> Plot:
        """With no name, of the plans' costs."""
        series = []
        for at, (choice, runs) in enumerate(lines.items()):
            rows = []
            for run in runs:
                found = shown(run)
                y = np.nan if found is None else found[name] if name else run["plan"]["cost"]
                spreads = run.get("change_spread", {}) if changes else run.get("spread", {})
                spread = spreads.get(name) if found and name else None
                ends = (spread["p05"], spread["p95"]) if spread else (np.nan, np.nan)
                aside = worded * 0.1 * (at - (len(lines) - 1) / 2)  # so that no whisker hides another
                rows.append((place[run["vary"][along]] + aside, y, *ends))
            x, ys, low, high = np.array(rows).T
            series.append(Series(choice, x, ys, "points" if worded else "line", low, high))
        if changes:
            across = [min(place.values()) - worded / 2, max(place.values()) + worded / 2]
            series.append(Series("", across, [0, 0], "dashed"))
        return Plot(title, series, caption(along), "change" * changes, ticks)

    banded = (_WHISKERS if worded else _BAND) * any("spread" in run for run in cases)
    if "plan" in cases[0]:
        aim = cases[0]["plan"]["aim"]
        panels = [panel(caption(aim["concept"]), aim["concept"])] if aim else []
        text = "What each budget buys." if aim and "budget" in along else f"The best plan for each {along}."
        text += " Cases with no plan are left out." * (not all(reaches_goal(run["plan"]) for run in cases))
        all_spent = all(np.isclose(run["plan"]["cost"], run["plan"]["budget"] or 0.0) for run in cases)
        panels += [] if panels and all_spent else [panel("cost", None)]
        if any(reaches_goal(run["plan"]) for run in cases):
            yield Chart("sweep", text + some + banded * bool(aim), panels)
        return
    results, rested = list(filter(None, map(shown, cases))), list(filter(at_rest, cases))
    swing = {
        name: np.ptp(found + [0.0] * changes) / max(1.0, *(abs(run["values"][name]) for run in rested))
        for name in cases[0]["values"]
        if name not in values and not (changes and name in cases[0]["forced"])
        if (found := [each[name] for each in results])
    }
    names = [name for name in swing if swing[name] > 1e-6]
    if first := sorted(names, key=lambda name: -swing[name])[:9]:
        text = "Each case's change from its own baseline," if changes else "The final values"
        text += f" as {caption(along)} varies." + _of(first, names, "differ most") + some + banded
        yield Chart("sweep", text, [panel(caption(name), name) for name in first])


def _shows_changes(cases: list[Run]) -> bool:
    """Where each case has a baseline of its own, as groups do, values would hide what the scenario does."""
    if "plan" in cases[0] or not cases[0]["vary"].keys() & declared(MapSettings).keys():
        return False
    free = ((name, change, run) for run in cases for name, change in (run["change"] or {}).items())
    return any(direction(change, 1e-9) and name not in run["forced"] for name, change, run in free)
