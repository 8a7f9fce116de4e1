"""Polishes a plan in a smooth map with SciPy's SLSQP, as if no lever had to be whole."""

import warnings
from contextlib import suppress
from functools import lru_cache

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize

from cmlang.arrays import Floats
from cmlang.studies.plans.program import Builder
from cmlang.studies.plans.scales import UNITS
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.trials import Trials

# SLSQP's work grows as the cube of this.
MOST_MOVES = 150
# At a kink it spends ten runs on each step, and gets nowhere.
_MOST_RUNS = 80


def polished(trials: Trials, plan: Floats, scales: Floats, deadline: Deadline) -> Floats:
    """`scales` are the cells' own sizes. SLSQP may end anywhere, so the caller judges the answer."""
    choices, builder = trials.choices, Builder()
    columns = choices.add_to(builder, trials.sizes, choices.low, choices.high, whole=False)
    program, unit = builder.build()[:2]
    unit = unit * UNITS

    def plan_at(key: bytes) -> Floats:
        return np.clip((np.frombuffer(key) * unit)[columns.moves], choices.low, choices.high)

    # Both give a row for each cell, and a last one for the aim.
    @lru_cache(maxsize=1)
    def values(key: bytes) -> Floats:
        if not deadline.left or values.cache_info().misses > _MOST_RUNS:
            raise TimeoutError
        return np.nan_to_num(np.vstack(trials.run(plan_at(key)[:, None]))[:, 0], neginf=-1e6)

    @lru_cache(maxsize=1)
    def slopes(key: bytes) -> Floats:
        found, matrix = trials.slopes(plan_at(key)), np.zeros((len(scales) + 1, len(unit)))
        matrix[:, columns.moves] = np.vstack([found.margins[:, :, 0], found.aim[:, 0]]) * unit[columns.moves]
        return matrix

    start, prices = choices.point(plan, columns, unit), program.row(int(columns.cost_row))
    prices /= np.abs(prices).max() or 1.0
    aim_scale = np.abs(slopes(start.tobytes())[-1]).max() or 1.0

    def objective(point: Floats) -> float:
        return float(-values(point.tobytes())[-1] / aim_scale if trials.goal.aim else prices @ point)

    def gradient(point: Floats) -> Floats:
        return -slopes(point.tobytes())[-1] / aim_scale if trials.goal.aim else prices.copy()

    limited = np.isfinite(program.row_low) | np.isfinite(program.row_high)
    constraints: list[object] = []
    if len(scales):
        constraints.append(
            {
                "type": "ineq",
                "fun": lambda point: values(point.tobytes())[:-1] / scales,
                "jac": lambda point: slopes(point.tobytes())[:-1] / scales[:, None],
            }
        )
    if limited.any():
        ends = (bounds[limited] / UNITS for bounds in (program.row_low, program.row_high))
        constraints.append(LinearConstraint(program.matrix[limited].toarray(), *ends))
    points = [start]
    # SLSQP warns of steps that it has cut back to the bounds.
    with warnings.catch_warnings(action="ignore"), suppress(TimeoutError):
        found = minimize(
            objective,
            start,
            method="SLSQP",
            jac=gradient,
            bounds=Bounds(program.low / UNITS, program.high / UNITS),
            constraints=constraints,
            callback=lambda point: points.append(point.copy()),
            options={"ftol": 1e-10, "maxiter": 60},
        )
        points.append(found.x)
    return plan_at(points[-1].tobytes()) if np.isfinite(points[-1]).all() else plan
