"""One or two sentences on each block, for a reader who goes no further than the first page."""

from collections.abc import Iterator, Mapping
from typing import Any

from cmlang.studies.results import Results, Run, at_rest, direction, reaches_goal
from cmlang.text import counted, listed
from cmlang.views.captions import Captions
from cmlang.views.layout import cell, figure, percent
from cmlang.views.plans import target_names

_MOST_BLOCKS = 20


def findings(results: Results) -> Iterator[tuple[str, str, str]]:
    """Each block's name, title and finding."""
    caption = Captions(results)
    for name, block in list(results["blocks"].items())[:_MOST_BLOCKS]:
        if "inputs" in block:
            text = _network(block)
        elif "cases" in block:
            text = (
                f"{counted(len(block['cases']), 'case')}, varying {listed(list(block['cases'][0]['vary']))}."
            )
        else:
            text = (_plan if "plan" in block else _scenario)(block, caption)
        yield name, f"{block['kind'].capitalize()} {name}", text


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
    when = f" by {run['periods'][-1]}" if len(run.get("periods", ())) > 1 else ""
    text = f"A plan that costs {figure(plan['cost'])} brings {ends}{when}."
    paid = sorted((each for each in plan["growth"] if each["cost"]), key=lambda each: -each["cost"])
    text += (
        f" The largest item is {caption(paid[0]['lever'])}, at {figure(paid[0]['cost'])}."
        if len(paid) > 1
        else ""
    )
    chance = plan["chance"]
    return text + ("" if chance is None else f" Its chance of meeting every condition is {percent(chance)}.")


def _scenario(run: Run, caption: Captions) -> str:
    change, values = run.get("change"), run["values"]
    if not change:
        return f"{'Its baseline' if at_rest(run) else 'The map'} does not settle, so there is no change to report."
    moved = [name for name in change if name not in run["forced"] and direction(change[name], 1e-9)]
    moved.sort(key=lambda name: -abs(change[name]) / max(1.0, abs(values[name] - change[name])))
    words = [f"{caption(name)} {figure(change[name], signed=True, digits=3)}" for name in moved[:3]]
    return f"The largest effects: {listed(words)}." if moved else "Nothing follows from it."


def _network(result: Mapping[str, Any]) -> str:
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
