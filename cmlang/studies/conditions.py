"""A goal's conditions as cells: one for each bound in each period."""

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.engine.batch import Outcome
from cmlang.ir.blocks import Condition, Goal, slack
from cmlang.ir.maps import Concepts


def condition_bounds(condition: Condition, concepts: Concepts) -> tuple[float, float]:
    """The bounds on the uncut value. `= the end of the range` is met by anything that is cut to it."""
    bound, exactly = condition.bound, condition.test == "="
    no_low = condition.test == "<=" or (exactly and bound == concepts.low[condition.concept])
    no_high = condition.test == ">=" or (exactly and bound == concepts.high[condition.concept])
    return -np.inf if no_low else bound, np.inf if no_high else bound


class Cells:
    """`condition` numbers each cell's line. `step` counts back from the end of a run, whose last is -1."""

    def __init__(self, goal: Goal, concepts: Concepts) -> None:
        times = goal.circumstances.settings.plan_times
        cells = [
            (number, condition.concept, time - times.stop, side, bound)
            for number, condition in enumerate(goal.conditions)
            for time in condition.periods(times)
            for side, bound in zip((1, -1), condition_bounds(condition, concepts), strict=True)
            if np.isfinite(bound)
        ]
        table = np.array(cells, dtype=float).reshape(-1, 5)
        self.condition, self.concept, self.step, self.side = table[:, :4].astype(np.intp).T
        self.bound = table[:, 4]
        self.slack: Floats = np.array([slack(bound) for bound in self.bound])
        self.need_trace = bool((self.step < -1).any())

    def values(self, outcome: Outcome) -> Floats:
        """cells x runs, before any cut."""
        values: Floats = outcome.uncut[self.step, self.concept]
        return values

    def margins(self, outcome: Outcome) -> Floats:
        """cells x runs: the room to spare, which is below 0 for a miss. A run that never rests has -inf."""
        margins = self.side[:, None] * (self.values(outcome) - self.bound[:, None])
        return np.where(outcome.at_rest, margins, -np.inf)

    def all_met(self, margins: Floats) -> Flags:
        return np.asarray((margins >= -self.slack[:, None]).all(axis=0))
