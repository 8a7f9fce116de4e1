"""A plan's chance as a function with slopes, measured on the planning draws.

A draw's score is its smallest margin, each counted in its own standard deviations. The plan's chance is
at least c exactly when the (1 - c) quantile of the scores is not below 0. The draws next to that quantile
give its slope, as the mean of their slopes, and its curvature, from their covariance.
"""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cmlang.arrays import Flags, Floats, Ints
from cmlang.studies.draws.drawn_map import Chunk, Purpose, Weights
from cmlang.studies.plans.descent import Descent
from cmlang.studies.plans.step import Local, Step
from cmlang.studies.plans.trials import Trials
from cmlang.workers import Workers

_MOST_BENDS = 40
_MOST_TANGENTS = 40
# In standard deviations. Each cell's own quantile and each earlier tangent only guard a step, and leave
# the end to the joint quantile.
_GUARD = 0.15
_INWARD = 0.002
LEAST_DRAWS = 20_000
# The range of a million normal draws is 10 standard deviations.
_WILD = 50


class Scales(NamedTuple):
    """Each cell's size, which is its standard deviation if it is `random`."""

    size: Floats
    random: Flags

    def scores(self, margins: Floats) -> Floats:
        scores: Floats = (margins[self.random] / self.size[self.random, None]).min(axis=0, initial=1e3)
        return np.where(np.isfinite(margins[0]), scores, -np.inf)

    def moved(self, rows: Floats, joint: float) -> Floats:
        """The rows of `Likely` if the joint one is at this value, and its guards move with it."""
        follows = np.ones(len(rows), dtype=bool)
        follows[1 : len(self.random) + 1] = self.random
        with np.errstate(invalid="ignore"):
            return np.where(follows, np.nan_to_num(rows - rows[0], nan=0.0) + joint, rows)


def inward(draws: int) -> float:
    """In standard deviations: a small part of a quantile's sampling error."""
    return float(_INWARD * np.sqrt(LEAST_DRAWS / draws))


def margins_of(trials: Trials, plan: Floats, chunk: Chunk) -> Floats:
    return trials.run(plan[:, None], trials.drawn.draw(chunk)).margins


