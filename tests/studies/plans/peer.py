"""A goal with no ranges and no whole levers, as a plain dense program for scipy's linprog."""

import itertools

import numpy as np
from scipy.optimize import linprog

from tests.studies.plans import oracle
from tests.studies.plans.cases import Case


class Peer:
    """Its variables are the steps, their sizes, and the positive part of what is raised so far."""

    def __init__(self, case: Case) -> None:
        count, size = len(case.levers), case.periods * len(case.levers)
        probes = np.vstack([np.zeros(size), np.eye(size)]).reshape(-1, case.periods, count)
        values, _ = oracle.simulate(case, probes)
        step, moved, kept = np.eye(3 * size).reshape(3, case.periods, count, -1)
        raised = step.cumsum(axis=0)
        cost, upkeep = np.array([(lever.cost, lever.upkeep) for lever in case.levers], float).T
        spent = cost @ moved + upkeep @ kept

        def response(name: str, period: int) -> np.ndarray:
            return np.append(values[name][1:, period] - values[name][0, period], np.zeros(2 * size))

        self.rows = [
            (row, 0.0) for row in np.reshape([step - moved, -step - moved, raised - kept], (-1, 3 * size))
        ]
        for each in case.conditions:
            signs = {"<=": [1], ">=": [-1], "=": [1, -1]}[each.test]
            for sign, period in itertools.product(signs, oracle.judged_periods(case, each)):
                gap = each.bound - values[each.name][0, period]
                self.rows.append((sign * response(each.name, period), sign * gap))
        for lever, total in zip(case.levers, raised[-1], strict=True):
            if lever.total:
                self.rows += [(-total, -lever.total[0]), (total, lever.total[1])]
        if case.budget is not None:
            self.rows.append((spent.sum(axis=0), case.budget))
        self.rows += zip(spent, itertools.cycle(case.period_budget or ()), strict=False)
        self.bounds = oracle.step_bounds(case) + [(0, None)] * (2 * size)
        self.objectives = [(spent.sum(axis=0), 0.0)]
        if case.aim:
            name, direction = case.aim
            self.objectives.insert(0, (-direction * response(name, -1), -direction * values[name][0, -1]))

    def best(self, last: np.ndarray | None = None) -> list[float] | None:
        """The least of each objective in turn, and then of `last` x steps."""
        rows, least = list(self.rows), []
        extra = [] if last is None else [(np.append(last, np.zeros(2 * last.size)), 0.0)]
        for objective, constant in self.objectives + extra:
            matrix, most = zip(*rows, strict=True)
            found = linprog(objective, np.array(matrix), most, bounds=self.bounds)
            if found.status == 2:
                return None
            rows.append((objective, found.fun + 1e-11))
            least.append(found.fun + constant)
        return least
