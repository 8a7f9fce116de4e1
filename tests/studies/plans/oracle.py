"""The dendritic rule and a goal's terms, written from the language's definition alone.

`steps` is always plans x periods x levers, so that brute force judges every plan at once.
"""

import itertools
import math

import numpy as np

from tests.studies.plans.cases import Case, Condition


def simulate(case: Case, steps: np.ndarray) -> tuple[dict, dict]:
    """Each concept's values before and after the cut, as plans x periods."""
    names = [concept.name for concept in case.concepts]
    low, high = np.array([concept.range or (-np.inf, np.inf) for concept in case.concepts], float).T
    given = np.array([concept.value is not None for concept in case.concepts])
    observed = given & [concept.bias is None for concept in case.concepts]
    values = np.array([concept.value or 0 for concept in case.concepts], float)
    bias = np.array([concept.bias or 0 for concept in case.concepts], float)
    weights = np.zeros((3, len(names), len(names)))
    for link in case.links:
        weights[link.delay, names.index(link.source), names.index(link.target)] = link.weight

    def settle(rule, state):
        for _ in range(1000):
            before, uncut = state, rule(state)
            state = np.clip(uncut, low, high)
            if np.allclose(state, before, rtol=1e-15, atol=1e-17):
                break
        return uncut, state

    _, start = settle(lambda x: np.where(given, values, bias + x @ weights.sum(axis=0)), values)
    constant = np.where(observed, values - start @ weights.sum(axis=0), bias)
    cut, uncut = [np.tile(start, (len(steps), 1))] * 2, []
    added = np.zeros_like(cut[0])
    for period in range(1, case.periods + 1):
        added[:, [names.index(lever.name) for lever in case.levers]] += steps[:, period - 1]
        outside, free = constant + cut[-1] @ weights[1] + cut[-2] @ weights[2], np.ones(len(names))
        for each in case.circumstances:
            if each.at[0] <= period <= each.at[1]:
                if each.word == "raise":
                    added[:, names.index(each.name)] += each.amount
                else:
                    outside[:, names.index(each.name)], free[names.index(each.name)] = each.amount, 0
        sums, state = settle(lambda x, b=outside + added, w=weights[0] * free: b + x @ w, cut[-1])
        uncut.append(sums)
        cut.append(state)
    return tuple(dict(zip(names, np.transpose(each, (2, 1, 0)), strict=True)) for each in (uncut, cut[2:]))


def costs(case: Case, steps: np.ndarray) -> np.ndarray:
    """Plans x periods."""
    cost, upkeep = np.array([(lever.cost, lever.upkeep) for lever in case.levers], float).T
    return np.abs(steps) @ cost + np.maximum(steps.cumsum(axis=1), 0) @ upkeep


def widths(case: Case) -> np.ndarray:
    return np.array([lever.step[1] - lever.step[0] or 1 for lever in case.levers], float)


def unevenness(case: Case, steps: np.ndarray) -> np.ndarray:
    return ((steps / widths(case)) ** 2).sum(axis=(1, 2))


def judged_periods(case: Case, condition: Condition) -> list[int]:
    if condition.at:
        return [condition.at - 1]
    return list(range(case.periods)) if condition.word == "keep" else [case.periods - 1]


def misses(case: Case, condition: Condition, uncut: dict, cut: dict) -> np.ndarray:
    """Plans x judged periods. An equation is about the cut value, and only at an end does that differ."""
    periods = judged_periods(case, condition)
    excess = uncut[condition.name][:, periods] - condition.bound
    if condition.test == "=":
        return np.where(cut[condition.name][:, periods] == condition.bound, 0.0, np.abs(excess))
    return np.maximum(0.0, excess if condition.test == "<=" else -excess)


def meets(case: Case, steps: np.ndarray) -> np.ndarray:
    uncut, cut = simulate(case, steps)
    spent = costs(case, steps)
    excesses = [(misses(case, each, uncut, cut).max(axis=1), each.bound) for each in case.conditions]
    if case.budget is not None:
        excesses.append((spent.sum(axis=1) - case.budget, case.budget))
    for period, most in zip(range(case.periods), itertools.cycle(case.period_budget or ()), strict=False):
        excesses.append((spent[:, period] - most, most))
    for lever, total in zip(case.levers, steps.sum(axis=1).T, strict=True):
        if lever.total:
            excesses += [(lever.total[0] - total, lever.total[0]), (total - lever.total[1], lever.total[1])]
    met = np.ones(len(steps), bool)
    for excess, bound in excesses:
        met &= excess <= 1e-7 * max(1, abs(bound))
    return met


def step_bounds(case: Case) -> list[tuple[float, float]]:
    """Period by period, lever by lever."""
    return [
        lever.step if not lever.at or lever.at[0] <= period <= lever.at[1] else (0, 0)
        for period in range(1, case.periods + 1)
        for lever in case.levers
    ]


def whole_plans(case: Case) -> np.ndarray:
    choices = [range(math.ceil(low), math.floor(high) + 1) for low, high in step_bounds(case)]
    return np.array(list(itertools.product(*choices)), float).reshape(-1, case.periods, len(case.levers))


def steps_of(case: Case, plan: dict) -> np.ndarray:
    return np.array([plan["steps"][lever.name] for lever in case.levers]).T[None]


def scores(case: Case, steps: np.ndarray) -> np.ndarray:
    """Plans x (the aim if there is one, cost, unevenness), each to be made small, in that order."""
    aim = [-case.aim[1] * simulate(case, steps)[1][case.aim[0]][:, -1]] if case.aim else []
    return np.transpose([*aim, costs(case, steps).sum(axis=1), unevenness(case, steps)])


def brute_force(case: Case) -> np.ndarray | None:
    """The best scores of any whole plan that meets the goal."""
    steps = whole_plans(case)
    steps = steps[meets(case, steps)]
    if not len(steps):
        return None
    best = scores(case, steps)
    for column in range(best.shape[1]):
        best = best[best[:, column] <= best[:, column].min() + 1e-9]
    return best[0]


def assert_sound(case: Case, plan: dict) -> None:
    """The plan keeps to its levers, meets its goal, and costs what it says."""
    steps = steps_of(case, plan)
    low, high = np.transpose(step_bounds(case))
    whole = steps[..., [lever.whole for lever in case.levers]]
    assert (low <= steps.ravel()).all() and (steps.ravel() <= high).all()
    assert (whole == whole.round()).all()
    assert meets(case, steps)[0]
    np.testing.assert_allclose(plan["cost_by_period"], costs(case, steps)[0], rtol=1e-12)
    np.testing.assert_allclose(plan["cost"], costs(case, steps).sum(), rtol=1e-12)