class Likely:
    """At most `rank` of `draws` may fail.

    Row 0 is the joint quantile. Then each cell has its own, and last come the tangents that `approached`
    has found elsewhere. `pace` is the least time that a draw has taken.
    """

    precision = 1e-3
    lasting = slice(1)

    def __init__(self, trials: Trials, draws: int, rank: int, workers: Workers, growth: int = 1) -> None:
        self.trials, self.draws, self.rank, self.workers = trials, draws, rank, workers
        self.chunks = trials.drawn.chunks(Purpose.PLAN, draws)
        cells = trials.drawn.form.size * len(trials.goal.circumstances.settings.plan_times)
        self._half_band = int(
            np.clip(growth * 2e7 / (len(trials.choices) * cells), 50 * growth, 0.015 * draws)
        )
        self._tolerance, self.pace = 2 * inward(growth * LEAST_DRAWS), np.inf
        # For each tangent: its slopes and then its value at the plan 0, and the spreads where it touches.
        self._tangents = np.zeros((0, len(trials.choices) + 1))
        self._spreads = np.zeros((0, len(trials.cells.bound)))
        self._known: dict[bytes, Floats] = {}

    def margins(self, plan: Floats) -> Floats:
        if (key := plan.tobytes()) not in self._known:
            began = time.perf_counter()
            parts = self.workers.map(partial(margins_of, self.trials, plan), self.chunks, "Planning")
            self._known = {**dict(list(self._known.items())[-1:]), key: np.hstack(list(parts))}
            self.pace = min(self.pace, (time.perf_counter() - began) / self.draws)
        return self._known[key]

    def scales(self, plan: Floats) -> Scales:
        margins, slack = self.margins(plan), self.trials.cells.slack
        settled = margins[:, np.isfinite(margins[0])]
        sd = settled.std(axis=1) if settled.size else 0 * slack
        # Student's t on one or two spare rows has no sd, and a sample's is that of its wildest draw. A
        # third of the width of the central draws stands in.
        for cell in np.flatnonzero(np.ptp(settled, axis=1) > _WILD * sd) if settled.size else ():
            if (width := np.ptp(np.quantile(settled[cell], [0.02, 0.98])) / 3) > slack[cell]:
                sd[cell] = min(sd[cell], width)
        return Scales(np.where(sd > slack, sd, 1e5 * slack), sd > slack)

    def _deviations(self, rank: int) -> float:
        return float(ndtri(1 - (rank + 0.5) / self.draws))

    def _rows(self, scales: Scales, plan: Floats, by_chance: bool) -> tuple[Floats, Ints]:
        """The joint row and the cells' rows, and the draws next to the quantile.

        A quantile that is below 0 rises as the plan shrinks, though its chance falls. So `by_chance` looks
        at the draws that only just fail, and counts the chance that is lacking as a normal deviate.
        """
        margins = self.margins(plan)
        scores = scales.scores(margins + self.trials.cells.slack[:, None])
        failures = min(int((scores < 0).sum()), int(0.98 * self.draws))
        rank = max(self.rank, failures * by_chance)
        half = min(rank // 2, (self.draws - rank) // 2, self._half_band)
        band = np.argpartition(scores, [rank - half, rank, rank + half])[rank - half : rank + half + 1]
        joint = scores[band[half]] if rank == self.rank else min(0.0, scores[band[half]])
        lacking = self._deviations(rank) - self._deviations(self.rank)
        own = np.partition(margins, rank, axis=1)[:, rank] / scales.size + (_GUARD + lacking) * scales.random
        # Draws that never settle fail whatever the plan, and have no slope.
        band = band[np.isfinite(scores[band])] if np.isfinite(joint) else band
        return np.append(joint + lacking, own), np.sort(band)

    def near(self, plan: Floats) -> Local:
        # A tangent's error grows with the spread, so it is counted in the spread that there is here.
        growth = (self.scales(plan).size / self._spreads).min(axis=1, initial=np.inf).clip(1.0, 1e6)
        guards = self._tangents / growth[:, None]
        # One that rules out the plan in hand comes from where the quantile is not concave.
        guards = guards[guards @ np.append(plan, 1) > -0.9 * _GUARD]
        guards[:, -1] += _GUARD
        return self._model(plan, guards, by_chance=True)

    def _model(self, plan: Floats, tangents: Floats, by_chance: bool) -> Local:
        trials, margins, scales = self.trials, self.margins(plan), self.scales(plan)
        values, band = self._rows(scales, plan, by_chance)
        chunk_of, within = np.divmod(band, trials.drawn.chunk_size)
        weights = Weights.joined(
            [trials.drawn.draw(self.chunks[at]).take(within[chunk_of == at]) for at in sorted(set(chunk_of))]
        )
        counted = np.where(scales.random[:, None], margins[:, band] / scales.size[:, None], np.inf)
        width = max(1, 2_000_000 // (len(band) * len(margins)))
        parts = [slice(first, first + width) for first in range(0, len(plan), width)]
        work = partial(_band_slopes, trials, plan, weights, scales, counted.argmin(axis=0))
        own, joint = map(np.hstack, zip(*self.workers.map(work, parts, "Planning"), strict=True))
        joint *= scales.random.any()
        mean = joint.mean(axis=0)
        _, spreads, axes = np.linalg.svd((joint - mean) * trials.sizes, full_matrices=False)
        spreads *= np.sqrt(max(1.0, self._deviations(self.rank)) / len(band))
        bends = (spreads[:, None] * axes / trials.sizes)[spreads > max(1e-4, 1e-4 * spreads[0])][:_MOST_BENDS]
        own_tolerance = np.where(scales.random, self._tolerance, trials.cells.slack / 2 / scales.size)
        tolerance = np.concatenate(
            [[self._tolerance], own_tolerance, np.full(len(tangents), self._tolerance)]
        )

        def measure(other: Floats) -> Floats:
            rows = values if other is plan else self._rows(scales, other, by_chance)[0]
            return np.append(rows, tangents @ np.append(other, 1))

        slopes = np.vstack([mean, own, tangents[:, :-1]])
        together = np.zeros(len(slopes), dtype=np.intp)
        return Local(plan, measure(plan), slopes, measure, tolerance, 0 * tolerance, bends, together)

    def approached(self, plan: Floats, descent: Descent) -> tuple[Floats, bool]:
        """The best plan by cutting planes, and whether they closed in on it.

        In a linear map each tangent bounds the whole quantile. So they remember a condition that has
        little spread at one plan and much at the next, which no model of one plan can show.
        """
        best = None
        for _ in range(_MOST_TANGENTS):
            rows = self._rows(scales := self.scales(plan), plan, by_chance=True)[0]
            if rows[0] > self._tolerance:  # a tangent that allows no room here has drawn too low a slope
                kept = self._tangents @ np.append(plan, 1) > self._tolerance / 2
                self._tangents, self._spreads = self._tangents[kept], self._spreads[kept]
            local = self._model(plan, self._tangents, by_chance=False)
            if not descent.deadline.left or not np.isfinite(local.values).all():
                break
            own = slice(len(self.trials.cells.bound) + 1)
            standing = descent.standing(plan, rows, local._replace(tolerance=local.tolerance[own]))
            best = min(best or (standing, plan), (standing, plan), key=lambda each: each[0])
            for bends in (local.bends, local.bends[:0]):
                step = Step(self.trials, local._replace(bends=bends), np.inf, descent.deadline)
                if (solved := step.solve(local.values)) and (solved[1] >= -local.tolerance).all():
                    break
            else:
                break
            tangent = np.append(local.slopes[0], local.values[0] - local.slopes[0] @ plan)
            self._tangents = np.vstack([self._tangents, tangent])
            self._spreads = np.vstack([self._spreads, np.where(scales.random, scales.size, 1e-100)])
            close = not standing.excess and rows.min() > -2.5 * self._tolerance
            if close and descent.gain_between(plan, solved[0]) < 3 * self.precision:
                return (best[1] if best[0].sound and descent.gain_between(plan, best[1]) > 0 else plan), True
            plan = solved[0]
        return (best[1] if best else plan), False


def _band_slopes(
    trials: Trials, plan: Floats, weights: Weights, scales: Scales, deciding: Ints, moves: slice
) -> tuple[Floats, Floats]:
    """The mean slopes, cells x moves, and those of the cell that decides each draw, draws x moves."""
    slopes = trials.slopes(plan, weights, moves).margins / scales.size[:, None, None]
    return slopes.mean(axis=2), slopes[deciding, :, np.arange(len(deciding))]
