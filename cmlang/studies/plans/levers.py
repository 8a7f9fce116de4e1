"""A goal's levers as arrays of periods x levers, and what their steps cost."""

from collections.abc import Iterator

import numpy as np

from cmlang.arrays import Floats
from cmlang.diagnostics import Span
from cmlang.ir.blocks import Goal, slack
from cmlang.studies.simulator import Simulator
from cmlang.text import exact


def relaxation(bound: float) -> float:
    """A round amount, a tenth of the bound or less, by which a limit is relaxed to find its worth."""
    size = abs(bound) or 1.0
    return 1.0 if 2 <= size < 100 else float(10.0 ** np.floor(np.log10(size) - 1))


def levers_of(goal: Goal, simulator: Simulator) -> "Levers":
    return Levers(goal, simulator.reference(goal.circumstances.settings))


class Levers:
    """A lever that holds has its value in the first period, and is paid for from its `origin`."""

    def __init__(self, goal: Goal, reference: Floats | None = None) -> None:
        levers, periods = goal.levers, goal.circumstances.settings.plan_times
        self._goal = goal
        self.concept = np.array([lever.concept for lever in levers], dtype=np.intp)
        self.holds = np.array([lever.holds for lever in levers], dtype=bool)
        self.origin: Floats = self.holds * (0.0 if reference is None else reference[self.concept])
        self.whole = np.array([lever.whole for lever in levers], dtype=bool)
        self.cost = np.array([lever.cost for lever in levers])
        self.upkeep = np.array([lever.upkeep for lever in levers])
        low, high = np.array([lever.step for lever in levers]).T
        self.width = np.where(high > low, high - low, 1.0)
        self.may_move = np.array(
            [[not lever.when or time in lever.when.times for lever in levers] for time in periods]
        )
        self.may_move[1:] &= ~self.holds
        self.low: Floats = self.may_move * np.where(self.whole, np.ceil(low), low)
        self.high: Floats = self.may_move * np.where(self.whole, np.floor(high), high)

    def costs(self, steps: Floats) -> Floats:
        """The last two axes are periods and levers."""
        raised = np.maximum(np.cumsum(steps, axis=-2), 0.0)
        costs: Floats = self.cost * np.abs(steps - self.origin * self.may_move) + self.upkeep * raised
        return costs

    def overruns(self, steps: Floats) -> Iterator[tuple[str, Span, Floats]]:
        """For each budget and total: its text, its line, and how far it is passed, in units of its slack."""
        goal, by_period = self._goal, self.costs(steps).sum(axis=-1)
        if (budget := goal.settings.budget) is not None:
            over = (by_period.sum(axis=-1) - budget) / slack(budget)
            yield f"budget = {exact(budget)}", goal.setting_places["budget"], over
        if budgets := goal.period_budgets:
            place = goal.setting_places["period_budget"]
            text = "period_budget = " + ", ".join(map(exact, goal.settings.period_budget or ()))
            yield text, place, ((by_period - budgets) / list(map(slack, budgets))).max(axis=-1)
        for at, lever in enumerate(goal.levers):
            if lever.total:
                total, (low, high) = steps[..., at].sum(axis=-1), lever.total
                over = np.maximum((low - total) / slack(low), (total - high) / slack(high))
                yield lever.place.text, lever.place, over

    def excess(self, steps: Floats) -> Floats:
        """The shares by which budgets and totals are passed, added up. It is 0 within their slack."""
        excess = np.zeros(steps.shape[:-2])
        for _, _, over in self.overruns(steps):
            excess += np.where(over > 1, over * slack(1.0), 0.0)
        return excess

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
