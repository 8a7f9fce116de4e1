"""Runs a plan through the ordinary simulator. Every figure that a plan shows comes from here."""

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.blocks import Condition, Goal, slack
from cmlang.studies.conditions import Cells
from cmlang.studies.plans.levers import levers_of
from cmlang.studies.plans.moves import moves_of
from cmlang.studies.results import ConditionResult, Growth, Line, Plan, PlanStatus, Run
from cmlang.studies.runs import RunReader
from cmlang.studies.simulator import Simulator


class Replay:
    """`steps` and `costs` are periods x levers."""

    def __init__(self, goal: Goal, steps: Floats, simulator: Simulator) -> None:
        self.goal, self.steps, self.concepts = goal, steps + 0.0, simulator.map.concepts
        self.levers, self.cells = levers_of(goal, simulator), Cells(goal, self.concepts)
        self.reference = simulator.reference(goal.circumstances.settings)
        self.costs = self.levers.costs(steps)
        self.moves = moves_of(goal, self.steps)
        self.scenario = self.moves.added_to(goal.circumstances)
        ((_, self.outcome, self.baseline),) = simulator.run([self.scenario], trace=True)
        self._values = self.cells.values(self.outcome)[:, 0]
        self._misses = self.cells.side * (self.cells.bound - self._values)
        self.conditions = [self._judge(number) for number in range(len(goal.conditions))]

    @staticmethod
    def tidied(goal: Goal, steps: Floats, simulator: Simulator) -> "Replay":
        """A search ends a hair from round numbers and from leaving a lever alone. Those go if they can."""
        replay = Replay(goal, steps, simulator)
        levers = replay.levers
        idle = (levers.origin * levers.may_move).clip(levers.low, levers.high)
        size = np.abs(steps - idle).max(axis=0).clip(1e-3 * np.minimum(levers.width, 1.0))
        grid = 10.0 ** (3 - np.floor(np.log10(size)))
        tidy = steps
        for near in (np.round(steps * grid) / grid, levers.low, levers.high, idle):
            close = (np.abs(near - steps) <= 2e-6 * size) & ~levers.whole
            tidy = np.where(close, near, tidy).clip(levers.low, levers.high)
        if (tidy == steps).all() or not (other := Replay(goal, tidy, simulator)).outcome.at_rest[0]:
            return replay
        return other if other._does_as_well_as(replay) else replay

    def _does_as_well_as(self, other: "Replay") -> bool:
        if aim := self.goal.aim:
            own, others = (aim.direction * each.outcome.values[aim.concept, 0] for each in (self, other))
            if own < others - slack(others):
                return False
        misses_more = (
            self._misses > np.where(other._misses > self.cells.slack, other._misses, 0) + self.cells.slack
        )
        return self.within_limits >= other.within_limits and not misses_more.any()

    def misses(self, condition: Condition) -> Floats:
        """By how much each of the condition's cells is missed. Below 0 there is room to spare."""
        misses: Floats = self._misses[self.cells.condition == self.goal.conditions.index(condition)]
        return misses

    def _judge(self, number: int) -> ConditionResult:
        condition, settings = self.goal.conditions[number], self.scenario.settings
        own = np.flatnonzero(self.cells.condition == number)
        worst = own[self._misses[own].argmax()]
        last = settings.periods[-1] if settings.dendritic else self.outcome.steps[0]
        return ConditionResult(
            text=condition.place.text,
            line=condition.place.locate().line,
            concept=self.concepts.names[condition.concept],
            bound=condition.bound,
            times=sorted({*(last + 1 + self.cells.step[own]).tolist()}),
            at=int(last + 1 + self.cells.step[worst]),
            value=float(self._values[worst]),
            met=bool(self._misses[worst] <= self.cells.slack[worst] and self.outcome.at_rest[0]),
        )

    @property
    def meets_conditions(self) -> bool:
        return bool(self.outcome.at_rest[0]) and all(condition["met"] for condition in self.conditions)

    @property
    def within_limits(self) -> bool:
        return not self.levers.excess(self.steps)

    @property
    def meets_goal(self) -> bool:
        return self.meets_conditions and self.within_limits

    def search_result(self, found: bool) -> Run:
        """A plan that falls short has stopped at some limits, which stand in its way."""
        run, levers = self.result("found" if found else "not found"), self.levers
        if not self.outcome.at_rest[0]:
            run["plan"]["closest"], run["plan"]["conflict"] = {}, []
        elif not found:
            lines = [(text, place) for text, place, over in levers.overruns(self.steps) if over > -1e3]
            at_end = (self.steps == levers.low) | (self.steps == levers.high)
            stopped = (at_end & (self.steps != levers.origin * levers.may_move)).any(axis=0)
            lines += [(each.place.text, each.place) for each in np.array(self.goal.levers)[stopped]]
            distinct = sorted({(place.locate().line, text) for text, place in lines})
            run["plan"]["conflict"] = [Line(text=text, line=line) for line, text in distinct]
        return run

    def result(self, status: PlanStatus) -> Run:
        goal, names = self.goal, self.concepts.names
        as_written = sorted(range(len(goal.levers)), key=lambda lever: goal.levers[lever].place.start)
        columns = [
            (names[goal.levers[at].concept], self.steps[:, at].tolist(), goal.levers[at].holds)
            for at in as_written
        ]
        (run,) = RunReader(self.concepts).scenario_runs([self.scenario], self.outcome, self.baseline.outcome)
        run["kind"] = "goal"
        run["plan"] = Plan(
            status=status,
            cost=float(self.costs.sum()),
            chance=None,
            confidence=goal.settings.confidence,
            steps={name: column for name, column, holds in columns if not holds},
            held={name: column[0] for name, column, holds in columns if holds},
            cost_by_period=self.costs.sum(axis=1).tolist(),
            budget=goal.settings.budget,
            period_budget=goal.period_budgets,
            aim={"concept": names[goal.aim.concept], "maximize": goal.aim.direction > 0}
            if goal.aim
            else None,
            conditions=sorted(self.conditions, key=lambda condition: condition["line"]),
            growth=sorted(map(self._growth, range(len(goal.levers))), key=_asked, reverse=True),
            limits=[],
        )
        if status in ("infeasible", "not found"):
            # Of several conditions on one concept, the last one that is missed speaks for it.
            by_time = sorted(run["plan"]["conditions"], key=lambda each: (not each["met"], each["at"]))
            run["plan"]["closest"] = {each["concept"]: each["value"] for each in by_time}
        return run

    def _growth(self, lever: int) -> Growth:
        concept = self.goal.levers[lever].concept
        start = float(self.reference[concept])
        total = float(self.steps[:, lever].sum() - self.levers.origin[lever])
        share = total / abs(start) if abs(start) > 1e-100 else None
        cost = float(self.costs[:, lever].sum())
        return Growth(lever=self.concepts.names[concept], start=start, total=total, share=share, cost=cost)


def _asked(growth: Growth) -> tuple[float, float]:
    """Any growth from 0 is more than any share."""
    total, share = abs(growth["total"]), growth["share"]
    return (abs(share) if share is not None else np.inf if total else 0.0), total
