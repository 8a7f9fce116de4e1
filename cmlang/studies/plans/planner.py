"""Chooses how a goal is planned."""

from typing import TYPE_CHECKING

import numpy as np

from cmlang import limits
from cmlang.ir.blocks import Goal
from cmlang.studies.plans.exact import ExactPlanner
from cmlang.studies.plans.moves import Moves
from cmlang.studies.plans.replay import Replay
from cmlang.studies.plans.situation import Situation
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.results import Run
from cmlang.studies.simulator import Simulator
from cmlang.workers import Workers

if TYPE_CHECKING:
    from cmlang.studies.plans.trials import Trials


def plan(goal: Goal, simulator: Simulator, workers: Workers) -> tuple[Run, Moves]:
    deadline = Deadline(limits.SOLVER_SECONDS)
    if confidence := goal.conditions and goal.settings.confidence:
        from cmlang.studies.plans.trials import Trials

        trials = Trials(goal, simulator)
    if not confidence or not trials.drawn.sources:
        run, replay = _nominal(goal, simulator, deadline)
    elif confidence < 1:
        run, replay = _likely(trials, confidence, workers, deadline)
    else:
        run, replay = _certain(trials, deadline)
    return run, replay.moves


def _nominal(goal: Goal, simulator: Simulator, deadline: Deadline) -> tuple[Run, Replay]:
    return _exact(goal, simulator, deadline) or _searched(goal, simulator, deadline)


def _exact(goal: Goal, simulator: Simulator, deadline: Deadline) -> tuple[Run, Replay] | None:
    if goal.circumstances.settings.dendritic and not len(
        (situation := Situation(goal, simulator)).nonlinear()
    ):
        return ExactPlanner(goal, situation, simulator, deadline).plan()
    return None


def _searched(goal: Goal, simulator: Simulator, deadline: Deadline) -> tuple[Run, Replay]:
    from cmlang.studies.plans.search import Against, searched
    from cmlang.studies.plans.trials import Trials

    trials = Trials(goal, simulator)
    found, _ = searched(Against(trials), deadline)
    replay = Replay.tidied(goal, trials.choices.steps(found), simulator)
    return replay.search_result(replay.meets_goal), replay


def _likely(trials: "Trials", confidence: float, workers: Workers, deadline: Deadline) -> tuple[Run, Replay]:
    from cmlang.studies.plans.confidence import likely_plan

    _, nominal = _nominal(trials.goal, trials.simulator, deadline.further())
    start = nominal.steps[trials.choices.levers.may_move]
    found = likely_plan(trials, start, confidence, workers, deadline)
    replay = Replay(trials.goal, trials.choices.steps(found.plan), trials.simulator)
    run = replay.search_result(found.least_chance >= confidence and replay.within_limits)
    run["plan"]["chance"] = found.met / found.draws
    run["plan"]["assurance"] = {"by": "draws", "draws": found.draws, "least_chance": found.least_chance}
    return run, replay


def _certain(trials: "Trials", deadline: Deadline) -> tuple[Run, Replay]:
    """The best plan for one set of weights, if it holds for all, is the best of those that hold for all."""
    from cmlang.studies.plans.worst_case import Adversary, under_weights

    goal, cells, may_move = trials.goal, trials.cells, trials.choices.levers.may_move
    adversary = Adversary(trials)
    run, nominal = _nominal(goal, trials.simulator, deadline.further())
    found, exact = nominal.steps[may_move], run["plan"] if run["plan"]["status"] == "infeasible" else None
    for _ in range(3 * (goal.circumstances.settings.dendritic and not exact)):
        corner = adversary.worst_corner(found)
        if not deadline.left or np.isinf(trials.run(found[:, None], corner).margins).any():
            break
        if not (tried := _exact(*under_weights(trials, corner), Deadline(deadline.left / 2))):
            break
        status, found = tried[0]["plan"]["status"], tried[1].steps[may_move]
        solved = status in ("optimal", "found") and not goal.aim and adversary.proves(found)
        if solved or status == "infeasible":
            exact = tried[0]["plan"]
            break
    if exact:
        margins = adversary.attack(found, with_draws=False).margins
    else:
        found, margins = adversary.withstood(found, deadline)
    replay = Replay(goal, trials.choices.steps(found), trials.simulator)
    holds = bool((margins >= -cells.slack).all()) and replay.within_limits
    run = replay.search_result(holds)
    result = run["plan"]
    if exact:
        result["status"], result["limits"] = exact["status"], exact["limits"]
        if "conflict" in exact:
            result["conflict"] = exact["conflict"]
    names, worst = trials.form.concepts.names, {}
    for cell in np.argsort(-margins / cells.slack, kind="stable").tolist():
        value = cells.bound[cell] + cells.side[cell] * margins[cell]
        worst[names[cells.concept[cell]]] = float(value) if np.isfinite(value) else None
    proved = result["status"] == "infeasible" or (holds and adversary.proves(found))
    result["assurance"] = {"by": "proof" if proved else "search", "worst": worst}
    if holds:
        result["chance"] = 1.0
    return run, replay
