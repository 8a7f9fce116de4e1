"""A goal's levers as arrays of periods x levers, and what their steps cost."""

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.blocks import Goal


def relaxation(bound: float) -> float:
    """A round amount, a tenth of the bound or less, by which a limit is relaxed to find its worth."""
    size = abs(bound) or 1.0
    return 1.0 if 2 <= size < 100 else float(10.0 ** np.floor(np.log10(size) - 1))


class Levers:
    def __init__(self, goal: Goal) -> None:
        levers, periods = goal.levers, goal.circumstances.settings.periods
        self.whole = np.array([lever.whole for lever in levers], dtype=bool)
        self.cost = np.array([lever.cost for lever in levers])
        self.upkeep = np.array([lever.upkeep for lever in levers])
        low, high = np.array([lever.step for lever in levers]).T
        self.width = np.where(high > low, high - low, 1.0)
        self.may_move = np.array(
            [[not lever.when or time in lever.when.times for lever in levers] for time in periods]
        )
        self.low: Floats = self.may_move * np.where(self.whole, np.ceil(low), low)
        self.high: Floats = self.may_move * np.where(self.whole, np.floor(high), high)

    def costs(self, steps: Floats) -> Floats:
        costs: Floats = self.cost * np.abs(steps) + self.upkeep * np.maximum(np.cumsum(steps, axis=0), 0.0)
        return costs

    def relaxation(self, lever: int, bound: float) -> float:
        return max(1.0, relaxation(bound)) if self.whole[lever] else relaxation(bound)

    def raised(self, most_cost: float, relaxed: bool) -> tuple[Floats, Floats]:
        """Bounds on how far each lever is up and down so far, in any plan that costs no more than that."""
        affordable = np.divide(most_cost, self.cost, out=np.full(len(self.cost), np.inf), where=self.cost > 0)
        bounds = []
        for steps in (self.high, -self.low):
            if relaxed:
                ends = np.abs(steps).max(axis=0)
                more = [self.relaxation(lever, end) if end else 0.0 for lever, end in enumerate(ends)]
                steps = steps + self.may_move * more
            bounds.append(np.clip(np.cumsum(steps, axis=0), 0.0, affordable))
        return bounds[0], bounds[1]
