"""Improves a plan by linear programs, each of which models the conditions near the present plan.

Each step is corrected for what its model got wrong, until the true conditions hold. So once a plan
meets them, every later one does. A step that disappoints leaves its tangents to the later ones, as in a
bundle method, or the search would stall where a concept meets the end of its range.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.step import Cuts, Local, Step
from cmlang.studies.plans.trials import Trials

_MOST_STEPS = 60
_MOST_CORRECTIONS = 6
_MOST_CUTS = 120


class Problem(Protocol):
    # The share of the cost, or of what the aim has gained, that is not worth another step.
    precision: float
    # The rows that mean the same in the model of every plan.
    lasting: slice

    def near(self, plan: Floats) -> Local: ...


class Standing(NamedTuple):
    """Smaller is better, field by field."""

    excess: float
    miss: float
    loss: float
    cost: float

    @property
    def sound(self) -> bool:
        return not (self.excess or self.miss)


class Descent:
    def __init__(self, trials: Trials, deadline: Deadline) -> None:
        self.trials, self.choices, self.deadline = trials, trials.choices, deadline
        self._idle_loss = self._loss(self.choices.idle)

    def _loss(self, plan: Floats) -> float:
        return -float(self.trials.run(plan[:, None]).aim[0]) if self.trials.goal.aim else 0.0

    def standing(self, plan: Floats, values: Floats, local: Local) -> Standing:
        misses = np.zeros(len(values))
        np.maximum.at(misses, local.group[: len(values)], np.where(values < -local.tolerance, -values, 0.0))
        excess, cost = (float(measure(plan)) for measure in (self.choices.excess, self.choices.cost))
        return Standing(excess, float(misses.sum()), self._loss(plan), cost)

    def _gain(self, old: Standing, new: Standing) -> float:
        """As a share of what there was. It is 0 or less if the new plan is no better."""
        if not old.sound or not new.sound:
            if new.excess != old.excess:
                return 1.0 if new.excess < old.excess else -1.0
            return 1.0 if new.sound else -1.0 if new.miss >= old.miss else 1 - new.miss / old.miss
        gained = abs(self._idle_loss - new.loss) if np.isfinite(self._idle_loss) else abs(new.loss)
        if abs(old.loss - new.loss) > 1e-9 * gained:
            return (old.loss - new.loss) / (gained or abs(old.loss - new.loss))
        return 1 - new.cost / old.cost if old.cost else 0.0

    def gain_between(self, old: Floats, new: Floats) -> float:
        """What the new plan gains in its aim or its cost, whatever the conditions say."""
        return self._gain(
            *(Standing(0.0, 0.0, self._loss(plan), float(self.choices.cost(plan))) for plan in (old, new))
        )

    def fitting(self, step: Step, measure: Callable[[Floats], Floats]) -> list[Step]:
        """This step and shorter ones, by how well they truly do. A model is truest near its plan."""
        local, values = step.local, measure(step.local.plan)
        if (longest := step.solve(values)) is None:
            return []
        reach = float((np.abs(longest[0] - local.plan) / self.trials.sizes).max())
        tried: list[tuple[Standing, Step]] = []
        for share in 4.0 ** np.arange(-4, 1):
            short = Step(self.trials, local, share * reach, self.deadline) if share < 1 else step
            solved = short.solve(values)
            if solved and (share == 1 or (solved[1] >= -local.tolerance).all()):
                tried.append((self.corrected(short, values, measure)[1], short))
                if len(tried) > 1 and tried[-2][0].sound and tried[-2][0] < tried[-1][0]:
                    break
        return [each for _, each in sorted(tried, key=lambda each: each[0])]

    def improved(
        self, problem: Problem, plan: Floats, most_steps: int = _MOST_STEPS
    ) -> tuple[Local, Standing]:
        """The best plan that steps from this one reach, with its model."""
        local, radius, stalled = problem.near(plan), 0.5, 0
        standing = self.standing(plan, local.values, local)
        cuts = Cuts(local.group[:0], plan[:0], local.slopes[:0])
        for _ in range(most_steps):
            if not self.deadline.left or not np.isfinite(local.values).all() or radius < 1e-6:
                break
            if not (standing.sound or standing.excess or local.slopes.any()):
                break
            step = Step(self.trials, local, np.inf if standing.excess else radius, self.deadline, cuts)
            hoped = step.solve(local.values)
            if hoped is None or self._hope(standing, step, hoped[0]) <= problem.precision:
                break
            plan, found = self.corrected(step, local.values, local.measure)
            reach = float((np.abs(hoped[0] - local.plan) / self.trials.sizes).max())
            gain = self._gain(standing, found)
            hope = self._hope(found, step, hoped[0]) if found.sound else 0.0
            added = 0
            if (gain <= 0 or hope > gain / 2) and np.isfinite(found.miss) and self.deadline.left:
                added = len((new := self._cuts_at(problem, step, *hoped)).row)
                cuts = Cuts(*(np.concatenate(parts)[-_MOST_CUTS:] for parts in zip(cuts, new, strict=True)))
            if gain <= 0:
                # With a new cut the next step will differ, even if it is nearly as long.
                radius = min(radius, reach) / (1.5 if added else 4)
                continue
            local = problem.near(plan)
            standing = self.standing(plan, local.values, local)
            radius = radius * 3 if hope < gain / 2 else reach / 2 if hope > 2 * gain else radius
            stalled = stalled + 1 if gain < problem.precision else 0
            if stalled > 1:
                break
        return local, standing

    def _cuts_at(self, problem: Problem, step: Step, plan: Floats, foreseen: Floats) -> Cuts:
        """The tangents of the rows, and of the aim, that do worse at this plan than the step foresaw."""
        there = problem.near(plan)
        values = there.values[problem.lasting]
        rows = np.flatnonzero(np.isfinite(values) & (values < np.minimum(0, foreseen[problem.lasting])))
        rows = rows[np.argsort(values[rows], kind="stable")[: _MOST_CUTS // 10]]
        values, slopes = values[rows], there.slopes[rows]
        if step.foreseen_loss(plan) < (loss := self._loss(plan)) < np.inf:
            rows, values = np.append(rows, -1), np.append(values, -loss)
            slopes = np.vstack([slopes, self.trials.slopes(plan).aim[:, 0]])
        return step.admitted(Cuts(rows, values - slopes @ plan, slopes))

    def _hope(self, standing: Standing, step: Step, plan: Floats) -> float:
        """What a step would gain if its model were true."""
        if not standing.sound:
            return 1.0 if (plan != step.local.plan).any() else 0.0
        return self._gain(
            standing, Standing(0.0, 0.0, step.foreseen_loss(plan), float(self.choices.cost(plan)))
        )

    def corrected(
        self, step: Step, values: Floats, measure: Callable[[Floats], Floats]
    ) -> tuple[Floats, Standing]:
        """Solves again with each row shifted by the model's error at the last answer. Gives the best."""
        local, tried = step.local, []
        seen: set[bytes] = set()
        for attempt in range(_MOST_CORRECTIONS):
            solved = step.solve(values)
            if solved is None or solved[0].tobytes() in seen:
                break
            plan, foreseen = solved
            seen.add(plan.tobytes())
            true = measure(plan)
            tried.append((standing := self.standing(plan, true, local), attempt, plan))
            errors = true - foreseen
            binding = foreseen < local.inward + 1e-6
            precise = (errors[binding] <= 2 * (local.inward + local.tolerance)[binding]).all()
            if not np.isfinite(true).all() or (
                standing.sound and (precise or attempt > 1 or not self.deadline.left)
            ):
                break
            if (foreseen < -local.tolerance - 1e-6).any() and not standing.sound:
                break  # the model itself sees no way to meet every row from here
            if len(local.bends) and attempt == 1 and standing.miss > 0.7 * tried[0][0].miss > 0:
                break  # the rows bend too much for a step of this length
            # Later corrections only tighten, and by ever more, so that they end on the right side.
            values = values + (errors if attempt < 2 else np.minimum(errors, 0) * attempt * 0.6)
        standing, _, plan = min(tried, default=(Standing(np.inf, np.inf, 0, 0), 0, local.plan))
        return plan, standing

    def evened(self, local: Local, plan: Floats, sound: Callable[[Floats], bool]) -> Floats:
        """The most even plan that is as good, if the true conditions allow it."""
        loss, cost = self._loss(plan), float(self.choices.cost(plan))
        for even in Step(self.trials, local._replace(plan=plan), np.inf, self.deadline).evenings():
            if (np.abs(even - plan) <= 1e-4 * self.trials.sizes).all():
                break
            as_good = (
                self._loss(even) <= loss + 1e-9 * abs(loss) and self.choices.cost(even) <= cost * 1.000001
            )
            if as_good and not self.choices.excess(even) and sound(even):
                return even
        return plan
