"""Runs a plan through the ordinary simulator. Every figure that a plan shows comes from here."""

from dataclasses import replace

import numpy as np

from cmlang.arrays import Floats
from cmlang.ir.blocks import Condition, Goal, Raise, Scenario, When, slack
from cmlang.ir.maps import Concepts
from cmlang.studies.plans.levers import Levers
from cmlang.studies.results import ConditionResult, Growth, Plan, PlanStatus, Run
from cmlang.studies.runs import RunReader
from cmlang.studies.simulator import Simulator


def condition_bounds(condition: Condition, concepts: Concepts) -> tuple[float, float]:
    """The bounds on the uncut value. `= the end of the range` is met by anything that is cut to it."""
    bound, exactly = condition.bound, condition.test == "="
    no_low = condition.test == "<=" or (exactly and bound == concepts.low[condition.concept])
    no_high = condition.test == ">=" or (exactly and bound == concepts.high[condition.concept])
    return -np.inf if no_low else bound, np.inf if no_high else bound


def plan_raises(goal: Goal, steps: Floats) -> tuple[Raise, ...]:
    periods, name = goal.circumstances.settings.periods, goal.circumstances.name
    return tuple(
        Raise(lever.concept, step, False, When(periods[period : period + 1], lever.place), name, lever.place)
        for lever, column in zip(goal.levers, steps.T.tolist(), strict=True)
        for period, step in enumerate(column)
        if step
    )


class Replay:
    """`steps` and `costs` are periods x levers."""

    def __init__(self, goal: Goal, steps: Floats, simulator: Simulator) -> None:
        self.goal, self.steps, self.concepts = goal, steps + 0.0, simulator.map.concepts
        self.costs = Levers(goal).costs(steps)
        self.raises = plan_raises(goal, steps)
        self.scenario: Scenario = replace(
            goal.circumstances, raises=(*goal.circumstances.raises, *self.raises)
        )
        ((_, self.outcome, self.baseline),) = simulator.run([self.scenario], trace=True)
        self.conditions = [self._judge(condition) for condition in goal.conditions]

    def misses(self, condition: Condition) -> Floats:
        """By how much the condition is missed in each of its periods. Below 0 there is room to spare."""
        low, high = condition_bounds(condition, self.concepts)
        values = self._uncut(condition)
        return np.maximum(low - values, values - high)

    def _uncut(self, condition: Condition) -> Floats:
        settings = self.scenario.settings
        steps = [settings.step_of(period) for period in condition.periods(settings.periods)]
        return self.outcome.uncut[steps, condition.concept, 0]

    def _judge(self, condition: Condition) -> ConditionResult:
        misses = self.misses(condition)
        worst = int(misses.argmax())
        return ConditionResult(
            text=condition.place.text,
            line=condition.place.locate().line,
            concept=self.concepts.names[condition.concept],
            at=condition.periods(self.scenario.settings.periods)[worst],
            value=float(self._uncut(condition)[worst]),
            met=bool(misses[worst] <= slack(condition.bound) and self.outcome.at_rest[0]),
        )

    @property
    def meets_goal(self) -> bool:
        goal, by_period = self.goal, self.costs.sum(axis=1).tolist()
        spending = [
            (sum(by_period), goal.settings.budget),
            *zip(by_period, goal.period_budgets or (), strict=False),
        ]
        totals = [
            (total, lever.total) for total, lever in zip(self.steps.sum(axis=0), goal.levers, strict=True)
        ]
        return (
            bool(self.outcome.at_rest[0])
            and all(condition["met"] for condition in self.conditions)
            and all(most is None or spent <= most + slack(most) for spent, most in spending)
            and all(
                not ends or ends[0] - slack(ends[0]) <= total <= ends[1] + slack(ends[1])
                for total, ends in totals
            )
        )

    def result(self, status: PlanStatus) -> Run:
        goal, names = self.goal, self.concepts.names
        as_written = sorted(range(len(goal.levers)), key=lambda lever: goal.levers[lever].place.start)
        (run,) = RunReader(self.concepts).scenario_runs([self.scenario], self.outcome, self.baseline.outcome)
        run["kind"] = "goal"
        run["plan"] = Plan(
            status=status,
            cost=float(self.costs.sum()),
            steps={names[goal.levers[lever].concept]: self.steps[:, lever].tolist() for lever in as_written},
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
        return run

    def _growth(self, lever: int) -> Growth:
        concept = self.goal.levers[lever].concept
        start, total = float(self.baseline.start[concept, 0]), float(self.steps[:, lever].sum())
        share = total / abs(start) if abs(start) > 1e-100 else None
        cost = float(self.costs[:, lever].sum())
        return Growth(lever=self.concepts.names[concept], start=start, total=total, share=share, cost=cost)


def _asked(growth: Growth) -> tuple[float, float]:
    """Any growth from 0 is more than any share."""
    total, share = abs(growth["total"]), growth["share"]
    return (abs(share) if share is not None else np.inf if total else 0.0), total
