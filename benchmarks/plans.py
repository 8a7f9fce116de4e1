"""A plan for 100 levers, 300 concepts and 10 periods, against a hand-written sparse LP of it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import cmlang
from benchmarks.maps import map_lines
from benchmarks.timing import Comparison, fastest
from cmlang.arrays import Floats

LEVERS, CONCEPTS, PERIODS, MOST_STEP = 100, 300, 10, 2


def layered_weights() -> Floats:
    """Levers, two layers of factors and the target, which is the last concept."""
    random, weights = np.random.default_rng(5), np.zeros((CONCEPTS, CONCEPTS))
    for causes, effects in ((range(100), range(100, 220)), (range(100, 220), range(220, 299))):
        for cause in causes:
            weights[cause, random.choice(effects, 4, replace=False)] = random.integers(1, 9, 4) / 16
    weights[220:299, -1] = 1 / 8
    return weights


def hand_written(weights: Floats, costs: Floats, wanted: float, period_budget: float) -> float:
    """Its variables are the steps, then each concept's change in each period."""
    each, so_far = sparse.eye_array(PERIODS), np.tril(np.ones((PERIODS, PERIODS)))
    raises = sparse.kron(so_far, sparse.eye_array(CONCEPTS, LEVERS))
    flows = sparse.hstack([-raises, sparse.kron(each, sparse.csr_array(np.eye(CONCEPTS) - weights.T))])
    spending = sparse.hstack(
        [sparse.kron(each, costs[None]), sparse.csr_array((PERIODS, PERIODS * CONCEPTS))]
    )
    bounds = (
        [(0, MOST_STEP)] * (PERIODS * LEVERS) + [(None, None)] * (PERIODS * CONCEPTS - 1) + [(wanted, None)]
    )
    objective = np.concatenate([np.tile(costs, PERIODS), np.zeros(PERIODS * CONCEPTS)])
    return linprog(
        objective, spending, [period_budget] * PERIODS, flows, np.zeros(flows.shape[0]), bounds
    ).fun


def compare(_: Path) -> Iterator[Comparison]:
    weights = layered_weights()
    effects = np.linalg.inv(np.eye(CONCEPTS) - weights)[:LEVERS, -1]
    wanted = round(0.4 * PERIODS * MOST_STEP * effects.sum())
    # With costs in proportion to effects, all 1,000 steps tie.
    for kind, costs in (("every lever tied", 4 * effects), ("equal prices", np.ones(LEVERS))):
        period_budget = round(0.6 * MOST_STEP * costs.sum())
        lines = [f"{line} = 50" if line.startswith("concept") else line for line in map_lines(weights)]
        lines += ["rule = dendritic", f"periods = 1..{PERIODS}", "goal up {", f"reach c299 >= {50 + wanted}"]
        lines += [f"lever c{lever} step 0..{MOST_STEP} cost {cost}" for lever, cost in enumerate(costs)]
        model = cmlang.loads("\n".join([*lines, f"period_budget = {period_budget}", "}"]))
        problem = weights, costs, wanted, period_budget
        np.testing.assert_allclose(model.run().blocks["up"]["plan"]["cost"], hand_written(*problem), 1e-7)
        times = fastest(model.run, lambda problem=problem: hand_written(*problem))
        yield Comparison(f"100-lever plan, {kind}", "a hand-written sparse LP", *times, target=5)
