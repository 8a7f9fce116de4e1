"""A goal that runs out of time still gives its best plan, and never calls it proved."""

import time

import numpy as np
import pytest
from scipy.optimize import linprog

from cmlang import limits
from tests.studies.plans.cases import planned

# A knapsack with many rows whose prices follow its weights, which HiGHS takes minutes to prove.
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.integers(10, 100, (8, 50)) / 1e4
COSTS = (1e4 * WEIGHTS.sum(axis=0)).round() + RANDOM.integers(0, 10, 50)
NEEDED = (0.9 * WEIGHTS.sum(axis=1)).round(4)


def planned_in(seconds, monkeypatch, squashed=False, confidence=None):
    """The plan and its steps. With a confidence, the sums pass through a weight of 0.9..1.1."""
    lines = ["rule = dendritic", *(f"concept x{at} = 0" for at in range(len(COSTS)))]
    for row, weights in enumerate(WEIGHTS):
        lines += [f"concept s{row}", f"concept t{row}" + " squash tanh" * squashed]
        lines += [f"x{at} -> s{row} : {weight}" for at, weight in enumerate(weights)]
        lines += [f"s{row} -> t{row} : {'0.9..1.1' if confidence else 1}"]
    lines += ["goal g {", f"confidence = {confidence:.0%}" if confidence else ""]
    lines += [f"reach t{row} >= {each}" for row, each in enumerate(np.tanh(NEEDED) if squashed else NEEDED)]
    lines += [f"lever x{at} step 0..2 whole cost {cost}" for at, cost in enumerate(COSTS)]
    monkeypatch.setattr(limits, "SOLVER_SECONDS", seconds)
    began = time.process_time()
    plan = planned("\n".join([*lines, "}"]))
    # Loading the solvers and confirming a plan come on top of the limit.
    assert time.process_time() - began < 2 * seconds + 8
    return plan, np.array([plan["steps"][f"x{at}"][0] for at in range(len(COSTS))])


def test_the_exact_solver_gives_the_best_plan_so_far(monkeypatch):
    plan, steps = planned_in(1.0, monkeypatch)
    fractional = linprog(COSTS, -WEIGHTS, -NEEDED, bounds=(0, 2)).fun
    assert plan["status"] == "found"
    assert (WEIGHTS @ steps >= NEEDED - 1e-7).all()
    assert fractional <= plan["cost"] == COSTS @ steps <= 1.1 * fractional


@pytest.mark.parametrize("seconds", [0.0, 0.3])
@pytest.mark.parametrize("confidence", [None, 0.95, 1.0])
@pytest.mark.parametrize("squashed", [False, True])
def test_a_plan_that_was_cut_short_meets_its_goal(monkeypatch, squashed, confidence, seconds):
    plan, steps = planned_in(seconds, monkeypatch, squashed, confidence)
    least_weights = (NEEDED - 1e-6) / (WEIGHTS @ steps)
    assert plan["status"] == "found"
    assert (steps == steps.round()).all()
    if confidence:
        assert ((1.1 - least_weights) / 0.2).clip(0, 1).prod() >= confidence
    else:
        assert least_weights.max() <= 1
