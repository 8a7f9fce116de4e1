"""A plan in words and tables."""

import math

from cmlang.studies.results import Plan, Run, at_rest, reaches_goal
from cmlang.text import listed
from cmlang.views.captions import Captions
from cmlang.views.layout import figure, figures, percent
from cmlang.views.parts import Parts, paragraph, spaced, table
from cmlang.views.runs import cuts, paths
from cmlang.views.spreads import draws_note, sensitivity_lines

UNTESTED = (
    "The confidence is not tested, since nothing is uncertain here: weights written as numbers, and any "
    "network but an ensemble, count as exact."
)


def plan_lines(run: Run, caption: Captions, trace: bool) -> Parts:
    plan = run["plan"]
    periods = [str(period) for period in run.get("periods") or range(1, len(plan["cost_by_period"]) + 1)]
    if not at_rest(run):
        return _restless(run)
    by_period = bool(plan["steps"])
    sections = [
        _verdict(run, caption),
        _conditions(run),
        _conflict(plan),
        _held(plan, caption),
        [] if by_period else _changes(run, caption),
        _steps(plan, periods, caption),
        _targets(run, periods, caption) if by_period else [],
        _costs(plan, periods) if by_period else [],
        _growth(plan, caption),
        _limits(plan, caption),
        _spread(run, caption),
        paths(run, run["values"], caption) if trace else [],
    ]
    return spaced(sections) + cuts(run["cuts"], caption)


def _restless(run: Run) -> Parts:
    fault = f"repeat every {run['period']} steps" if run["status"] == "cycle" else "keep moving"
    advice = (
        "Weaken the loop that has no delay, or give a link in it one."
        if "periods" in run
        else "Add a lever inside the loop, or plan for a fixed number of steps, such as: steps = 10"
    )
    return paragraph(
        f"Status: not found. No plan that was tried within the limits lets the map settle: "
        f"its values {fault}, so they meet no goal. {advice}"
    )


def _digits(values: list[float], usual: int) -> int:
    """A move just past a threshold fails if it is rounded, so one of up to 6 digits is shown whole."""
    return 6 if all(float(f"{value:.6g}") == value for value in values) else usual


def target_names(plan: Plan) -> list[str]:
    aim = [plan["aim"]["concept"]] if plan["aim"] else []
    return list(dict.fromkeys([*aim, *(each["concept"] for each in plan["conditions"])]))


def untested(run: Run) -> bool:
    """The goal asks for a confidence and there is nothing to draw."""
    plan = run["plan"]
    return bool(plan["confidence"] and plan["conditions"]) and "assurance" not in plan


def _chance(run: Run, caption: Captions) -> Parts:
    if untested(run):
        return paragraph(UNTESTED)
    plan = run["plan"]
    chance, assurance, confidence = plan["chance"], plan.get("assurance"), plan["confidence"] or 0.0
    if assurance and "worst" in assurance:
        worst = [
            f"{caption(name)} {'does not settle' if value is None else 'is ' + figure(value, digits=6)}"
            for name, value in assurance["worst"].items()
        ]
        how = (
            "It fails for some weights within their bounds."
            if not reaches_goal(plan)
            else "It holds for all weights within their bounds (proved)."
            if assurance["by"] == "proof"
            else "A search found no weights within their bounds for which it fails. That is no proof."
        )
        return paragraph(f"{how} At worst, {listed(worst)}.")
    if chance is None:
        return []
    text = f"Its chance of meeting every condition is {percent(chance)}"
    if assurance:
        least = percent(math.floor(1e5 * assurance["least_chance"]) / 1e5)
        verb = "confirms" if reaches_goal(plan) else "does not confirm"
        text += f" in {assurance['draws']:,} fresh draws, and at least {least} after their sampling error."
        return paragraph(f"{text} That {verb} the {percent(confidence)} asked for.")
    advice = paragraph('The line "confidence = 95%" in the goal asks for a safer plan.')
    return paragraph(f"{text}.") + advice * (reaches_goal(plan) and chance < 0.95)


def _spread(run: Run, caption: Captions) -> Parts:
    if "spread" not in run:
        return draws_note(run)
    names = target_names(run["plan"])
    rows = [
        [caption(name), *figures([run["values"][name], each["p05"], each["p50"], each["p95"]])]
        for name in names
        for each in [run["spread"][name]]
    ]
    lines = table(["Targets at the end", "nominal", "5%", "median", "95%"], rows)
    return lines + draws_note(run) + sensitivity_lines(run, names, caption)


def _held(plan: Plan, caption: Captions) -> Parts:
    rows, unmoved = [], []
    for each in plan["growth"]:
        name, held = caption(each["lever"]), plan["held"].get(each["lever"])
        if held is not None and each["total"]:
            shown = figure(each["start"]), figure(held, digits=_digits([held], 4))
            rows.append([name, *shown, figure(each["total"], signed=True), figure(each["cost"])])
        elif held is not None:
            unmoved.append(name)
    lines = table(["Hold", "from", "at", "change", "cost"], rows) if rows else []
    return lines + (paragraph(f"Held where they were, at no cost: {listed(unmoved)}.") if unmoved else [])


