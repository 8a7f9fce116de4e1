"""One or two sentences on each block, for a reader who goes no further than the first page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cmlang.networks.base import Solver
from cmlang.networks.kinds import block_kind
from cmlang.studies.results import (
    Results,
    Run,
    at_rest,
    choice_text,
    direction,
    is_network,
    reaches_goal,
    runs_of,
)
from cmlang.text import counted, exact, listed
from cmlang.views.captions import Captions
from cmlang.views.layout import cell, figure, percent
from cmlang.views.plans import UNTESTED, target_names, untested
from cmlang.views.spreads import likelier_way, varies

_MOST_BLOCKS = 20


def findings(results: Results) -> Iterator[tuple[str, str, str]]:
    """Each block's name, title and finding."""
    caption = Captions(results)
    for name, block in list(results["blocks"].items())[:_MOST_BLOCKS]:
        if is_network(block):
            text = _network(block)
        elif "cases" in block:
            text = _sweep(block["cases"], caption)
        else:
            text = (_plan if "plan" in block else _scenario)(block, caption)
        if outside := dict.fromkeys(
            each["input"] for run in runs_of(block) for each in run.get("outside", ())
        ):
            inputs = listed(list(map(caption, outside)), most=3)
            text += f" This takes {inputs} outside a network's training data, so the result is a guess."
        yield name, f"{block['kind'].capitalize()} {name}", text


def aim_in_words(run: Run, caption: Captions) -> str:
    """What a goal is after, for its heading: its aim or its first condition, and its confidence."""
    plan, periods = run["plan"], run.get("periods", [])
    if aim := plan["aim"]:
        text, when = f"the {'highest' if aim['maximize'] else 'lowest'} {caption(aim['concept'])}", periods
    elif plan["conditions"]:
        first = plan["conditions"][0]
        sign = re.findall("[<>]?=|[<>]", first["text"])[-1].replace(">=", "≥").replace("<=", "≤")
        text, when = f"{caption(first['concept'])} {sign} {exact(first['bound'])}", first["times"]
    else:
        return ""
    if len(periods) > 1:
        text += (
            f" in {_period(when[-1])}" if aim or len(when) == 1 else f" from {_period(when[0])} to {when[-1]}"
        )
    confident = plan["confidence"] and "confidence" not in run.get("vary", ())
    return text + (f", with {percent(plan['confidence'] or 0.0)} confidence" if confident else "")


def _period(number: int) -> str:
    """A year speaks for itself."""
    return str(number) if number >= 1000 else f"period {number}"


def _sweep(cases: list[Run], caption: Captions) -> str:
    text = f"{counted(len(cases), 'case')}, varying {listed(list(map(caption, cases[0]['vary'])))}."
    if "plan" not in cases[0]:
        return text
    met = [run for run in cases if reaches_goal(run["plan"])]
    if missed := [choice_text(run["vary"]) for run in cases if not reaches_goal(run["plan"])]:
        where = (
            f"for {'; nor for '.join(missed)}" if met and len(missed) <= 3 else f"in {len(missed):,} of them"
        )
        text += f" No plan was found {where}."
    if not met:
        return text
    which = "The plans cost" if len(met) > 1 else f"The plan for {choice_text(met[0]['vary'])} costs"
    text += f" {which} {_span([run['plan']['cost'] for run in met])}"
    if aim := cases[0]["plan"]["aim"]:
        text += (
            f", and {caption(aim['concept'])} ends at {_span([run['values'][aim['concept']] for run in met])}"
        )
    return f"{text}."


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys([figure(min(values)), figure(max(values))]))


def _plan(run: Run, caption: Captions) -> str:
    plan = run["plan"]
    if not reaches_goal(plan):
        return (
            "No plan can meet this goal."
            if plan["status"] == "infeasible"
            else "No plan was found for this goal."
        )
    ends = listed(
        [f"{caption(name)} to {figure(run['values'][name])}" for name in target_names(plan)], most=3
    )
    when = f" by {_period(run['periods'][-1])}" if len(run.get("periods", ())) > 1 else ""
    text = f"A plan that costs {figure(plan['cost'])} brings {ends}{when}."
    paid = sorted((each for each in plan["growth"] if each["cost"]), key=lambda each: -each["cost"])
    text += (
        f" Its largest item, {caption(paid[0]['lever'])}, costs {figure(paid[0]['cost'])}."
        if len(paid) > 1
        else ""
    )
    if untested(run):
        return f"{text} {UNTESTED}"
    chance = plan["chance"]
    return text + ("" if chance is None else f" Its chance of meeting every condition is {percent(chance)}.")


def _scenario(run: Run, caption: Captions) -> str:
    change, values = run.get("change"), run["values"]
    if not change:
        which = "Its baseline" if at_rest(run) else "The map"
        return f"{which} does not settle, so there is no change to report."
    moved = [name for name in change if name not in run["forced"] and direction(change[name], 1e-9)]
    moved.sort(key=lambda name: -abs(change[name]) / max(1.0, abs(values[name] - change[name])))
    if not moved:
        return "No other concept changes." if run["forced"] else "Nothing changes."
    words, spread = [], run.get("change_spread", {})
    for name in moved[:3]:
        words.append(f"{caption(name)} {figure(change[name], signed=True, digits=3)}")
        # An effect whose very direction is in doubt must not read as a fact.
        if name in spread and varies(each := spread[name]) and each["p05"] < 0 < each["p95"]:
            words[-1] += f" (chance: {likelier_way(each)})"
    given = [f"{caption(name)} at {figure(values[name])}" for name in run["forced"]]
    given = given if "periods" not in run else list(map(caption, run["forced"]))
    lead = "With" if "periods" not in run else "From the change in"
    opening = f"{lead} {listed(given, most=3)}, the" if given else "The"
    return f"{opening} largest {'effects are' if len(words) > 1 else 'effect is'} {listed(words)}."


def _network(result: Mapping[str, Any]) -> str:
    if isinstance(kind := block_kind(result["kind"]), Solver):
        return kind.summary(dict(result))
    if "naive" not in result:
        inputs = counted(len(result["inputs"]), "input")
        return f"Learned from {counted(result['train']['rows'], 'row')} of {inputs}."
    part, naive = "test" if "test" in result else "train", result["naive"]
    rows = counted(result[part]["rows"], "test row" if part == "test" else "training row")
    if "classes" in result:
        ours, theirs = percent(result[part]["accuracy"]), percent(naive["accuracy"])
        return f"It classifies {ours} of {rows} rightly, against {theirs} for guessing {naive['by']}."
    ours, theirs = cell(result[part]["rmse"], 3), cell(naive["rmse"], 3)
    return f"Its typical error (RMSE) on {rows} is {ours}, against {theirs} for guessing {naive['by']}."
