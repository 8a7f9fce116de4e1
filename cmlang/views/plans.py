"""A plan as terminal text."""

from cmlang.studies.results import Plan, Run, at_rest, reaches_goal
from cmlang.text import listed
from cmlang.views.layout import figure, figures, table, wrapped
from cmlang.views.runs import Captions, cuts, ending, paths


def plan_lines(run: Run, caption: Captions, trace: bool) -> list[str]:
    plan, periods = run["plan"], [str(period) for period in run["periods"]]
    if not at_rest(run):
        return ending(run)
    sections = [
        _verdict(run, caption),
        _conflict(plan),
        _steps(plan, periods, caption),
        _targets(run, periods, caption),
        _costs(plan, periods),
        _growth(plan, caption),
        _limits(plan, caption),
        paths(run, run["values"], caption) if trace else [],
    ]
    return [line for section in sections if section for line in ["", *section]][1:] + cuts(
        run["cuts"], caption
    )


def _verdict(run: Run, caption: Captions) -> list[str]:
    plan, aim = run["plan"], run["plan"]["aim"]
    cost = figure(plan["cost"], digits=5)
    best = f"The cheapest plan costs {cost}."
    if aim:
        value = figure(run["values"][aim["concept"]], digits=5)
        end = "highest" if aim["maximize"] else "lowest"
        best = f"The {end} {caption(aim['concept'])} is {value}, at a cost of {cost}."
    lines = wrapped(
        {
            "optimal": f"{best} Status: optimal (proved).",
            "found": f"This plan meets the goal and costs {cost}. Status: found (a better one may exist).",
            "infeasible": f"No plan meets this goal. Status: infeasible (proved). The nearest costs {cost}.",
            "not found": f"Status: not found, though a plan may exist. The nearest costs {cost}.",
        }[plan["status"]]
    )
    rows = [
        [each["text"], figure(each["value"], digits=6), str(each["at"]), "met" if each["met"] else "MISSED"]
        for each in plan["conditions"]
    ]
    value = "value" if reaches_goal(plan) else "closest"
    return lines + (["", *table(["Condition", value, "period", ""], rows)] if rows else [])


def _conflict(plan: Plan) -> list[str]:
    rows = [[each["text"], _line(each["line"])] for each in plan.get("conflict", ())]
    return table(["These cannot all hold", "line"], rows) if rows else []


def _steps(plan: Plan, periods: list[str], caption: Captions) -> list[str]:
    rows = [
        [
            caption(name),
            *(shown if step else "-" for shown, step in zip(figures(row, digits=3), row, strict=True)),
        ]
        for name, steps in plan["steps"].items()
        if any(steps)
        for row in [[*steps, sum(steps)]]
    ]
    idle = [caption(name) for name, steps in plan["steps"].items() if not any(steps)]
    lines = table(["Raise by", *periods, "total"], rows) if rows else []
    return lines + (wrapped(f"Left as they are: {listed(idle)}.") if idle else [])


def _targets(run: Run, periods: list[str], caption: Captions) -> list[str]:
    plan = run["plan"]
    names = [
        *([plan["aim"]["concept"]] if plan["aim"] else []),
        *(each["concept"] for each in plan["conditions"]),
    ]
    rows = [[caption(name), *figures(run["trace"][name])] for name in dict.fromkeys(names)]
    return table(["Path of the targets", "start", *periods], rows)


def _costs(plan: Plan, periods: list[str]) -> list[str]:
    rows = [["Spent", *figures([*plan["cost_by_period"], plan["cost"]])]]
    if plan["period_budget"] or plan["budget"] is not None:
        by_period = figures(plan["period_budget"]) if plan["period_budget"] else [""] * len(periods)
        rows.append(["Budget", *by_period, "" if plan["budget"] is None else figure(plan["budget"])])
    return table(["Cost", *periods, "total"], rows)


def _growth(plan: Plan, caption: Captions) -> list[str]:
    rows = [
        [
            caption(each["lever"]),
            figure(each["start"]),
            figure(each["total"], signed=True),
            "from 0" if each["share"] is None else figure(100 * each["share"], signed=True, digits=3) + "%",
            figure(each["cost"]),
        ]
        for each in plan["growth"]
        if each["total"] or each["cost"]
    ]
    return table(["Levers by the growth asked", "start", "raised by", "growth", "cost"], rows) if rows else []


def _limits(plan: Plan, caption: Captions) -> list[str]:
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
    return table(header, rows) + wrapped(" ".join(notes))


def _line(number: int) -> str:
    return str(number) if number else "--set"
