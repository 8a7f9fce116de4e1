"""Plans that meet their conditions in a given share of draws.

A draw's score is its smallest margin, each counted in its own standard deviations. The plan's chance is
at least c exactly when the (1 - c) quantile of the scores is not below 0. The draws next to that quantile
give its slope, as the mean of their slopes, and its curvature, from their covariance.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv, ndtri

from cmlang.arrays import Flags, Floats, Ints
from cmlang.studies.draws.drawn_map import Chunk, Purpose, Weights
from cmlang.studies.plans.descent import Descent, Local, Step
from cmlang.studies.plans.population import Population
from cmlang.studies.plans.search import has_thresholds
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.trials import Trials
from cmlang.workers import Workers

LEAST_DRAWS = 20_000
_MOST_DRAWS = 1_500_000
# The chance that fresh draws confirm a plan whose true chance is too low.
RISK = 0.001
# More draws confirm the plan if allowing for their sampling error would add more than this to its cost.
_DEAREST_MARGIN = 0.01
_MOST_BENDS = 40
# In standard deviations. Each cell's own quantile only guards a step, and leaves the end to the joint one.
_GUARD = 0.15
_INWARD = 0.002


class Confirmed(NamedTuple):
    """`met` of `draws` fresh draws meet every condition."""

    plan: Floats
    met: int
    draws: int

    @property
    def least_chance(self) -> float:
        """Clopper and Pearson's lower bound."""
        return float(betaincinv(self.met, self.draws - self.met + 1, RISK)) if self.met else 0.0


def allowed_failures(draws: int, confidence: float) -> int:
    """The most that still confirm the confidence."""
    failures = np.arange(int(draws * (1 - confidence)) + 1)
    return int(np.searchsorted(bdtr(failures, draws, 1 - confidence), RISK, "right")) - 1


class Scales(NamedTuple):
    """Each cell's size, which is its standard deviation if it is `random`."""

    size: Floats
    random: Flags

    def scores(self, margins: Floats) -> Floats:
        scores: Floats = (margins[self.random] / self.size[self.random, None]).min(axis=0, initial=1e3)
        return np.where(np.isfinite(margins[0]), scores, -np.inf)


def _margins(trials: Trials, plan: Floats, chunk: Chunk) -> Floats:
    return trials.run(plan[:, None], trials.drawn.draw(chunk)).margins