def _changes(run: Run, caption: Captions) -> Parts:
    change, values = run.get("change"), run["values"]
    if not change:
        return []
    rows = [
        [
            caption(name),
            *figures([values[name] - change[name], values[name]]),
            figure(change[name], signed=True),
        ]
        for name in target_names(run["plan"])
    ]
    return table(["Targets", "baseline", "with the plan", "change"], rows)


def _verdict(run: Run, caption: Captions) -> Parts:
    plan, aim = run["plan"], run["plan"]["aim"]
    cost = figure(plan["cost"], digits=5)
    best, found = f"The cheapest plan costs {cost}.", f"This plan meets the goal and costs {cost}."
    if aim:
        value = figure(run["values"][aim["concept"]], digits=5)
        end = "highest" if aim["maximize"] else "lowest"
        best = f"The {end} {caption(aim['concept'])} is {value}, at a cost of {cost}."
        found = f"The {end} {caption(aim['concept'])} found is {value}, at a cost of {cost}."
    lines = paragraph(
        {
            "optimal": f"{best} Status: optimal (proved).",
            "found": f"{found} Status: found (a better one may exist).",
            "infeasible": f"No plan meets this goal. Status: infeasible (proved). The nearest costs {cost}.",
            "not found": "The search found no plan that meets this goal. Status: not found (one may exist). "
            f"The nearest costs {cost}.",
        }[plan["status"]]
    )
    return lines + _chance(run, caption)


def _conditions(run: Run) -> Parts:
    """A settled state has no time."""
    plan, timed = run["plan"], run["status"] != "settled"
    rows = [
        [
            each["text"],
            figure(each["value"], digits=6),
            *[str(each["at"])] * timed,
            "met" if each["met"] else "MISSED",
        ]
        for each in plan["conditions"]
    ]
    value = "nominal" if "assurance" in plan else "value" if reaches_goal(plan) else "closest"
    when = ["period" if "periods" in run else "step"] * timed
    return table(["Condition", value, *when, ""], rows) if rows else []


def _conflict(plan: Plan) -> Parts:
    rows = [[each["text"], _line(each["line"])] for each in plan.get("conflict", ())]
    heading = "These cannot all hold" if plan["status"] == "infeasible" else "It stops at these limits"
    return table([heading, "line"], rows) if rows else []


def _steps(plan: Plan, periods: list[str], caption: Captions) -> Parts:
    rows = [
        [
            caption(name),
            *(shown if step else "-" for shown, step in zip(figures(row, digits=digits), row, strict=True)),
        ]
        for name, steps in plan["steps"].items()
        if any(steps)
        for row, digits in [([*steps, sum(steps)], _digits(steps, 3) if plan["status"] == "found" else 3)]
    ]
    idle = [caption(name) for name, steps in plan["steps"].items() if not any(steps)]
    lines = table(["Raise by", *periods, "total"], rows) if rows else []
    return lines + (paragraph(f"Left as they are: {listed(idle)}.") if idle else [])


def _targets(run: Run, periods: list[str], caption: Captions) -> Parts:
    rows = [[caption(name), *figures(run["trace"][name])] for name in target_names(run["plan"])]
    return table(["Path of the targets", "start", *periods], rows)


def _costs(plan: Plan, periods: list[str]) -> Parts:
    rows = [["Spent", *figures([*plan["cost_by_period"], plan["cost"]])]]
    if plan["period_budget"] or plan["budget"] is not None:
        by_period = figures(plan["period_budget"]) if plan["period_budget"] else [""] * len(periods)
        rows.append(["Budget", *by_period, "" if plan["budget"] is None else figure(plan["budget"])])
    return table(["Cost", *periods, "total"], rows)


def _growth(plan: Plan, caption: Captions) -> Parts:
    rows = [
        [
            caption(each["lever"]),
            figure(each["start"]),
            figure(each["total"], signed=True),
            "from 0" if each["share"] is None else figure(100 * each["share"], signed=True, digits=3) + "%",
            figure(each["cost"]),
        ]
        for each in plan["growth"]
        if (each["total"] or each["cost"]) and each["lever"] in plan["steps"]
    ]
    return table(["Levers by the growth asked", "start", "raised by", "growth", "cost"], rows) if rows else []


def _limits(plan: Plan, caption: Captions) -> Parts:
    limits, verb = plan["limits"], "gains" if plan["aim"] else "saves"
    if not limits:
        return []
    at_margin = limits[0]["relaxed_by"] is None
    rows = []
    for limit in limits:
        by, worth = limit["relaxed_by"] or 1.0, limit["worth"]
        shown = "not known" if worth is None else figure(worth * by)
        rows.append([limit["text"], _line(limit["line"]), *([] if at_margin else [figure(by)]), shown])
    header = ["Limits that bind", "line", *([f"{verb} per unit"] if at_margin else ["relaxed by", verb])]
    notes = [f"Gains are in {caption(plan['aim']['concept'])}."] if plan["aim"] else []
    if at_margin:
        notes.append("These rates hold for a small easing of one limit. A whole unit may be worth less.")
    else:
        notes.append("Each comes from planning again with that one limit relaxed.")
    return table(header, rows) + paragraph(" ".join(notes))


def _line(number: int) -> str:
    return str(number) if number else "--set"
