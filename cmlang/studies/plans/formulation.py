"""A linear goal as a program.

Its variables are each lever's steps up and down, and each concept's move from the idle run in each
period. Where a range can cut, value = sum - over + under. `over` may be positive only at the ceiling,
but that needs a binary variable only if a lower value could help the goal; likewise `under`.
"""

from typing import Literal, NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import Span
from cmlang.engine.graph import reachable
from cmlang.ir.blocks import Condition, Goal
from cmlang.studies.plans.levers import Levers, relaxation
from cmlang.studies.plans.program import Builder
from cmlang.studies.plans.replay import condition_bounds
from cmlang.studies.plans.situation import Reach, Situation
from cmlang.text import exact

# What a condition has to gain counts as this many units, so the solver's 1e-7 is far inside its slack.
_UNITS = 1000.0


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
        self._unit, self._target_unit = self._units(reach)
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

    def _units(self, reach: Reach) -> tuple[Floats, dict[int, float]]:
        """A concept's unit is the move in it that moves some target by about one of that target's units."""
        situation, links = self.situation, self.situation.links
        farthest = np.maximum(reach.up, reach.down).max(axis=0)
        gaps: dict[int, float] = {}
        for condition in self.goal.conditions:
            size = max(abs(condition.bound), min(1.0, farthest[condition.concept]) or 1.0)
            gap = np.abs(situation.uncut[:, condition.concept] - condition.bound).max()
            gap = max(min(gap, 1e3 * size), 1e-3 * size)
            gaps[condition.concept] = min(gap, gaps.get(condition.concept, np.inf))
        if aim := self.goal.aim:
            idle = max(1.0, abs(situation.values[-1, aim.concept]))
            gaps.setdefault(aim.concept, min(farthest[aim.concept], 1e3 * idle) or 1.0)
        target_unit = {concept: gap / _UNITS for concept, gap in gaps.items()}
        unit = np.full(situation.form.size, np.inf)
        unit[list(target_unit)] = list(target_unit.values())
        while True:
            known = np.isfinite(unit).sum()
            np.minimum.at(
                unit, links.source, np.clip(unit[links.target] / np.abs(links.weight), 1e-100, None)
            )
            if np.isfinite(unit).sum() == known:
                break
        farthest[situation.lever_concepts] = np.maximum(farthest[situation.lever_concepts], self.levers.width)
        return np.minimum(unit, np.where(farthest > 0, farthest, 1.0)), target_unit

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
        builder, situation, links = self._builder, self.situation, self.situation.links
        concepts, uncut, values = situation.form.concepts, situation.uncut, situation.values
        moves = (reach.up > 0) | (reach.down > 0)
        period, link = np.nonzero(np.arange(len(uncut))[:, None] >= links.delay)
        acts = ~situation.held[period, links.target[link]]
        period, link = period[acts], link[acts]
        heads = period * len(concepts) + links.target[link]
        tails = (period - links.delay[link]) * len(concepts) + links.source[link]

        over, under = uncut + reach.up - concepts.high, concepts.low - uncut + reach.down
        may_overflow, may_underflow = moves & (over > 0), moves & (under > 0)
        higher_helps = lower_helps = np.zeros_like(moves)
        if may_overflow.any() or may_underflow.any():
            higher_helps, lower_helps = self._helpful_moves(heads, tails, links.weight[link] < 0)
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
        builder.add(rows.ravel()[heads], self._move.ravel()[tails], -links.weight[link])
        builder.add(rows[:, situation.lever_concepts], self._raised, -1)

        lowest, highest = (
            np.clip(uncut + move, concepts.low, concepts.high) - values for move in (-reach.down, reach.up)
        )
        for excess, sign, possible, most, harmful, far_end in (
            (self._over, 1, may_overflow, over, lower_helps, lowest),
            (self._under, -1, may_underflow, under, higher_helps, highest),
        ):
            excess[possible] = builder.variables(0.0, np.inf, units[possible])
            builder.add(rows, excess, sign)
            # With the switch off there is no excess. With it on, the value is at this end of its range.
            exact_cut = possible & harmful
            unit, span = units[exact_cut], (highest - lowest)[exact_cut]
            switch = builder.variables(np.zeros(len(unit)), 1.0, 1.0, integer=True)
            off, on = builder.rows(-np.inf, 0.0, unit), builder.rows(sign * far_end[exact_cut], np.inf, unit)
            builder.add(off, excess[exact_cut], 1)
            builder.add(off, switch, -most[exact_cut])
            builder.add(on, self._move[exact_cut], sign)
            builder.add(on, switch, -span)
            self.largest_switch = (np.maximum(most[exact_cut], span) / unit / _UNITS).max(
                initial=self.largest_switch
            )

    def _helpful_moves(self, heads: Ints, tails: Ints, negative: Flags) -> tuple[Flags, Flags]:
        """Where a higher, and where a lower, value after the cut could help a condition or the aim."""
        situation, aim = self.situation, self.goal.aim
        wanted = np.zeros((2, *situation.uncut.shape), dtype=bool)
        for condition in self.goal.conditions:
            for side, bound in enumerate(condition_bounds(condition, situation.form.concepts)):
                wanted[side, self._period_numbers(condition), condition.concept] |= np.isfinite(bound)
        passed_on = np.zeros_like(wanted)
        if aim:
            wanted[int(aim.direction < 0), -1, aim.concept] = passed_on[
                int(aim.direction < 0), -1, aim.concept
            ] = True
        cells = situation.uncut.size
        heads = np.concatenate([heads, heads + cells])
        tails = np.concatenate([tails + cells * negative, tails + cells * ~negative])
        passed_on.ravel()[tails[reachable(wanted.ravel(), heads, tails)[heads]]] = True
        return passed_on[0], passed_on[1]

    def _period_numbers(self, condition: Condition) -> Ints:
        periods = self.situation.periods
        return np.array([period - periods.start for period in condition.periods(periods)])

    def _add_conditions(self, miss_row: Ints) -> None:
        builder, situation = self._builder, self.situation
        for condition in self.goal.conditions:
            cells = self._period_numbers(condition), condition.concept
            idle = np.where(self._move[cells] >= 0, situation.values[cells], situation.uncut[cells])
            low, high = condition_bounds(condition, situation.form.concepts)
            unit = self._target_unit[condition.concept]
            rows = builder.rows(low - idle, high - idle, unit)
            for columns, sign in ((self._move, 1), (self._over, 1), (self._under, -1)):
                builder.add(rows, columns[cells], sign)
            misses = self._add_misses(rows, unit, condition.bound, miss_row)
            by = relaxation(condition.bound)
            self.restrictions.append(
                Restriction(condition.word, condition.place.text, condition.place, rows, by, misses)
            )

    def _add_misses(self, rows: Ints, unit: float, bound: float, miss_row: Ints) -> Ints:
        misses = self._builder.variables(np.zeros((2, len(rows))), 0.0, unit)
        self._builder.add(rows, misses, [[1], [-1]])
        self._builder.add(miss_row, misses, _UNITS / max(1.0, abs(bound)))
        return misses.ravel()

    def _add_costs(self, miss_row: Ints) -> Ints:
        builder, levers, goal = self._builder, self.levers, self.goal
        prices = np.concatenate([levers.cost, levers.upkeep]) * np.tile(
            np.where(levers.whole, 1.0, self.lever_unit), 2
        )
        self.cheapest_move = _UNITS * float(prices[prices > 0].min()) if prices.any() else 1.0
        unit = max(self.cheapest_move / _UNITS, prices.max() / 1e6)

        def charge(rows: Ints, periods: slice) -> None:
            for columns, price in (
                (self.up, levers.cost),
                (self.down, levers.cost),
                (self._kept_up, levers.upkeep),
            ):
                builder.add(rows[:, None], columns[periods], price)

        def limit(name: str, text: str, most: list[float], periods: slice) -> None:
            row_unit = min(unit, most[0] / _UNITS or unit)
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
