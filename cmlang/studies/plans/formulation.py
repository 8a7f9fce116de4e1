"""A linear goal as a program.

Its variables are each lever's steps up and down, and each concept's move from the idle run in each
period. Where a range can cut, value = sum - over + under. `over` may be positive only at the ceiling,
but that needs a binary variable only if a lower value could help the goal; likewise `under`.
"""

from typing import Literal, NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import Span
from cmlang.ir.blocks import Goal
from cmlang.studies.conditions import condition_bounds
from cmlang.studies.plans.influence import cell_links, helpful_moves
from cmlang.studies.plans.levers import Levers, relaxation
from cmlang.studies.plans.program import Builder
from cmlang.studies.plans.scales import UNITS, scales
from cmlang.studies.plans.situation import Reach, Situation
from cmlang.text import exact

# A binary variable switches at most this many times what the goal needs. HiGHS can crash on more.
_MOST_SWITCHED = 1e11


class Restriction(NamedTuple):
    """One line of a goal, as rows. `misses` are the variables that let it be missed, each fixed at 0."""

    kind: Literal["reach", "keep", "budget", "total"]
    text: str
    place: Span
    rows: Ints
    relaxation: float
    misses: Ints


class Formulation:
    """It is exact for plans that cost at most `most_cost`, and with `relaxed` for relaxed limits too."""

    def __init__(
        self, goal: Goal, situation: Situation, most_cost: float = np.inf, relaxed: bool = False
    ) -> None:
        self.goal, self.situation, self.levers = goal, situation, Levers(goal)
        self._builder = builder = Builder()
        self.restrictions: list[Restriction] = []
        self.largest_switch = 0.0
        # The columns of each lever's steps, periods x levers, or -1 where it cannot go that way.
        self.up: Ints = np.full(self.levers.low.shape, -1)
        self.down: Ints = self.up.copy()
        raised_up, raised_down = self.levers.raised(most_cost, relaxed)
        reach = situation.reach(raised_up, raised_down)
        self._unit, self._target_unit = scales(goal, situation, self.levers, reach)
        self._add_steps(raised_down)
        self._add_concepts(reach)
        miss_row = builder.rows(-np.inf, np.inf, 1.0)
        self._add_conditions(miss_row)
        cost_row = self._add_costs(miss_row)
        rows = [self._add_aim(), cost_row] if goal.aim else [cost_row]

        built = builder.build()
        self.program, self.unit, self.row_unit = built[:3]
        self.up, self.down = built.column[self.up], built.column[self.down]
        self.objectives: list[int] = built.row[rows].tolist()
        self.miss_row = int(built.row[miss_row])
        self.restrictions = [
            each._replace(rows=built.row[each.rows], misses=built.column[each.misses])
            for each in self.restrictions
        ]

    @property
    def complete(self) -> bool:
        """False if some vast plans were left out, so that the solver's proof is none for the goal."""
        return self.largest_switch <= _MOST_SWITCHED

    def steps(self, point: Floats) -> Floats:
        values = np.append(point * self.unit, 0.0)
        steps: Floats = values[self.up] - values[self.down]
        steps = np.where(self.levers.whole, np.round(steps), steps)
        return np.clip(steps, self.levers.low, self.levers.high)

    def unevenness(self) -> Floats:
        """For each column, its weight in the sum of squares."""
        weights = np.zeros(len(self.unit) + 1)
        for columns in (self.up, self.down):
            weights[columns] = (self.unit[columns] / self.levers.width) ** 2
        return weights[:-1] / max(weights[:-1].max(), 1e-300)

    def _add_steps(self, raised_down: Floats) -> None:
        builder, levers = self._builder, self.levers
        self.lever_unit = unit = self._unit[self.situation.lever_concepts]
        # A lever that cannot move at all still gets a variable, since a program needs one.
        for columns, exists, low, high in (
            (self.up, (levers.high > 0) | (levers.low == 0), levers.low, levers.high),
            (self.down, levers.low < 0, -levers.high, -levers.low),
        ):
            which = np.nonzero(exists)[1]
            columns[exists] = builder.variables(
                np.maximum(low, 0)[exists], high[exists], unit[which], levers.whole[which]
            )
        units = np.broadcast_to(unit, levers.low.shape)
        self._raised, rows = builder.variables(-np.inf, np.inf, units), builder.rows(0.0, 0.0, units)
        builder.defines(rows.ravel(), self._raised.ravel())
        for columns, sign in ((self._raised, 1), (self.up, -1), (self.down, 1)):
            builder.add(rows, columns, sign)
        builder.add(rows[1:], self._raised[:-1], -1)
        # Upkeep is paid on max(raised, 0), which needs a variable of its own where raised can be negative.
        self._kept_up = self._raised.copy()
        either_way = (raised_down > 0) & (levers.upkeep > 0)
        self._kept_up[either_way] = builder.variables(0.0, np.inf, units[either_way])
        rows = builder.rows(0.0, np.inf, units[either_way])
        builder.add(rows, self._kept_up[either_way], 1)
        builder.add(rows, self._raised[either_way], -1)
        for at, lever in enumerate(self.goal.levers):
            if lever.total:
                row = builder.rows([lever.total.low], lever.total.high, unit[at])
                builder.add(row, self._raised[-1, at], 1)
                by = levers.relaxation(at, max(map(abs, lever.total)))
                name = self.situation.form.concepts.names[lever.concept]
                text = f"{name} total {exact(lever.total.low)}..{exact(lever.total.high)}"
                self.restrictions.append(Restriction("total", text, lever.place, row, by, row[:0]))

    def _add_concepts(self, reach: Reach) -> None:
        builder, situation, links = self._builder, self.situation, cell_links(self.situation)
        concepts, uncut, values = situation.form.concepts, situation.uncut, situation.values
        moves = (reach.up > 0) | (reach.down > 0)

        over, under = uncut + reach.up - concepts.high, concepts.low - uncut + reach.down
        may_overflow, may_underflow = moves & (over > 0), moves & (under > 0)
        higher_helps = lower_helps = np.zeros_like(moves)
        if may_overflow.any() or may_underflow.any():
            higher_helps, lower_helps = helpful_moves(self.goal, situation, links)
            may_overflow &= higher_helps | lower_helps
            may_underflow &= higher_helps | lower_helps

        units = np.broadcast_to(self._unit, moves.shape)
        periods, ranks = np.nonzero(moves[:, situation.order])
        cells = periods, situation.order[ranks]
        self._move, self._over, self._under, rows = np.full((4, *moves.shape), -1)
        floor = np.where(may_underflow, concepts.low - values, -np.inf)
        ceiling = np.where(may_overflow, concepts.high - values, np.inf)
        self._move[cells] = builder.variables(floor[cells], ceiling[cells], units[cells])
        rows[cells] = builder.rows((uncut - values)[cells], (uncut - values)[cells], units[cells])
        plain = ~(may_overflow | may_underflow)[cells]
        builder.defines(rows[cells][plain], self._move[cells][plain])
        builder.add(rows, self._move, 1)
        builder.add(rows.ravel()[links.heads], self._move.ravel()[links.tails], -links.weight)
        builder.add(rows[:, situation.lever_concepts], self._raised, -1)

        lowest, highest = (
            np.clip(uncut + move, concepts.low, concepts.high) - values for move in (-reach.down, reach.up)
        )
        for excess, sign, possible, most, harmful, end in (
            (self._over, 1, may_overflow, over, lower_helps, highest),
            (self._under, -1, may_underflow, under, higher_helps, lowest),
        ):
            excess[possible] = builder.variables(0.0, np.inf, units[possible])
            builder.add(rows, excess, sign)
            # With the switch off there is no excess. With it on, the value is at this end of its range.
            exact_cut = possible & harmful
            unit, sizes = units[exact_cut], np.array([most[exact_cut], (highest - lowest)[exact_cut]])
            self.largest_switch = float((sizes / unit / UNITS).max(initial=self.largest_switch))
            most_excess, span = np.minimum(sizes, _MOST_SWITCHED * UNITS * unit)
            switch = builder.variables(np.zeros(len(unit)), 1.0, 1.0, integer=True)
            off, on = (
                builder.rows(-np.inf, 0.0, unit),
                builder.rows(sign * end[exact_cut] - span, np.inf, unit),
            )
            builder.add(off, excess[exact_cut], 1)
            builder.add(off, switch, -most_excess)
            builder.add(on, self._move[exact_cut], sign)
            builder.add(on, switch, -span)

    def _add_conditions(self, miss_row: Ints) -> None:
        builder, situation = self._builder, self.situation
        for condition in self.goal.conditions:
            cells = situation.period_numbers(condition), condition.concept
            idle = np.where(self._move[cells] >= 0, situation.values[cells], situation.uncut[cells])
            low, high = condition_bounds(condition, situation.form.concepts)
            unit = self._target_unit[condition.concept]
            rows = builder.rows(low - idle, high - idle, unit)
            for columns, sign in ((self._move, 1), (self._over, 1), (self._under, -1)):
                builder.add(rows, columns[cells], sign)
            misses = self._add_misses(rows, unit, condition.bound, miss_row)
            by = relaxation(condition.bound or float(np.abs(idle).max()))
            self.restrictions.append(
                Restriction(condition.word, condition.place.text, condition.place, rows, by, misses)
            )

    def _add_misses(self, rows: Ints, unit: float, bound: float, miss_row: Ints) -> Ints:
        misses = self._builder.variables(np.zeros((2, len(rows))), 0.0, unit)
        self._builder.add(rows, misses, [[1], [-1]])
        self._builder.add(miss_row, misses, UNITS / max(1.0, abs(bound)))
        return misses.ravel()

    def _add_costs(self, miss_row: Ints) -> Ints:
        builder, levers, goal = self._builder, self.levers, self.goal
        prices = np.concatenate([levers.cost, levers.upkeep]) * np.tile(
            np.where(levers.whole, 1.0, self.lever_unit), 2
        )
        self.cheapest_move = UNITS * float(prices[prices > 0].min()) if prices.any() else 1.0
        unit = max(self.cheapest_move / UNITS, prices.max() / 1e6)

        def charge(rows: Ints, periods: slice) -> None:
            for columns, price in (
                (self.up, levers.cost),
                (self.down, levers.cost),
                (self._kept_up, levers.upkeep),
            ):
                builder.add(rows[:, None], columns[periods], price)

        def limit(name: str, text: str, most: list[float], periods: slice) -> None:
            row_unit = min(unit, most[0] / UNITS or unit)
            charge(rows := builder.rows(-np.inf, most, row_unit), periods)
            misses = self._add_misses(rows, row_unit, most[0], miss_row)
            self.restrictions.append(
                Restriction("budget", text, goal.setting_places[name], rows, relaxation(most[0]), misses)
            )

        if (budget := goal.settings.budget) is not None:
            limit("budget", f"budget = {exact(budget)}", [budget], slice(None))
        times, budgets = list(self.situation.periods), goal.period_budgets or []
        if len(goal.settings.period_budget or ()) == 1:
            limit("period_budget", f"period_budget = {exact(budgets[0])}", budgets, slice(None))
        else:
            for at, most in enumerate(budgets):
                limit(
                    "period_budget",
                    f"period_budget = {exact(most)} at {times[at]}",
                    [most],
                    slice(at, at + 1),
                )
        charge(row := builder.rows([-np.inf], np.inf, unit), slice(None))
        return row.reshape(())

    def _add_aim(self) -> Ints:
        aim = self.goal.aim
        assert aim
        row = self._builder.rows(-np.inf, np.inf, self._target_unit[aim.concept])
        self._builder.add(row, self._move[-1, aim.concept], -aim.direction)
        return row
