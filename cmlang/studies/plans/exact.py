"""Plans for goals that are linear but for their ranges."""

from collections.abc import Iterator, Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.blocks import Goal, slack
from cmlang.studies.plans.evenness import most_even
from cmlang.studies.plans.formulation import Formulation
from cmlang.studies.plans.levers import relaxation
from cmlang.studies.plans.program import Program
from cmlang.studies.plans.replay import Replay
from cmlang.studies.plans.shortfall import conflicting_lines, yielding_programs
from cmlang.studies.plans.situation import Situation
from cmlang.studies.plans.solver import Deadline, Optimum, optimize
from cmlang.studies.plans.worth import binding_limits
from cmlang.studies.results import Run
from cmlang.studies.simulator import Simulator

# A binary variable that switches more than this many times what the goal needs makes the search unsteady.
_LARGEST_SWITCH = 1e3


class ExactPlanner:
    def __init__(self, goal: Goal, situation: Situation, simulator: Simulator, deadline: Deadline) -> None:
        self.goal, self.situation, self.simulator, self.deadline = goal, situation, simulator, deadline
        budget, by_period = goal.settings.budget, goal.period_budgets
        self.most_cost = min(
            np.inf if budget is None else budget + relaxation(budget),
            sum(most + relaxation(most) for most in by_period) if by_period else np.inf,
        )

    def plan(self) -> tuple[Run, Replay]:
        formulation, best = self._cheapest()
        if best.point is not None:
            replay, proved = self._settle_on(formulation, formulation.program, formulation.objectives, best)
            if replay.meets_goal:
                run = replay.result("optimal" if proved and formulation.complete else "found")
                if formulation.program.integer.any():
                    formulation = Formulation(self.goal, self.situation, self.most_cost, relaxed=True)
                run["plan"]["limits"] = binding_limits(formulation, replay.steps, self.deadline.further())
                return run, replay
        return self._closest(impossible=best.point is None and best.proved and formulation.complete)

    def _cheapest(self) -> tuple[Formulation, Optimum]:
        """Where `step 0..1e9` stands for no limit, the search starts among cheap plans and widens."""
        widest = Formulation(self.goal, self.situation, self.most_cost)
        if widest.largest_switch > _LARGEST_SWITCH and not self.goal.aim:
            levers, most_cost = widest.levers, widest.cheapest_move
            dearest = min(self.most_cost, (levers.costs(levers.high) + levers.costs(levers.low)).sum())
            while most_cost < dearest and self.deadline.left:
                formulation = Formulation(self.goal, self.situation, most_cost)
                program, (row,) = formulation.program.copy(), formulation.objectives
                program.row_high[row] = most_cost / formulation.row_unit[row]
                best = optimize(program, [row], self.deadline)
                if best.point is not None:
                    self.most_cost = most_cost
                    return formulation, best
                most_cost *= 30
        return widest, optimize(widest.program, widest.objectives, self.deadline)

    def _settle_on(
        self, formulation: Formulation, program: Program, objectives: Sequence[int], best: Optimum
    ) -> tuple[Replay, bool]:
        """The most even of the best plans that survives its replay, and whether it is proved best."""
        replays = []
        for point, proved in self._candidates(formulation, program, objectives, best):
            steps = formulation.steps(point)
            for tried in (_tidied(steps, formulation), steps):
                replays.append((replay := Replay(self.goal, tried, self.simulator), proved))
                if replay.meets_goal or formulation.miss_row in objectives:
                    return replay, proved
            if (nudged := self._nudged(formulation, program, replay)) and len(replays) == 2:
                again = optimize(nudged, objectives, self.deadline)
                if again.point is not None:
                    point, _ = next(self._candidates(formulation, nudged, objectives, again))
                    if (replay := Replay(self.goal, formulation.steps(point), self.simulator)).meets_goal:
                        return replay, proved
        return replays[0]

    def _candidates(
        self, formulation: Formulation, program: Program, objectives: Sequence[int], best: Optimum
    ) -> Iterator[tuple[Floats, bool]]:
        assert best.point is not None
        weights = formulation.unevenness()
        even = most_even(best.face, weights, best.point, self.deadline.further())
        if not program.integer.any():
            yield even, best.proved
        else:
            # With the integers chosen and made exactly whole, the rest is a linear program again.
            for point in (even, best.point):
                exact = optimize(program.with_integers_at(point), objectives, self.deadline)
                if exact.point is not None:
                    same = len(exact.values) == len(best.values) and np.allclose(
                        exact.values, best.values, 1e-6, 1e-4
                    )
                    yield most_even(exact.face, weights, exact.point, self.deadline), best.proved and same
                    yield exact.point, best.proved and same
        yield best.point, best.proved and not program.integer.any()

    def _nudged(self, formulation: Formulation, program: Program, replay: Replay) -> Program | None:
        """Spending 50 million down to `cash >= 0` can miss by rounding alone. This aims just inside."""
        program, nudged = program.copy(), False
        restrictions = (each for each in formulation.restrictions if each.kind in ("reach", "keep"))
        for condition, each in zip(self.goal.conditions, restrictions, strict=True):
            miss = replay.misses(condition).max()
            inward = (4 * miss / formulation.row_unit[each.rows]).clip(1e-7)
            if miss > slack(condition.bound) and condition.test != "=" and inward.max() < 1e-2:
                program.row_low[each.rows] += inward
                program.row_high[each.rows] -= inward
                nudged = True
        return program if nudged else None

    def _closest(self, impossible: bool) -> tuple[Run, Replay]:
        formulation = Formulation(self.goal, self.situation)
        objectives = [formulation.miss_row, *formulation.objectives]
        for program in yielding_programs(formulation):
            best = optimize(program, objectives, self.deadline.further())
            if best.point is not None:
                replay, proved = self._settle_on(formulation, program, objectives, best)
                # A miss that only the replay sees is rounding, and proves nothing.
                impossible &= replay.meets_goal or best.values[0] > 1e-7
                break
        else:
            levers = formulation.levers
            replay, proved = Replay(self.goal, np.clip(0.0, levers.low, levers.high), self.simulator), False
        if replay.meets_goal:  # within a condition's slack, though not at its bound
            return replay.result("optimal" if impossible and proved else "found"), replay
        run = replay.result("infeasible" if impossible else "not found")
        run["plan"]["conflict"] = (
            conflicting_lines(formulation, replay.steps, self.deadline.further()) if impossible else []
        )
        return run, replay


def _tidied(steps: Floats, formulation: Formulation) -> Floats:
    """1.9999999999999 is the solver's way to say 2, and 1e-14 its way to say 0."""
    levers = formulation.levers
    size = np.maximum(np.abs(steps).max(axis=0), 1e-3 * formulation.lever_unit)
    grid = 10.0 ** (8 - np.floor(np.log10(size)))
    rounded = np.round(steps * grid) / grid
    return np.clip(np.where(np.abs(rounded - steps) <= 1e-11 * size, rounded, steps), levers.low, levers.high)
