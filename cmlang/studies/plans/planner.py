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
    run, replay = _exact(goal, simulator) or _searched(goal, simulator)
    confidence = goal.settings.confidence
    if confidence and goal.conditions:
        from cmlang.studies.plans.trials import Trials

        trials = Trials(goal, simulator)
        if not trials.drawn.sources:
            run["plan"]["chance"] = float(replay.meets_conditions)
        elif confidence < 1:
            run, replay = _likely(trials, replay, confidence, workers)
        else:
            run, replay = _certain(trials, run, replay)
    return run, replay.moves


def _exact(goal: Goal, simulator: Simulator) -> tuple[Run, Replay] | None:
    if goal.circumstances.settings.dendritic and not len(
        (situation := Situation(goal, simulator)).nonlinear()
    ):
        return ExactPlanner(goal, situation, simulator).plan()
    return None


def _searched(goal: Goal, simulator: Simulator) -> tuple[Run, Replay]:
    from cmlang.studies.plans.search import Against, searched
    from cmlang.studies.plans.trials import Trials

    trials = Trials(goal, simulator)
    found, _ = searched(Against(trials), Deadline(limits.SOLVER_SECONDS))
    replay = Replay.tidied(goal, trials.choices.steps(found), simulator)
    return replay.search_result(replay.meets_goal), replay


def _likely(trials: "Trials", nominal: Replay, confidence: float, workers: Workers) -> tuple[Run, Replay]:
    from cmlang.studies.plans.confidence import likely_plan

    start = nominal.steps[trials.choices.levers.may_move]
    found = likely_plan(trials, start, confidence, workers, Deadline(limits.SOLVER_SECONDS))
    replay = Replay(trials.goal, trials.choices.steps(found.plan), trials.simulator)
    run = replay.search_result(found.least_chance >= confidence and replay.within_limits)
    run["plan"]["chance"] = found.met / found.draws
    run["plan"]["assurance"] = {"by": "draws", "draws": found.draws, "least_chance": found.least_chance}
    return run, replay


def _certain(trials: "Trials", run: Run, nominal: Replay) -> tuple[Run, Replay]:
    """The best plan for one set of weights, if it holds for all, is the best of those that hold for all."""
    from cmlang.studies.plans.worst_case import Adversary, under_weights

    goal, cells, may_move = trials.goal, trials.cells, trials.choices.levers.may_move
    adversary, found, exact = Adversary(trials), nominal.steps[may_move], None
    if run["plan"]["status"] == "infeasible":
        return run, nominal
    for _ in range(3 * goal.circumstances.settings.dendritic):
        attack = adversary.attack(found, with_draws=False)
        if np.isinf(trials.run(found[:, None], attack.joined).margins).any():
            break
        if not (tried := _exact(*under_weights(trials, attack.joined))):
            break
        status, found = tried[0]["plan"]["status"], tried[1].steps[may_move]
        if status == "infeasible" or (status == "optimal" and not goal.aim and adversary.proves(found)):
            exact = tried[0]["plan"]
            break
    if exact:
        margins = adversary.attack(found, with_draws=False).margins
    else:
        found, margins = adversary.withstood(found, Deadline(limits.SOLVER_SECONDS))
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
