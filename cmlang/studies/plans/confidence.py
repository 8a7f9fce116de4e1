"""Plans that meet their conditions in a given share of draws: made on some draws, confirmed on others."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.diagnostics import error
from cmlang.studies.draws.drawn_map import Chunk, Purpose, Weights
from cmlang.studies.plans.descent import Descent
from cmlang.studies.plans.population import Population
from cmlang.studies.plans.quantiles import LEAST_DRAWS, Likely, Scales, inward, margins_of
from cmlang.studies.plans.search import has_thresholds
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.step import Local, Step
from cmlang.studies.plans.trials import Trials
from cmlang.studies.plans.trimming import made_safe, without_idle_moves
from cmlang.workers import Workers

_MOST_DRAWS = 1_500_000
# The chance that fresh draws confirm a plan whose true chance is too low.
RISK = 0.001
# More draws confirm the plan if allowing for their sampling error would add more than this to its cost.
_DEAREST_MARGIN = 0.01
# In standard deviations: a shortfall that other draws will not make good.
_BEYOND_NOISE = 0.3
_ROOM_TO_SPARE = 0.05
# A plan's cost is far less sensitive to the error in its slopes than to that in its quantile.
_CONFIRMING_PER_PLANNING = 16
_MOST_REFINEMENTS = 6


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


def _scored(trials: Trials, scales: Scales, plan: Floats, chunk: Chunk) -> tuple[Floats, Floats, int]:
    """The scores, each cell's lowest margin, and how many draws meet all."""
    margins, slack = margins_of(trials, plan, chunk), trials.cells.slack[:, None]
    lowest = np.where(np.isfinite(margins), margins, np.inf).min(axis=1)
    return scales.scores(margins + slack), lowest, int(trials.cells.all_met(margins).sum())


class Confirming:
    """Judges plans on draws that had no part in their making."""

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
            own = np.min(lowest, axis=0) / self.scales.size
            self._known[key] = np.append(joint, own), sum(met)
        return self._known[key]

    def measure(self, local: Local, plan: Floats) -> Floats:
        """The rows of a model by `Likely`, as these draws have them. The guards move with the joint row."""
        fresh, (known,) = self._judged(plan)[0], np.nonzero(np.append(False, ~self.scales.random))
        rows = self.scales.moved(local.measure(plan), fresh[0])
        rows[known] = fresh[known]
        return rows

    def confirms(self, plan: Floats) -> bool:
        return not self.trials.choices.excess(plan) and self.draws - self._judged(plan)[1] <= self.failures

    def result(self, plan: Floats) -> Confirmed:
        return Confirmed(plan, self._judged(plan)[1], self.draws)


