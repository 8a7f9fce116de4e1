"""Reads a goal's conditions, levers, aim and budgets."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, cast

from cmlang import limits
from cmlang.diagnostics import Report, Span, error
from cmlang.ir.blocks import Aim, Comparison, Condition, Goal, Lever, Scenario
from cmlang.ir.maps import Bounds, Map
from cmlang.ir.settings import GoalSettings
from cmlang.resolve.checks import check_value, check_when
from cmlang.resolve.cursor import Cursor, present
from cmlang.resolve.names import Names
from cmlang.resolve.precedence import Claim, given_twice, winners
from cmlang.resolve.scenarios import GOAL_SETTINGS, Draft
from cmlang.text import counted, spell

_LARGEST = limits.PLAN_MAGNITUDE
_THOUSANDS = re.compile(r"= *\d\d?(,\d{3})+$")


def _amounts(cursor: Cursor) -> Bounds:
    bounds = cursor.bounds()
    if max(-bounds.low, bounds.high) > _LARGEST:
        raise error(
            f"this is past a plan's limit of {_LARGEST:g} for {cursor.subject}",
            cursor.last,
            "use a larger unit",
        )
    return bounds


LEVER_OPTIONS = {
    "step": _amounts,
    "total": _amounts,
    "in": _amounts,
    "cost": lambda cursor: cursor.number(0, _LARGEST),
    "upkeep": lambda cursor: cursor.number(0, _LARGEST),
    "whole": present,
    "at": Cursor.when,
}


def read_goal(
    draft: Draft,
    circumstances: Scenario,
    map: Map,
    names: Names,
    overrides: Mapping[str, Claim[Any]],
    report: Report,
) -> Goal:
    """`map` has the goal's settings. `overrides` are settings from the command line."""
    lines, errors = draft.lines, report.error_count
    conditions: list[Condition] = []
    levers: dict[int, Lever] = {}
    aims: list[Aim] = []
    words: tuple[Literal["reach", "keep"], ...] = ("reach", "keep")
    for word in words:
        for cursor in lines.cursors(word):
            with report:
                conditions.append(condition := _read_condition(word, cursor, names))
                check_value(map, condition.concept, condition.bound, condition.place, report)
                check_when(condition.when, map.settings, report)
                if condition.when and report.settings_sound and _settles(map):
                    message = "conditions apply to the settled state, and take no at"
                    raise error(message, condition.when.place, "drop it, or give the run an end with steps")
    for cursor in lines.cursors("lever"):
        with report:
            lever = _read_lever(cursor, names, map, report)
            check_when(lever.when, map.settings, report)
            if (first := levers.setdefault(lever.concept, lever)) is not lever:
                given_twice(
                    f"the lever {spell(map.concepts.names[lever.concept])}", first.place, lever.place, report
                )
    for verb, direction in (("maximize", 1), ("minimize", -1)):
        for cursor in lines.cursors(verb):
            with report:
                aims.append(Aim(names.read(cursor), direction, cursor.line))
                cursor.end()
    for aim in aims[1:]:
        given_twice("the aim", aims[0].place, aim.place, report)
    if report.error_count == errors and lines.complete:
        _check_complete(draft, circumstances, bool(conditions or aims), bool(levers), report)

    claims = (claim for claim in draft.settings if claim[0] in GOAL_SETTINGS)
    given = winners(claims, {draft.number: frozenset()}, str, report) | dict(overrides)
    settings = GoalSettings(**{name: claim.value for name, claim in given.items()})
    if (
        settings.confidence
        and not conditions
        and report.error_count == errors
        and "confidence" not in overrides
    ):
        message = "a confidence is the chance to meet a goal's conditions, and this goal has none"
        report.error(message, given["confidence"].place, "add a reach or keep line, or drop the confidence")
    periods = len(map.settings.plan_times)
    if report.settings_sound and settings.period_budget and len(settings.period_budget) not in (1, periods):
        message = (
            f"{counted(len(settings.period_budget), 'budget')} are given for {counted(periods, 'period')}"
        )
        hint = "give one for all periods or one for each; a number has a decimal point, and no comma"
        report.error(message, given["period_budget"].place, hint)
    elif settings.period_budget and _THOUSANDS.search(cast(Span, given["period_budget"].place).text):
        message = f"this is read as {len(settings.period_budget)} budgets, one for each period"
        hint = "a number has no thousands separator; in a list, put a space after each comma"
        report.warn(message, given["period_budget"].place, hint)
    if (len(map.links) + len(map.concepts) + len(levers)) * periods > limits.PLAN_CELLS:
        message = f"(links + concepts + levers) x periods is past a goal's limit of {limits.PLAN_CELLS:,}"
        report.error(message, draft.place, "use fewer periods, or a smaller map")
    conditions.sort(
        key=lambda each: (each.concept, each.word, each.test, each.bound, str(each.when and each.when[0]))
    )
    return Goal(
        circumstances,
        tuple(conditions),
        tuple(levers[concept] for concept in sorted(levers)),
        aims[0] if aims else None,
        settings,
        {name: cast(Span, claim.place) for name, claim in given.items()},
    )


