"""Runs many plans, or one plan under many weights, as batches."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import error
from cmlang.engine.batch import FOREVER, Batch, Outcome, Status, Windows
from cmlang.engine.simulate import simulate
from cmlang.ir.blocks import Goal
from cmlang.ir.settings import MOST_FREE_STEPS
from cmlang.studies.conditions import Cells
from cmlang.studies.draws.drawn_map import DrawnMap, Weights
from cmlang.studies.plans.choices import Choices
from cmlang.studies.plans.levers import levers_of
from cmlang.studies.plans.moves import moves_of
from cmlang.studies.simulator import Simulator, scenario_batch, unsettled_unless


class Tried(NamedTuple):
    """`margins` is cells x runs. `aim` is higher for a better run. Both are -inf for one that never rests."""

    margins: Floats
    aim: Floats


class Trials:
    """`steps_run` counts the steps of all batches so far, and `stalls` the batches that ran to the limit
    for a run that does not settle. By these a search ends alike on every machine.
    """

    def __init__(self, goal: Goal, simulator: Simulator) -> None:
        scenario, settings = goal.circumstances, goal.circumstances.settings
        self.goal, self.simulator = goal, simulator
        self.choices = Choices(goal, levers_of(goal, simulator))
        if len(self.choices) > limits.SEARCH_MOVES:
            message = f"levers x periods is past a search's limit of {limits.SEARCH_MOVES:,}"
            raise error(message, scenario.place, "use fewer levers or periods, or limit the levers with at")
        self.cells = Cells(goal, simulator.map.concepts)
        self.form = simulator.form(settings, scenario.links)
        self.drawn = DrawnMap(simulator.maps.under(settings), scenario.links, simulator.backend)
        self.idle = moves_of(goal, self.choices.steps(0 * self.choices.idle)).added_to(scenario)
        self.steps_run = self.stalls = 0
        jumps = np.array([squash.name in ("bivalent", "trivalent") for squash in self.form.squashes])
        self.stepped: Flags = jumps[self.form.squash_of]
        # The share of its size by which a move is nudged to find a slope. A run's own error must not show.
        self.nudge = float(np.clip(np.sqrt(settings.tolerance), 1e-5, 0.03))

    def run(self, plans: Floats, weights: Weights | None = None) -> Tried:
        """Each plan under the nominal weights, or under each of `weights`, whose number runs fastest."""
        draws, aim = weights.runs if weights else 1, self.goal.aim
        total, size = plans.shape[1] * draws, self.drawn.chunk_size
        tried = Tried(np.empty((len(self.cells.bound), total)), np.zeros(total))
        for first in range(0, total, size):
            runs = np.arange(first, min(total, first + size))
            own = weights if not weights or len(runs) == draws == total else weights.take(runs % draws)
            outcome = self._outcome(plans[:, runs // draws] if plans.shape[1] > 1 else plans, own)
            tried.margins[:, runs] = self.cells.margins(outcome)
            value = aim.direction * outcome.values[aim.concept] if aim else 0.0
            tried.aim[runs] = np.where(outcome.at_rest, value, -np.inf)
        return tried

    def final_values(self, plans: Floats) -> Floats:
        """concepts x plans, under the nominal weights."""
        size = self.drawn.chunk_size
        chunks = (plans[:, first : first + size] for first in range(0, plans.shape[1], size))
        return np.hstack([self._outcome(chunk, None).values for chunk in chunks])

    def _outcome(self, plans: Floats, weights: Weights | None) -> Outcome:
        outcome = self._simulated(plans, weights)
        self.steps_run += (steps := int(outcome.steps.max()))
        if self.idle.settings.dendritic:
            self.stalls += bool((outcome.status == Status.UNSETTLED).any())
        elif not self.idle.settings.steps:
            self.stalls += steps == MOST_FREE_STEPS
        return outcome

    def _simulated(self, plans: Floats, weights: Weights | None) -> Outcome:
        if weights:
            footing = self.drawn.footing(self.idle, weights)
            batch = self.drawn.batch(self.idle, weights, footing, self.cells.need_trace)
            return unsettled_unless(footing.sound, simulate(self.drawn.form, self.with_moves(batch, plans)))
        baseline = self.simulator.baseline(self.idle.settings)
        base = baseline.start if self.idle.settings.dendritic else baseline.outcome.values
        start, base = (np.repeat(values, plans.shape[1], axis=1) for values in (baseline.start, base))
        batch = scenario_batch([self.idle], start, base, self.simulator.backend)
        batch = batch._replace(trace=self.cells.need_trace, lenient=True)
        return unsettled_unless(baseline.start_settled, simulate(self.form, self.with_moves(batch, plans)))

    def with_moves(self, batch: Batch, plans: Floats) -> Batch:
        levers, runs = self.choices.levers, batch.start.shape[1]
        so_far = np.cumsum(self.choices.steps(plans), axis=1).transpose(1, 2, 0)
        so_far = np.broadcast_to(so_far, (*so_far.shape[:2], runs))
        period, lever = np.nonzero(np.broadcast_to(~levers.holds, levers.low.shape))
        last = np.where(period < len(so_far) - 1, period + 1, FOREVER)
        raises = Windows(levers.concept[lever], 0 * lever, period + 1, last, so_far[period, lever])
        (held,) = np.nonzero(levers.holds)
        holds = Windows(levers.concept[held], 0 * held, 0 * held, 0 * held + FOREVER, so_far[0, held])
        return batch._replace(holds=batch.holds.then(holds), raises=batch.raises.then(raises))

    def slopes(self, plan: Floats, weights: Weights | None = None, moves: slice = slice(None)) -> Tried:
        """The derivatives by each of these moves: cells x moves x weights, and moves x weights."""
        chosen, nudges = np.arange(len(plan))[moves], self.nudge * self.sizes
        nudges = np.where(plan + nudges > self.choices.high, -nudges, nudges)[chosen]
        plans = np.repeat(plan[:, None], len(chosen) + 1, axis=1)
        plans[chosen, np.arange(1, len(chosen) + 1)] += nudges
        slopes = []
        for values in self.run(plans, weights):
            values = values.reshape(*values.shape[:-1], len(chosen) + 1, weights.runs if weights else 1)
            with np.errstate(invalid="ignore"):
                moved = values[..., 1:, :] - values[..., :1, :]
            # A difference in the last digits is no slope.
            real = np.isfinite(moved) & (np.abs(moved) > 1e-14 * np.abs(values[..., :1, :]))
            slopes.append(np.where(real, moved, 0.0) / nudges[:, None])
        return Tried(*slopes)

    @cached_property
    def sizes(self) -> Floats:
        """A large move of each lever, so that `step 0..1e9` can stand for no limit.

        That is ten times the least move that closes a gap, or that does half of all that the lever can.
        """
        choices, count = self.choices, len(self.goal.levers)
        budgets = [self.goal.settings.budget, max(self.goal.period_budgets or [np.inf])]
        most = min(budget for budget in budgets if budget is not None)
        widths = np.where(choices.high > choices.low, choices.high - choices.low, 1.0)
        affordable = np.divide(most, choices.price, out=widths.copy(), where=(choices.price > 0) & (most > 0))
        shares = 10.0 ** np.arange(-15, 1)
        offsets = widths[:, None] * np.outer(shares, [1, -1]).ravel()

        def tried(levers: Ints) -> Floats:
            own = (choices.lever[:, None] == levers)[:, :, None] * offsets[:, None, :]
            plans = choices.idle[:, None] + own.reshape(len(widths), -1)
            return np.vstack(self.run(plans.clip(choices.low[:, None], choices.high[:, None])))

        # A few levers at a time, since all their plans at once can take gigabytes.
        parts = np.array_split(np.arange(count), 1 + count * offsets.size // 1_000_000)
        values = np.hstack(
            [np.vstack(self.run(choices.idle[:, None])), *(tried(part) for part in parts if len(part))]
        )
        with np.errstate(invalid="ignore"):
            moved = np.nan_to_num(np.abs(values[:, 1:] - values[:, :1]), posinf=0.0)
        moved = moved.reshape(len(values), count, len(shares), 2).max(axis=3)
        gaps = np.where(values[:, 0] < 0, -values[:, 0], np.inf)
        gaps[-1] = np.inf
        # A condition that is met already sets no size, unless none is missed.
        counts = np.isfinite(gaps) | np.isinf(gaps).all()
        counts[-1] = bool(self.goal.aim)
        enough = np.minimum(gaps[:, None], moved.max(axis=2) / 2)
        first = np.where(enough > 0, (moved >= enough[:, :, None]).argmax(axis=2), -1)[counts].max(axis=0)
        sizes = np.minimum(widths * np.minimum(1.0, 10 * shares[first])[choices.lever], affordable)
        return np.asarray(np.maximum(sizes, choices.whole))
