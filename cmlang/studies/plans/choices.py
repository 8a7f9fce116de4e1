"""The plans that a goal's levers and budgets allow. A plan here is a vector of moves."""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.blocks import Goal, slack
from cmlang.studies.plans.levers import Levers
from cmlang.studies.plans.program import Builder
from cmlang.studies.plans.scales import UNITS


class Columns(NamedTuple):
    """Where a program has the moves, the sizes of those that can go either way, and the cost."""

    moves: Ints
    sizes: Ints
    kept_up: Ints
    cost_row: Ints


class Choices:
    """Move k is that of lever `lever[k]` in period `period[k]`. Arrays of plans are moves x plans."""

    def __init__(self, goal: Goal, levers: Levers) -> None:
        self.goal, self.levers = goal, levers
        self.period, self.lever = np.nonzero(levers.may_move)
        self.origin, self.price = levers.origin[self.lever], levers.cost[self.lever]
        self.whole = levers.whole[self.lever]
        self.low, self.high = levers.low[levers.may_move], levers.high[levers.may_move]
        self.idle = self.allowed(self.origin[:, None])[:, 0]

    def __len__(self) -> int:
        return len(self.lever)

    def steps(self, plans: Floats) -> Floats:
        """periods x levers for one plan, and plans x periods x levers for several."""
        steps = np.zeros((*plans.shape[1:], *self.levers.low.shape))
        steps[..., self.period, self.lever] = plans.T
        return steps

    def allowed(self, plans: Floats) -> Floats:
        """The nearest plans that each lever's own range allows."""
        return np.where(self.whole[:, None], plans.round(), plans).clip(self.low[:, None], self.high[:, None])

    def rounded(self, plans: Floats) -> Floats:
        """As `allowed`, but a whole lever's total so far is rounded, so that small steps add up."""
        if self.whole.any():
            so_far = np.floor(np.cumsum(self.steps(plans), axis=1) + 0.5)
            steps = np.diff(so_far, axis=1, prepend=0)[:, self.period, self.lever].T
            plans = np.where(self.whole[:, None], steps, plans)
        return self.allowed(plans)

    def to_ends(self, plan: Floats) -> Floats:
        """A column for each lever that takes it to its low end, and then one for each to its high end."""
        own = self.lever[:, None] == np.arange(len(self.goal.levers))
        return np.hstack([own * (end - plan)[:, None] for end in (self.low, self.high)])

    def cost(self, plans: Floats) -> Floats:
        cost: Floats = self.levers.costs(self.steps(plans)).sum(axis=(-2, -1))
        return cost

    def excess(self, plans: Floats) -> Floats:
        return self.levers.excess(self.steps(plans))

    def add_to(self, builder: Builder, sizes: Floats, low: Floats, high: Floats, whole: bool) -> Columns:
        """The moves within `low`..`high`, the budgets and the totals. `sizes` are typical moves."""
        goal, levers, unit = self.goal, self.levers, sizes / UNITS
        moves = builder.variables(low, high, unit, self.whole & whole)
        periods = len(levers.low)
        cost_unit = float(((self.price + levers.upkeep[self.lever]) * unit).max()) or 1.0

        # |move - origin| needs a variable of its own only where the move can go either way.
        sign = np.where(self.low >= self.origin, 1.0, np.where(self.high <= self.origin, -1.0, 0.0))
        either, size = sign == 0, np.full(len(self), -1)
        size[either] = builder.variables(np.zeros(either.sum()), np.inf, unit[either])
        for side in (1, -1):
            rows = builder.rows(side * self.origin[either], np.inf, unit[either])
            builder.add(rows, size[either], 1)
            builder.add(rows, moves[either], side)

        # So does max(raised so far, 0), on which upkeep is paid.
        so_far = np.arange(periods)[:, None] >= self.period
        lowered = (levers.low < 0).any(axis=0) & (levers.upkeep > 0)
        kept_up = np.full(levers.low.shape, -1)
        for lever in np.flatnonzero(lowered):
            own = self.lever == lever
            kept_up[:, lever] = builder.variables(np.zeros(periods), np.inf, unit[own][0])
            rows = builder.rows(np.zeros(periods), np.inf, unit[own][0])
            builder.add(rows, kept_up[:, lever], 1)
            builder.add(rows[:, None], moves[own], -1.0 * so_far[:, own])

        def spending(covered: Floats, most: Floats) -> Ints:
            """A row for each row of `covered`, which marks the periods whose costs it adds."""
            now = covered[:, self.period] * self.price
            most = most + now @ (sign * self.origin)
            rows = builder.rows(-np.inf, most, np.clip(np.abs(most) / UNITS, 1e-6 * cost_unit, cost_unit))
            upkeep = (covered @ so_far) * (levers.upkeep * ~lowered)[self.lever]
            builder.add(rows[:, None], moves, now * sign + upkeep)
            builder.add(rows[:, None], size, now)
            builder.add(
                rows[:, None, None], kept_up[:, lowered], covered[:, :, None] * levers.upkeep[lowered]
            )
            return rows

        if goal.settings.budget is not None:
            spending(np.ones((1, periods)), np.array([goal.settings.budget]))
        if goal.period_budgets:
            spending(np.eye(periods), np.array(goal.period_budgets))
        for at, written in enumerate(goal.levers):
            if written.total:
                own = self.lever == at
                width = min(unit[own][0], UNITS * slack(max(map(abs, written.total))))
                builder.add(builder.rows(*written.total, width), moves[own], 1)
        return Columns(moves, size, kept_up, spending(np.ones((1, periods)), np.array([np.inf]))[0])

    def point(self, plan: Floats, columns: Columns, unit: Floats) -> Floats:
        """A plan as a point of the program, with 0 for any other variable."""
        point = np.zeros(len(unit) + 1)
        point[columns.sizes] = np.abs(plan - self.origin)
        point[columns.kept_up] = np.maximum(np.cumsum(self.steps(plan), axis=0), 0.0)
        point[columns.moves] = plan
        return point[:-1] / unit