def _check_complete(
    draft: Draft, circumstances: Scenario, asks: bool, has_lever: bool, report: Report
) -> None:
    if circumstances.replays and not (asks and has_lever):
        other = spell(circumstances.replays[0])
        message = f"with replays the plan of {other}, and takes in none of its conditions or levers"
        hint = (
            f"to plan for another budget, list the amounts in {other}, as in vary period_budget = 50, 40;"
            " or copy its lines here in place of with"
        )
        report.error(message, draft.lines.cursors("with")[0].line, hint)
        return
    if not asks:
        report.error("this goal asks for nothing", draft.place, "add a line such as: reach rating >= 40")
    if not has_lever:
        report.error(
            "this goal has no lever", draft.place, "add a line such as: lever staff step 0..20 cost 3"
        )


def _settles(map: Map) -> bool:
    return not (map.settings.dendritic or map.settings.steps)


def _read_condition(word: Literal["reach", "keep"], cursor: Cursor, names: Names) -> Condition:
    concept = names.read(cursor)
    if strict := cursor.accept("<", ">"):
        raise error(f"no plan is the cheapest under {strict}", cursor.last, f"write {strict}=")
    test = cast(Comparison, cursor.expect(">=", "<=", "="))
    bound = cursor.number(-_LARGEST, _LARGEST)
    options, _ = cursor.options({"at": Cursor.when})
    return Condition(word, concept, test, bound, options.get("at"), cursor.line)


def _read_lever(cursor: Cursor, names: Names, map: Map, report: Report) -> Lever:
    concept = names.read(cursor)
    options, places = cursor.options(LEVER_OPTIONS)
    holds = "in" in options
    if holds and map.settings.dendritic:
        hint = "say how far it may move in one period, such as step 0..5, and in all, such as total 0..20"
        raise error("a lever of a dendritic map moves by steps, and takes no in", places["in"], hint)
    if holds:
        for option in (option for option in ("step", "total", "upkeep", "at") if option in options):
            hint = "use in for one value throughout, or step for a move in each step"
            raise error(f"a lever with in keeps one value, and takes no {option}", places[option], hint)
        options["step"], places["step"] = options.pop("in"), places["in"]
        for end in options["step"]:
            check_value(map, concept, end, places["in"], report)
    elif report.settings_sound and _settles(map):
        hint = "give the values that it may be held at, such as in 0..1; or give the run an end with steps"
        raise error(
            "a lever of a map that runs until it settles needs in", places.get("step", cursor.line), hint
        )
    elif "step" not in options:
        raise cursor.wanted("step with how far the lever may move in one period")
    elif "at" in options and options["at"].times[0] == 0 and not map.settings.dendritic:
        raise error("a lever's first move is at step 1", places["at"], "start the range at 1")
    if "whole" in options and math.ceil(options["step"].low) > options["step"].high:
        raise error("this range holds no whole number", places["step"], "widen it, or drop whole")
    return Lever(concept, place=cursor.line, when=options.pop("at", None), holds=holds, **options)