class Likely:
    """The problem on the planning draws. Row 0 is the joint quantile, and then each cell has its own."""

    precision = 1e-3

    def __init__(self, trials: Trials, confidence: float, draws: int, workers: Workers) -> None:
        self.trials, self.workers = trials, workers
        self.chunks = trials.drawn.chunks(Purpose.PLAN, draws)
        self.rank = allowed_failures(draws, confidence)
        cells = trials.drawn.form.size * len(trials.goal.circumstances.settings.plan_times)
        affordable = 2e7 / (len(trials.choices) * cells)
        half = int(min(self.rank / 2, np.clip(affordable, 50, 0.015 * draws)))
        self.band = slice(self.rank - half, self.rank + half + 1)
        self.curvature = max(1.0, float(ndtri(confidence)))
        self._known: dict[bytes, Floats] = {}

    def margins(self, plan: Floats) -> Floats:
        if (key := plan.tobytes()) not in self._known:
            parts = self.workers.map(partial(_margins, self.trials, plan), self.chunks, "Planning")
            self._known = {**dict(list(self._known.items())[-1:]), key: np.hstack(list(parts))}
        return self._known[key]

    def scales(self, plan: Floats) -> Scales:
        margins, slack = self.margins(plan), self.trials.cells.slack
        settled = margins[:, np.isfinite(margins[0])]
        sd = settled.std(axis=1) if settled.size else 0 * slack
        return Scales(np.where(sd > slack, sd, 1e5 * slack), sd > slack)

    def _in_band(self, scores: Floats) -> Ints:
        band = np.argsort(scores, kind="stable")[self.band]
        # Draws that never settle fail whatever the plan, and have no slope.
        return band[np.isfinite(scores[band])] if np.isfinite(scores[band[len(band) // 2]]) else band

    def measure(self, scales: Scales, plan: Floats) -> Floats:
        margins = self.margins(plan)
        scores = scales.scores(margins)
        own = np.partition(margins, self.rank, axis=1)[:, self.rank] / scales.size + _GUARD * scales.random
        return np.append(scores[self._in_band(scores)].mean(), own)

    def near(self, plan: Floats) -> Local:
        trials, margins, scales = self.trials, self.margins(plan), self.scales(plan)
        band = np.sort(self._in_band(scales.scores(margins)))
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
        spreads *= np.sqrt(self.curvature / len(band))
        bends = (spreads[:, None] * axes / trials.sizes)[spreads > max(1e-4, 1e-4 * spreads[0])][:_MOST_BENDS]
        is_random = np.append(True, scales.random)
        tolerance = np.where(is_random, 2 * _INWARD, np.append(0, trials.cells.slack / 2 / scales.size))
        measure = partial(self.measure, scales)
        return Local(plan, measure(plan), np.vstack([mean, own]), measure, tolerance, 0 * tolerance, bends)


def _band_slopes(
    trials: Trials, plan: Floats, weights: Weights, scales: Scales, deciding: Ints, moves: slice
) -> tuple[Floats, Floats]:
    """The mean slopes, cells x moves, and those of the cell that decides each draw, draws x moves."""
    slopes = trials.slopes(plan, weights, moves).margins / scales.size[:, None, None]
    return slopes.mean(axis=2), slopes[deciding, :, np.arange(len(deciding))]


def _scored(trials: Trials, scales: Scales, plan: Floats, chunk: Chunk) -> tuple[Floats, Floats, int]:
    """The scores, each cell's lowest margin, and how many draws meet all."""
    margins, slack = _margins(trials, plan, chunk), trials.cells.slack[:, None]
    lowest = np.where(np.isfinite(margins), margins, np.inf).min(axis=1)
    return scales.scores(margins + slack), lowest, int(trials.cells.all_met(margins).sum())


class Confirming:
    """Judges plans on draws that had no part in their making. Its rows are those of `Likely`."""

    def __init__(
        self, trials: Trials, scales: Scales, confidence: float, draws: int, workers: Workers
    ) -> None:
        self.trials, self.scales, self.draws, self.workers = trials, scales, draws, workers
        self.failures = allowed_failures(draws, confidence)
        self._known: dict[bytes, tuple[Floats, int]] = {}

    def _judged(self, plan: Floats) -> tuple[Floats, int]:
        if (key := plan.tobytes()) not in self._known:
            chunks = self.trials.drawn.chunks(Purpose.CONFIRM, self.draws)
            work = partial(_scored, self.trials, self.scales, plan)
            scores, lowest, met = zip(*self.workers.map(work, chunks, "Confirming the plan"), strict=True)
            joint = np.partition(np.concatenate(scores), self.failures)[self.failures]
            own = np.where(self.scales.random, 1e3, np.min(lowest, axis=0) / self.scales.size)
            self._known[key] = np.append(joint, own), sum(met)
        return self._known[key]

    def measure(self, plan: Floats) -> Floats:
        return self._judged(plan)[0]

    def confirms(self, plan: Floats) -> bool:
        return not self.trials.choices.excess(plan) and self.draws - self._judged(plan)[1] <= self.failures

    def result(self, plan: Floats) -> Confirmed:
        return Confirmed(plan, self._judged(plan)[1], self.draws)


def likely_plan(
    trials: Trials, start: Floats, confidence: float, workers: Workers, deadline: Deadline
) -> Confirmed:
    """The cheapest plan found whose chance is confirmed, or else the likeliest."""
    draws = max(LEAST_DRAWS, round(200 / (1 - confidence)))
    problem, descent = Likely(trials, confidence, draws, workers), Descent(trials, deadline)
    local, standing = descent.improved(problem, start)
    if has_thresholds(trials) or not standing.sound:
        found = descent.improved(problem, _evolved(problem, [start, local.plan], confidence, deadline))
        local, standing = min((local, standing), found, key=lambda each: each[1])
    plan, scales = local.plan, problem.scales(local.plan)
    if not np.isfinite(local.values).all():
        return Confirming(trials, scales, confidence, draws, workers).result(plan)

    tolerance, inward = local.tolerance.copy(), local.inward.copy()
    tolerance[0], inward[0] = 0.0, _INWARD
    step = Step(trials, local._replace(tolerance=tolerance, inward=inward), 0.5, deadline)
    scores = np.sort(scales.scores(problem.margins(plan)))
    while 4 * draws <= _MOST_DRAWS and _margin_is_dear(step, scores, confidence, draws):
        draws *= 4
    fresh = Confirming(trials, scales, confidence, draws, workers)
    candidates = [plan]
    if np.isfinite(values := fresh.measure(plan)).all():
        candidates.append(descent.corrected(step, values, fresh.measure)[0])
    if has_thresholds(trials) or not any(map(fresh.confirms, candidates)):
        candidates += _rescaled(trials, plan, fresh)
    if not (confirmed := [each for each in candidates if fresh.confirms(each)]):
        within = [each for each in candidates if not trials.choices.excess(each)] or candidates
        return max(map(fresh.result, within), key=lambda each: each.met)
    plan = min(confirmed, key=lambda each: descent.standing(each, 0 * tolerance, local))
    return fresh.result(descent.evened(local, plan, fresh.confirms))


def _margin_is_dear(step: Step, scores: Floats, confidence: float, draws: int) -> bool:
    """Compares the plans for the bare confidence and for what this many draws must show."""
    worths: list[list[Floats]] = []
    for failing in (1 - confidence, allowed_failures(draws, confidence) / draws):
        values = step.local.values.copy()
        values[0] = scores[int(failing * len(scores))]
        if not np.isfinite(values[0]) or (solved := step.solve(values)) is None:
            return True
        plan, foreseen = solved
        if foreseen[0] < 0:  # the levers' limits leave no room for this margin, though perhaps for none
            return bool(worths)
        worths.append([step.choices.cost(plan), step.loss_slopes @ (plan - step.choices.idle)])
    bare, safe = np.array(worths)
    return bool((np.abs(safe - bare) > _DEAREST_MARGIN * np.abs(bare)).any())


def _rescaled(trials: Trials, plan: Floats, fresh: Confirming) -> list[Floats]:
    """The least multiple of the plan that is confirmed, for where slopes say nothing."""
    choices = trials.choices

    def times(factor: float) -> Floats:
        return choices.allowed((choices.idle + factor * (plan - choices.idle))[:, None])[:, 0]

    ladder = [0.8, 1.0, 1.03, 1.1, 1.3, 2.0]
    rung = next((at for at in range(1, len(ladder)) if fresh.confirms(times(ladder[at]))), None)
    if rung is None:
        return []
    low, high = ladder[rung - 1 : rung + 1]
    while high - low > 0.003:
        low, high = (low, middle) if fresh.confirms(times(middle := (low + high) / 2)) else (middle, high)
    return [times(high)]


def _evolved(problem: Likely, known: list[Floats], confidence: float, deadline: Deadline) -> Floats:
    """A search without slopes, on a few hundred of the planning draws."""
    trials, slack = problem.trials, problem.trials.cells.slack
    count = int(np.clip(20 / (1 - confidence), 200, 2000))
    weights = Weights.joined([trials.drawn.draw(chunk) for chunk in trials.drawn.chunks(Purpose.PLAN, count)])
    allowed = int(count * problem.rank / sum(chunk.size for chunk in problem.chunks))

    def judge(plans: Floats) -> tuple[Floats, Floats]:
        margins = trials.run(plans, weights).margins
        misses = np.where(margins < -slack[:, None], -margins / (1e7 * slack[:, None]), 0.0).sum(axis=0)
        beyond = np.sort(np.minimum(misses, 1e6).reshape(-1, count), axis=1)[:, : count - allowed]
        return beyond.mean(axis=1), -trials.run(plans).aim

    population = Population(trials, judge, 32, known)
    cells = trials.drawn.form.size * len(trials.goal.circumstances.settings.plan_times) * count * 32
    population.evolve(int(np.clip(5e7 / cells, 5, 200 if has_thresholds(trials) else 15)), deadline)
    return population.leaders(1)[0]
