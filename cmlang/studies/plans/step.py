"""One step of a search: a linear program that models the conditions near the present plan."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.studies.plans.evenness import most_even
from cmlang.studies.plans.program import Builder, Program
from cmlang.studies.plans.scales import UNITS
from cmlang.studies.plans.solver import Deadline, optimize
from cmlang.studies.plans.trials import Trials

# A step needs good whole numbers, and no proof that they are the best.
_MOST_NODES = 200
# Where a parabola is replaced by its tangents, in units of the loss that it stands for.
_TANGENTS = np.outer([1, -1], 2.0 ** np.arange(-5, 3)).ravel()


class Local(NamedTuple):
    """Near `plan`, row k is values[k] + slopes[k] . d, and row 0 also loses |bends d|^2 / 2.

    `measure` gives the true rows of any plan. A row holds if it is at least -`tolerance`, and a step
    aims at `inward`. A plan's miss is the sum, over each `group` of rows, of its worst row's.
    """

    plan: Floats
    values: Floats
    slopes: Floats
    measure: Callable[[Floats], Floats]
    tolerance: Floats
    inward: Floats
    bends: Floats
    group: Ints


class Cuts(NamedTuple):
    """Tangents taken at other plans, which show a kink that the slopes at one plan cannot.

    Row `row[k]` is at most levels[k] + slopes[k] . plan. Row -1 is the aim.
    """

    row: Ints
    levels: Floats
    slopes: Floats

    def at(self, plan: Floats) -> Floats:
        return self.levels + self.slopes @ plan


class Step:
    """The linear program for a step of at most `radius` times each move's size."""

    def __init__(
        self, trials: Trials, local: Local, radius: float, deadline: Deadline, cuts: Cuts | None = None
    ) -> None:
        self.local, self.choices, self.deadline, self._sizes = local, trials.choices, deadline, trials.sizes
        choices, plan, builder = trials.choices, local.plan, Builder()
        room = np.where(choices.whole, np.floor(radius * trials.sizes + 0.9), radius * trials.sizes)
        low, high = np.maximum(choices.low, plan - room), np.minimum(choices.high, plan + room)
        self._columns = columns = choices.add_to(builder, trials.sizes, low, high, whole=True)
        self._rows = rows = builder.rows(np.zeros(len(local.values)), np.inf, 1 / UNITS)
        builder.add(rows[:, None], columns.moves, local.slopes)
        misses = builder.variables(np.zeros(local.group.max(initial=0) + 1), np.inf, 1 / UNITS)
        builder.add(rows, misses[local.group], 1)
        miss_row = builder.rows(-np.inf, np.inf, 1 / UNITS)
        builder.add(miss_row, misses, 1)
        self._add_bends(builder)

        self.loss, self.loss_slopes, aims, self._aim_unit = 0.0, np.zeros(len(plan)), [], 1.0
        if trials.goal.aim:
            self.loss, self.loss_slopes = (
                -float(trials.run(plan[:, None]).aim[0]),
                -trials.slopes(plan).aim[:, 0],
            )
            self._aim_unit = np.abs(self.loss_slopes * trials.sizes).max() / UNITS or 1.0
            aims.append(int(builder.rows(-np.inf, np.inf, self._aim_unit)))
            builder.add(aims[0], columns.moves, self.loss_slopes)
        self._objectives = [int(miss_row), *aims, int(columns.cost_row)]
        self._add_cuts(builder, cuts or Cuts(rows[:0], plan[:0], local.bends[:0]), aims)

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

    def _sags_of(self, cuts: Cuts) -> tuple[Cuts, Floats]:
        """How far each cut lies below its row's own tangent, and the size that counts as 1 in that."""
        values = np.append(self.local.values, -self.loss)[cuts.row]
        slopes = np.vstack([self.local.slopes, -self.loss_slopes])[cuts.row]
        sags = Cuts(cuts.row, values - slopes @ self.local.plan - cuts.levels, slopes - cuts.slopes)
        return sags, np.where(cuts.row < 0, self._aim_unit, 1 / UNITS)

    def admitted(self, cuts: Cuts) -> Cuts:
        """One that passes below the present plan comes from where its row is not concave."""
        sags, units = self._sags_of(cuts)
        kept = sags.at(self.local.plan) < 0.01 * units
        return Cuts(cuts.row[kept], cuts.levels[kept], cuts.slopes[kept])

    def _add_cuts(self, builder: Builder, cuts: Cuts, aims: list[int]) -> None:
        """Each row loses the largest of its sags, which are lifted to be 0 or less at the present plan."""
        sags, units = self._sags_of(self.admitted(cuts))
        self._sags = sags = sags._replace(levels=sags.levels - sags.at(self.local.plan).clip(0))
        cut_rows, first, which = np.unique(sags.row, return_index=True, return_inverse=True)
        sag = builder.variables(np.zeros(len(cut_rows)), np.inf, units[first])
        rows = builder.rows(sags.levels, np.inf, units)
        builder.add(rows, sag[which], 1)
        builder.add(rows[:, None], self._columns.moves, -sags.slopes)
        builder.add(np.append(self._rows, aims)[cut_rows].astype(np.intp), sag, np.where(cut_rows < 0, 1, -1))

    def _sagging(self, plan: Floats) -> Floats:
        """For each row, and last for the aim."""
        sagging = np.zeros(len(self._rows) + 1)
        np.maximum.at(sagging, self._sags.row, self._sags.at(plan))
        return sagging

    def foreseen_loss(self, plan: Floats) -> float:
        return self.loss + float(self.loss_slopes @ (plan - self.local.plan) + self._sagging(plan)[-1])

    def _plan(self, point: Floats) -> Floats:
        return self.choices.allowed((point * self._unit)[self._columns.moves, None])[:, 0]

    def solve(self, values: Floats) -> tuple[Floats, Floats] | None:
        """The best plan if the rows have these values at the present one, and the rows foreseen for it."""
        if (key := values.tobytes()) not in self._solved:
            local, program = self.local, self._program.copy()
            needed = local.inward - values + local.slopes @ local.plan
            program.row_low[self._rows] = needed / self._row_unit[self._rows]
            point = optimize(program, self._objectives, Deadline(self.deadline.left / 4), _MOST_NODES).point
            self._solved[key] = None if point is None else self._foreseen(self._plan(point), values)
        return self._solved[key]

    def _foreseen(self, plan: Floats, values: Floats) -> tuple[Floats, Floats]:
        move = plan - self.local.plan
        foreseen = values + self.local.slopes @ move - self._sagging(plan)[:-1]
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
