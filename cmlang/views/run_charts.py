"""The charts of a baseline, a scenario and a plan."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cmlang.charts import Bars, Chart, Plot, Series, Shades
from cmlang.studies.results import Run, at_rest, direction, reaches_goal
from cmlang.views.captions import Captions
from cmlang.views.layout import figures
from cmlang.views.plans import target_names
from cmlang.views.spreads import varies

_MOST_PANELS, _MOST_BARS, MOST_NAMED_LINES, _MOST_LINES, _MOST_STEPS = 12, 30, 6, 100, 200
BAND, WHISKERS = (f" {marks} span the middle 90% of the draws." for marks in ("Bands", "Whiskers"))


def some_of(shown: Sequence[Any], every: Sequence[Any], how: str) -> str:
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
    most_named = MOST_NAMED_LINES + 2 if len(names) <= MOST_NAMED_LINES + 2 else MOST_NAMED_LINES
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
    text = "The concepts, step by step." + some_of(moving, names, "move most")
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
            + some_of(shown, names, "come first")
            + BAND * ("bands" in run)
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
    text += some_of(shown, list(unit), "change most" if change else "are largest") + WHISKERS * bool(spread)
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
        yield Chart("targets", "The path of the targets." + BAND * ("bands" in run), panels)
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
        yield Chart("plan", text + some_of(texts, list(moving), "come first"), [table])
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
