"""Improves a plan without slopes, by taking moves back for as long as the plan does as well."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.studies.draws.drawn_map import Weights
from cmlang.studies.plans.population import Judge, ranked, standing_of
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.starts import helpful_corners
from cmlang.studies.plans.trials import Trials

_MOST_PASSES = 40
_MOST_LINES = 150
_RUNS_PER_ROUND = 128
# The significant digits that a move beside a threshold is given to.
_EDGE_DIGITS = 6
_RUNGS = -0.2, 0.0, 0.03, 0.1, 0.3, 1.0


def made_safe(trials: Trials, plan: Floats, holds: Callable[[Floats], bool], deadline: Deadline) -> Floats:
    """A plan that only just holds, on some line from this one, for where slopes say nothing or time is up.

    The lines lead to the plan's double, to each lever's helpful end, and to no moves at all.
    """
    choices = trials.choices
    corner = helpful_corners(trials)[:, 0].clip(plan - trials.sizes, plan + trials.sizes)
    for end, rungs in ((2 * plan - choices.idle, _RUNGS), (corner, (0, 1)), (choices.idle, (0, 1))):

        def along(share: float, line: Floats = end - plan) -> Floats:
            return choices.allowed((plan + share * line)[:, None])[:, 0]

        for fails, works in pairwise(rungs):
            if holds(along(works)):
                while works - fails > 0.003 and deadline.left:
                    middle = (fails + works) / 2
                    fails, works = (fails, middle) if holds(along(middle)) else (middle, works)
                return along(works)
    return plan


def without_idle_moves(trials: Trials, plan: Floats, weights: Weights | None, deadline: Deadline) -> Floats:
    """Takes back the moves that change neither a miss nor the aim under any of these weights."""
    choices = trials.choices

    def effects(moves: Floats) -> Floats:
        margins, aim = trials.run(moves[:, None], weights)
        return np.vstack([margins.clip(max=0.0), aim, np.full(len(aim), choices.excess(moves))])

    before = effects(plan)
    for move in np.flatnonzero(plan != choices.idle)[::-1]:
        if not deadline.left:
            break
        lighter = np.where(np.arange(len(plan)) == move, choices.idle, plan)
        if np.array_equal(effects(lighter), before):
            plan = lighter
    return plan


class Trimmer:
    def __init__(self, trials: Trials, judge: Judge, deadline: Deadline) -> None:
        self.trials, self.choices, self.judge, self.deadline = trials, trials.choices, judge, deadline
        self.random = np.random.default_rng(trials.goal.circumstances.settings.seed)
        self.own: Flags = self.choices.lever[:, None] == np.arange(len(trials.goal.levers))

    def trimmed(self, plan: Floats, levers: Flags) -> Floats:
        """Each pass shrinks these levers, or one of their moves, or gives one up for another."""
        idle = self.choices.idle[:, None]
        for _ in range(_MOST_PASSES):
            moved = plan[:, None] - idle
            if not self.deadline.left or not (used := (moved * self.own)[:, levers]).any():
                break
            used = used[:, used.any(axis=0)]
            shrunk = self._least(plan, plan[:, None] - used, used)
            # Levers that can each be shrunk can often be shrunk together.
            by_cost = np.argsort(self.choices.cost(shrunk), kind="stable")
            together = plan[:, None] + np.cumsum(shrunk[:, by_cost] - plan[:, None], axis=1)
            traded = self._least(plan, *self._trades(plan, used, levers))
            plans = np.column_stack([plan, shrunk, self.choices.allowed(together), traded])
            # Of plans that cost the same, as with a free lever, the one that moves least is best.
            effort = (np.abs(plans - idle) / self.choices.levers.width[self.choices.lever, None]).sum(axis=0)
            standing = np.vstack([standing_of(self.choices, self.judge, plans), effort])
            best = ranked(standing)[0]
            plan = plans[:, best]
            if np.allclose(standing[:, best], standing[:, 0], rtol=1e-6, atol=0):
                break
        return plan

    def _trades(self, plan: Floats, used: Floats, levers: Flags) -> tuple[Floats, Floats]:
        """Starts and lines: to shrink one move, to turn a lever round, or to give it up for another."""
        random, single = self.random, np.flatnonzero(used.any(axis=1))
        single = random.permutation(single)[: _MOST_LINES if len(single) > used.shape[1] else 0]
        moves = (np.arange(len(plan))[:, None] == single) * used.sum(axis=1)[:, None]
        ends = self.choices.to_ends(plan)[:, np.tile(levers, 2)]
        pairs = np.argwhere(ends.any(axis=0) & (np.abs(used).T @ np.abs(ends) == 0))
        given, taken = random.permutation(pairs)[:_MOST_LINES].T
        starts = plan[:, None] - np.hstack([moves, used, used[:, given]])
        return starts, np.hstack([moves, -used, ends[:, taken]])

    def _least(self, plan: Floats, starts: Floats, lines: Floats) -> Floats:
        """On each line the first plan that does as well as `plan`, unless that would cost more."""
        choices, (miss, loss) = self.choices, self.judge(plan[:, None])
        most_cost, near, width = choices.cost(plan), np.zeros(starts.shape[1]), 1.0
        found = np.repeat(plan[:, None], len(near), axis=1)
        going = np.arange(len(near))
        while len(going) and width > 1e-15 and self.deadline.left:
            parts = max(3, _RUNS_PER_ROUND // len(going) - 1)
            width /= parts
            shares = near[going, None] + width * np.arange(parts + 1)
            plans = (starts[:, going, None] + lines[:, going, None] * shares).reshape(len(plan), -1)
            misses, losses = self.judge(plans := choices.rounded(plans))
            as_well = ((misses < miss) | ((misses == miss) & (losses <= loss))).reshape(shares.shape)
            first, works = as_well.argmax(axis=1), as_well.any(axis=1)
            at = np.arange(len(going)) * (parts + 1) + first
            found[:, going[works]] = plans[:, at[works]]
            near[going] += width * (first - 1)
            hopeful = choices.cost(plans[:, at - (first > 0)]) <= most_cost
            whole = ~lines[:, going][~choices.whole].any(axis=0)
            fine = np.where(
                whole, width * np.abs(lines[:, going]).sum(axis=0) < 1, width < 1e-7 * near[going]
            )
            going = going[(first > 0) & hopeful & ~fine]
        return found

    def without_idle_spending(self, plan: Floats) -> Floats:
        """Drops levers that move the aim by no more than a run's own error, which a search takes for gain."""
        choices, trials = self.choices, self.trials
        if not (aim := trials.goal.aim):
            return plan
        settings = trials.form.settings
        error = 0.0 if settings.steps or settings.dendritic else 10 * settings.tolerance
        worst = standing_of(choices, self.judge, plan[:, None])
        worst[2] += min(error, 1e-7) * trials.form.scale[aim.concept] + 1e-14 * np.abs(worst[2])
        while self.deadline.left and (used := (plan != choices.idle) @ self.own).any():
            plans = np.where(self.own[:, used], choices.idle[:, None], plan[:, None])
            standing = standing_of(choices, self.judge, plans)
            if not (harmless := (standing <= worst).all(axis=0)).any():
                break
            plan = plans[:, np.where(harmless, standing[-1], np.inf).argmin()]
        return plan

    def evened(self, plan: Floats) -> Floats:
        """Spreads the levers' totals over as many of their first periods as does no harm."""
        choices, own = self.choices, self.own
        place = (np.cumsum(own, axis=0) * own).sum(axis=1)[:, None]
        lengths = np.unique(np.linspace(1, place.max(), 64).round())
        if len(lengths) == 1:
            return plan
        covered = place <= lengths
        for chosen in [np.ones(len(plan), dtype=bool), *own.T[(plan @ own != 0)]]:
            even = covered * ((plan @ own)[:, None] / (own.T @ (1.0 * covered)))[choices.lever]
            plans = choices.rounded(np.where(chosen[:, None], even, plan[:, None]))
            plans = np.column_stack([plan, plans])
            squares = ((plans / choices.levers.width[choices.lever, None]) ** 2).sum(axis=0)
            plan = plans[:, np.where(self._as_good(plans, 1e-9), squares, np.inf).argmin()]
        return plan

    def off_the_edges(self, plan: Floats) -> Floats:
        """A search ends a hair past a threshold. The plan goes on to a number that can be written down."""
        choices, away = self.choices, np.sign(plan - self.choices.idle)
        least = 0.1 * np.minimum(choices.levers.width, 1.0)
        largest = np.maximum(np.abs(plan[:, None] * self.own).max(axis=0), least)
        grid = 10.0 ** (_EDGE_DIGITS - 1 - np.floor(np.log10(largest)))[choices.lever]
        nearest = np.round(plan * grid)
        beyond = nearest + away * (away * nearest < away * plan * grid + 1e-3) * ~choices.whole
        nearest, beyond = (
            choices.allowed(np.where(away, each / grid, plan)[:, None]) for each in (nearest, beyond)
        )
        safe = beyond if self._as_good(np.column_stack([plan, beyond]), 1e-3)[1] else plan[:, None]
        for own in self.own.T[((nearest != safe).T @ self.own)[0]]:
            nearer = np.where(own[:, None], nearest, safe)
            safe = nearer if self._as_good(np.column_stack([plan, nearer]), 1e-3)[1] else safe
        return safe[:, 0]

    def _as_good(self, plans: Floats, more_cost: float) -> Flags:
        """Which plans do as well as the first, for at most that share more."""
        standing = standing_of(self.choices, self.judge, plans)
        first = standing[:, :1]
        room = np.array([[0], [1e-9], [1e-9], [more_cost]]) * np.abs(first)
        room[-1] += more_cost * 1e-3 * self.choices.price.sum()
        return np.asarray((standing <= first + room).all(axis=0))
