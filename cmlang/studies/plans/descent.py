"""Improves a plan by linear programs, each of which models the conditions near the present plan.

Each step is corrected for what its model got wrong, until the true conditions hold. So once a plan
meets them, every later one does.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.plans.evenness import most_even
from cmlang.studies.plans.program import Builder, Program
from cmlang.studies.plans.scales import UNITS
from cmlang.studies.plans.solver import Deadline, optimize
from cmlang.studies.plans.trials import Trials

_MOST_STEPS = 60
_MOST_CORRECTIONS = 6
# Where a parabola is replaced by its tangents, in units of the loss that it stands for.
_TANGENTS = np.outer([1, -1], 2.0 ** np.arange(-5, 3)).ravel()


class Local(NamedTuple):
    """Near `plan`, row k is values[k] + slopes[k] . d, and row 0 also loses |bends d|^2 / 2.

    `measure` gives the true rows of any plan. A row holds if it is at least -`tolerance`, and a step
    aims at `inward`.
    """

    plan: Floats
    values: Floats
    slopes: Floats
    measure: Callable[[Floats], Floats]
    tolerance: Floats
    inward: Floats
    bends: Floats


class Problem(Protocol):
    # The share of the cost, or of what the aim has gained, that is not worth another step.
    precision: float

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
        miss = float(np.where(values < -local.tolerance, -values, 0.0).max(initial=0.0))
        excess, cost = (float(measure(plan)) for measure in (self.choices.excess, self.choices.cost))
        return Standing(excess, miss, self._loss(plan), cost)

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

    def fitting(self, step: "Step", measure: Callable[[Floats], Floats]) -> list["Step"]:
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

    def improved(self, problem: Problem, plan: Floats) -> tuple[Local, Standing]:
        """The best plan that steps from this one reach, with its model."""
        local, radius, stalled = problem.near(plan), 0.5, 0
        standing = self.standing(plan, local.values, local)
        for _ in range(_MOST_STEPS):
            if not self.deadline.left or not np.isfinite(local.values).all() or radius < 1e-6:
                break
            if not (standing.sound or standing.excess or local.slopes.any()):
                break
            step = Step(self.trials, local, np.inf if standing.excess else radius, self.deadline)
            hoped = step.solve(local.values)
            if hoped is None or self._hope(standing, step, hoped[0]) <= problem.precision:
                break
            plan, found = self.corrected(step, local.values, local.measure)
            reach = float((np.abs(hoped[0] - local.plan) / self.trials.sizes).max())
            if (gain := self._gain(standing, found)) <= 0:
                radius = min(radius, reach) / 4
                continue
            local = problem.near(plan)
            standing = self.standing(plan, local.values, local)
            hope = self._hope(found, step, hoped[0]) if found.sound else 0.0
            radius = radius * 3 if hope < gain / 2 else reach / 2 if hope > 2 * gain else radius
            stalled = stalled + 1 if gain < problem.precision else 0
            if stalled > 1:
                break
        return local, standing

    def _hope(self, standing: Standing, step: "Step", plan: Floats) -> float:
        """What a step would gain if its model were true."""
        if not standing.sound:
            return 1.0 if (plan != step.local.plan).any() else 0.0
        loss = step.loss + float(step.loss_slopes @ (plan - step.local.plan))
        return self._gain(standing, Standing(0.0, 0.0, loss, float(self.choices.cost(plan))))

    def corrected(
        self, step: "Step", values: Floats, measure: Callable[[Floats], Floats]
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
            if not np.isfinite(true).all() or (standing.sound and (precise or attempt > 1)):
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


class Step:
    """The linear program for a step of at most `radius` times each move's size."""

    def __init__(self, trials: Trials, local: Local, radius: float, deadline: Deadline) -> None:
        self.local, self.choices, self.deadline, self._sizes = local, trials.choices, deadline, trials.sizes
        choices, plan, builder = trials.choices, local.plan, Builder()
        room = np.where(choices.whole, np.floor(radius * trials.sizes + 0.9), radius * trials.sizes)
        low, high = np.maximum(choices.low, plan - room), np.minimum(choices.high, plan + room)
        self._columns = columns = choices.add_to(builder, trials.sizes, low, high, whole=True)
        self._rows = rows = builder.rows(np.zeros(len(local.values)), np.inf, 1 / UNITS)
        builder.add(rows[:, None], columns.moves, local.slopes)
        self._miss = builder.variables(0.0, np.inf, 1 / UNITS)
        builder.add(rows, self._miss, 1)
        miss_row = builder.rows(-np.inf, np.inf, 1 / UNITS)
        builder.add(miss_row, self._miss, 1)
        self._add_bends(builder)

        self.loss, self.loss_slopes, aims = 0.0, np.zeros(len(plan)), []
        if trials.goal.aim:
            self.loss, self.loss_slopes = (
                -float(trials.run(plan[:, None]).aim[0]),
                -trials.slopes(plan).aim[:, 0],
            )
            unit = np.abs(self.loss_slopes * trials.sizes).max() / UNITS or 1.0
            aims.append(int(builder.rows(-np.inf, np.inf, unit)))
            builder.add(aims[0], columns.moves, self.loss_slopes)
        self._objectives = [int(miss_row), *aims, int(columns.cost_row)]

        self._totals = builder.rows(np.full(len(trials.goal.levers), -np.inf), np.inf, 1.0)
        builder.add(self._totals[choices.lever], columns.moves, UNITS / trials.sizes)
        self._program, self._unit, self._row_unit = builder.build()[:3]
        self._solved: dict[bytes, tuple[Floats, Floats] | None] = {}

    def _add_bends(self, builder: Builder) -> None:
        """Each u = bend . d costs row 0 a loss of u^2 / 2, which is at least t u - t^2 / 2 for any t."""
        bends, plan = self.local.bends, self.local.plan
        self._bend_rows = builder.rows(bends @ plan, bends @ plan, 1 / UNITS)
        along, losses = (
            builder.variables(np.full(len(bends), low), np.inf, 1 / UNITS) for low in (-np.inf, 0)
        )
        builder.add(self._bend_rows[:, None], self._columns.moves, bends)
        builder.add(self._bend_rows, along, -1)
        rows = builder.rows(np.tile(-(_TANGENTS**2) / 2, (len(bends), 1)), np.inf, 1 / UNITS)
        builder.add(rows, losses[:, None], 1)
        builder.add(rows, along[:, None], -_TANGENTS)
        builder.add(self._rows[:1, None], losses, -1)

    def _plan(self, point: Floats) -> Floats:
        return self.choices.allowed((point * self._unit)[self._columns.moves, None])[:, 0]

    def solve(self, values: Floats) -> tuple[Floats, Floats] | None:
        """The best plan if the rows have these values at the present one, and the rows foreseen for it."""
        if (key := values.tobytes()) not in self._solved:
            local, program = self.local, self._program.copy()
            needed = local.inward - values + local.slopes @ local.plan
            program.row_low[self._rows] = needed / self._row_unit[self._rows]
            point = optimize(program, self._objectives, self.deadline).point
            self._solved[key] = None if point is None else self._foreseen(self._plan(point), values)
        return self._solved[key]

    def _foreseen(self, plan: Floats, values: Floats) -> tuple[Floats, Floats]:
        move = plan - self.local.plan
        foreseen = values + self.local.slopes @ move
        tangents = np.outer(self.local.bends @ move, _TANGENTS) - _TANGENTS**2 / 2
        foreseen[:1] -= tangents.max(axis=1, initial=0.0).sum()
        return plan, foreseen

    def evenings(self) -> Iterator[Floats]:
        """Plans that the model cannot tell from the present one: any, and then those with its totals."""
        point = self.choices.point(self.local.plan, self._columns, self._unit)
        face: Program = self._program.copy()
        sums = face.matrix @ point
        room = self.local.values.clip(0) * (self.local.values > 1e-2) / self._row_unit[self._rows]
        face.row_low[self._rows] = sums[self._rows] - room
        face.row_high[self._objectives] = sums[self._objectives] + 1e-11 * np.abs(sums[self._objectives])
        face.row_low[self._bend_rows] = face.row_high[self._bend_rows] = sums[self._bend_rows]
        weights = np.zeros(len(point))
        moves = self._columns.moves
        steps = ~self.choices.levers.holds[self.choices.lever]
        weights[moves] = steps * (self._unit[moves] / self.choices.levers.width[self.choices.lever]) ** 2
        for _ in range(2 * steps.any()):
            yield self._plan(most_even(face, weights / weights.max(), point, self.deadline))
            face.row_low[self._totals] = face.row_high[self._totals] = sums[self._totals]