def likely_plan(
    trials: Trials, start: Floats, confidence: float, workers: Workers, deadline: Deadline
) -> Confirmed:
    """The cheapest plan found whose chance is confirmed, or else the likeliest."""
    if confidence > limits.CONFIDENCE + 1e-12:
        message = f"draws cannot confirm a confidence above {limits.CONFIDENCE:.2%}"
        raise error(
            message, trials.goal.setting_places["confidence"], "ask for less, or for 100%: the worst case"
        )
    least = int(np.clip(round(200 / (1 - confidence)), LEAST_DRAWS, _MOST_DRAWS))
    problem = Likely(trials, least, allowed_failures(least, confidence), workers)
    descent = Descent(trials, deadline)
    local = _planned(problem, descent, start, confidence)
    if not np.isfinite(local.values).all() or (local.values[0] < -_BEYOND_NOISE and deadline.left):
        fresh = Confirming(trials, problem.scales(local.plan), confidence, least, workers)
        return _likeliest([local.plan], fresh, deadline)

    draws = _draws_to_confirm(problem, descent, local, confidence)
    growth = min(draws // _CONFIRMING_PER_PLANNING, limits.RUN_CELLS // len(trials.cells.bound)) // least
    if growth > 1:
        rank = allowed_failures(draws, confidence) * growth * least // draws
        problem = Likely(trials, growth * least, rank, workers, growth)
        local, _ = descent.improved(problem, local.plan, _MOST_REFINEMENTS)
    return _confirmed(
        local, Confirming(trials, problem.scales(local.plan), confidence, draws, workers), deadline
    )


def _draws_to_confirm(problem: Likely, descent: Descent, local: Local, confidence: float) -> int:
    """More where the cost rises steeply with the confidence, if there is time to run them a few times."""
    draws, scales = problem.draws, problem.scales(local.plan)
    step = _last_step(descent, local, draws)
    scores = np.sort(scales.scores(problem.margins(local.plan)))
    while 4 * draws <= min(_most_draws(problem.trials), descent.deadline.left / (3 * problem.pace)):
        dearest = _DEAREST_MARGIN * (1 if 4 * draws <= _MOST_DRAWS else 2)
        if _margin_share(step, scales, scores, confidence, draws) <= dearest:
            break
        draws *= 4
    return draws


def _confirmed(local: Local, fresh: Confirming, deadline: Deadline) -> Confirmed:
    """Moves a plan until the fresh draws only just confirm it."""
    trials, plan, candidates = fresh.trials, local.plan, [local.plan]
    descent = Descent(trials, deadline := max(deadline, deadline.further(), key=lambda each: each.left))
    step = _last_step(descent, local, fresh.draws)
    if np.isfinite(values := fresh.measure(local, plan)).all():
        # The planning draws, moved to agree with the fresh ones at this plan, try the steps at less cost.
        for fit in descent.fitting(step, lambda other: local.measure(other) + values - local.values)[:2]:
            candidates.append(descent.corrected(fit, values, partial(fresh.measure, local))[0])
            if any(map(fresh.confirms, candidates)) or not deadline.left:
                break
    tight = (fresh.confirms(each) and fresh.measure(local, each)[0] < _ROOM_TO_SPARE for each in candidates)
    if has_thresholds(trials) or not any(tight):
        candidates.append(made_safe(trials, plan, fresh.confirms, deadline))
    if not (confirmed := [each for each in candidates if fresh.confirms(each)]):
        return _likeliest(candidates, fresh, deadline)
    plan = min(confirmed, key=lambda each: descent.standing(each, 0 * local.values, local))

    def as_likely(even: Floats) -> bool:
        """The planning draws are asked first, since they may be far fewer."""
        worse = local.measure(even)[0] < local.measure(plan)[0] - local.tolerance[0]
        return not worse and fresh.confirms(even)

    return fresh.result(descent.evened(local, plan, as_likely))


def _likeliest(plans: list[Floats], fresh: Confirming, deadline: Deadline) -> Confirmed:
    """A search that falls short looks only at its miss, and may keep moves that do nothing for that."""
    trials = fresh.trials
    within = [each for each in plans if not trials.choices.excess(each)] or plans
    best = max(map(fresh.result, within), key=lambda each: each.met)
    lighter = fresh.result(
        without_idle_moves(trials, best.plan, _planning_weights(trials, 200), deadline.further())
    )
    return lighter if lighter.met >= best.met else best


def _planning_weights(trials: Trials, count: int) -> Weights:
    return Weights.joined([trials.drawn.draw(chunk) for chunk in trials.drawn.chunks(Purpose.PLAN, count)])


def _last_step(descent: Descent, local: Local, draws: int) -> Step:
    """It allows the joint row no miss, and aims inside it by a part of these draws' sampling error."""
    tolerance, inside = local.tolerance.copy(), local.inward.copy()
    tolerance[0], inside[0] = 0.0, inward(draws)
    return Step(descent.trials, local._replace(tolerance=tolerance, inward=inside), 0.5, descent.deadline)


def _most_draws(trials: Trials) -> float:
    """A small map with periods can afford more, which a cost that soars with the confidence needs."""
    form = trials.drawn.form
    cells = (form.size + len(form.links)) * len(form.settings.periods) if form.settings.dendritic else np.inf
    return float(np.clip(5e8 / cells, _MOST_DRAWS, 10 * _MOST_DRAWS))


def _planned(problem: Likely, descent: Descent, start: Floats, confidence: float) -> Local:
    """The best plan for the planning draws."""
    trials, form = problem.trials, problem.trials.drawn.form
    if form.settings.dendritic and form.linear.all() and not form.map.predictions and confidence >= 0.5:
        start, is_best = problem.approached(start, descent)
        if is_best:
            return problem.near(start)
    local, standing = descent.improved(problem, start)
    if (has_thresholds(trials) or not standing.sound) and descent.deadline.left:
        found = descent.improved(
            problem, _evolved(problem, [start, local.plan], confidence, descent.deadline)
        )
        local, standing = min((local, standing), found, key=lambda each: each[1])
    return local


def _margin_share(step: Step, scales: Scales, scores: Floats, confidence: float, draws: int) -> float:
    """What the sampling error of this many draws adds to the cost, or takes from the aim, as a share."""
    worths: list[list[Floats]] = []
    shares = np.array([1 - confidence, allowed_failures(draws, confidence) / draws])
    joints = scores[(shares * len(scores)).astype(int)]
    # Room that both have to spare would only take both plans to the end of the step.
    for joint in joints - max(0.0, joints[1]):
        if not np.isfinite(joint) or (solved := step.solve(scales.moved(step.local.values, joint))) is None:
            return 1.5 * _DEAREST_MARGIN
        plan, foreseen = solved
        if foreseen[0] < 0:  # the levers' limits leave no room for this margin, though perhaps for none
            return np.inf if worths else 0.0
        worths.append([step.choices.cost(plan), step.loss_slopes @ (plan - step.choices.idle)])
    bare, safe = np.array(worths)
    return float((np.abs(safe - bare) / np.maximum(np.abs(bare), 1e-100)).max())


def _evolved(problem: Likely, known: list[Floats], confidence: float, deadline: Deadline) -> Floats:
    """A search without slopes, on a few hundred of the planning draws."""
    trials, slack = problem.trials, problem.trials.cells.slack
    count = int(np.clip(20 / (1 - confidence), 200, 2000))
    weights = _planning_weights(trials, count)
    allowed = int(count * problem.rank / problem.draws)

    def judge(plans: Floats) -> tuple[Floats, Floats]:
        margins = trials.run(plans, weights).margins
        misses = np.where(margins < -slack[:, None], -margins / (1e7 * slack[:, None]), 0.0).sum(axis=0)
        beyond = np.sort(np.minimum(misses, 1e6).reshape(-1, count), axis=1)[:, : count - allowed]
        return beyond.mean(axis=1), -trials.run(plans).aim

    population = Population(trials, judge, 32, known)
    cells = trials.drawn.form.size * len(trials.goal.circumstances.settings.plan_times) * count * 32
    population.evolve(int(np.clip(5e7 / cells, 5, 200 if has_thresholds(trials) else 15)), deadline)
    return population.leaders(1)[0]
