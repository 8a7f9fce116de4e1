"""Warnings about lines that are allowed, but cannot do what their writer hoped."""

from functools import cache

import numpy as np

from cmlang.diagnostics import Report
from cmlang.engine.contraction import contracts
from cmlang.engine.form import MatrixForm
from cmlang.engine.graph import components, reachable
from cmlang.ir.blocks import Goal, Model, Scenario, cases_of, scenario_of
from cmlang.ir.settings import MapSettings
from cmlang.studies.simulator import Simulator
from cmlang.text import spell

_MOST_NAMED = 20


def advise(model: Model, simulator: Simulator, report: Report) -> None:
    """`simulator` holds the pruned map."""
    forgets_start = cache(lambda settings: _forgets_start(simulator.form(settings)))
    if model.map.settings.dendritic:
        _warn_of_idle_starts(model, simulator, report)
    for block in model.blocks.values():
        if isinstance(case := cases_of(block)[0], Goal):
            _warn_of_idle_levers(case, simulator, report)
        elif isinstance(block, Scenario) and (
            reason := _why_idle(block, simulator, block.starts != () and forgets_start(block.settings))
        ):
            report.warn(f"the scenario {spell(block.name)} can change nothing", block.place, reason)


def _warn_of_idle_starts(model: Model, simulator: Simulator, report: Report) -> None:
    """Another starting value looks like a cut or a rise, but observed concepts feel only later changes."""
    concepts = model.map.concepts
    for concept in model.set_by_caller:
        form = simulator.form(model.map.settings)
        fed = form.targets[form.sources == concept]
        reads_history = concept in form.histories
        if len(fed) and form.observed[fed].all() and form.observed[concept] and not reads_history:
            name, other = spell(concepts.names[concept]), spell(concepts.names[fed[0]])
            message = f"this only moves the start of {name}, and {other} follows changes from the start"
            hint = f"to see what a change does, use a scenario with a line such as: raise {name} by -20%"
            report.warn(message, concepts[concept].places["value"], hint)


def warn_of_lone_concepts(model: Model, report: Report) -> None:
    concepts = model.map.concepts
    linked = np.zeros(len(concepts), dtype=bool)
    for links in {model.map.links, *(scenario_of(block).links for block in model.blocks.values())}:
        linked[links.source] = linked[links.target] = True
    linked[model.map.reads[0]] = linked[model.map.reads[1]] = True
    lone = concepts.listing[~linked[concepts.listing]].tolist()
    for at in lone[:_MOST_NAMED]:
        others = len(lone) - _MOST_NAMED if at == lone[:_MOST_NAMED][-1] else 0
        message = f"{spell(concepts.names[at])} has no links" + (
            f", nor do {others:,} more" if others > 0 else ""
        )
        report.warn(message, concepts[at].place, "link it to another concept, or take it out")


def _why_idle(scenario: Scenario, simulator: Simulator, forgets_start: bool) -> str | None:
    map, settings = simulator.map, scenario.settings
    if scenario.replays or _behaviour(settings) != _behaviour(map.settings):
        return None
    form = simulator.form(settings)
    start, reasons = form.stated_start, []
    for hold in scenario.holds:
        steady = form.fixed[hold.concept] or (form.observed[hold.concept] and map.drivers[hold.concept])
        if not steady or hold.value != start[hold.concept]:
            return None
        reasons.append(f"{spell(map.concepts.names[hold.concept])} is at that value already")
    for each in scenario.raises:
        if each.amount and not (
            each.percent and settings.dendritic and map.concepts.value[each.concept] == 0
        ):
            return None
        reasons.append(f"it raises {spell(map.concepts.names[each.concept])} by 0")
    for restart in scenario.starts:
        name = spell(map.concepts.names[restart.concept])
        if restart.value == start[restart.concept]:
            reasons.append(f"{name} starts at that value already")
        elif forgets_start and not form.fixed[restart.concept]:
            reasons.append(
                f"this map settles in the same state from any start; to keep {name} there, use hold"
            )
        else:
            return None
    if len(scenario.links):
        new, old = simulator.form(settings, scenario.links).links, form.links
        if not all(np.array_equal(*pair) for pair in ((new.keys(), old.keys()), (new.weight, old.weight))):
            return None
        if new.stated.tolist() != old.stated.tolist():
            return None
        reasons.append("its links are the model's own, or feed a held concept")
    return reasons[0] if reasons else "give it a hold, a raise, a link or a setting of its own"


def _behaviour(settings: MapSettings) -> dict[str, object]:
    return vars(settings) | {"title": None, "squash": settings.default_squash}


def _forgets_start(form: MatrixForm) -> bool:
    return form.settings.steps is None and contracts(form, form.links.weight)


def _warn_of_idle_levers(goal: Goal, simulator: Simulator, report: Report) -> None:
    form = simulator.form(goal.circumstances.settings, goal.circumstances.links)
    wanted, links = form.concepts.marked(np.array(goal.targets, dtype=np.intp)), form.links
    if not (form.settings.dendritic or form.settings.steps or contracts(form, links.weight)):
        parts = components(form.size, form.sources, form.targets)
        wanted |= parts.loop[parts.label]  # holding such a concept may be what lets the map settle
    useful = reachable(wanted, form.targets, form.sources)
    for lever in goal.levers:
        if not useful[lever.concept]:
            message = f"no link leads from the lever {spell(form.concepts.names[lever.concept])} to this goal"
            report.warn(message, lever.place, "check its links, and whether prune or held has cut them off")
