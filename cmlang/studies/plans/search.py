"""Plans by search, for goals in maps that are not linear and for given sets of weights."""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.draws.drawn_map import Weights
from cmlang.studies.plans.descent import Descent, Standing
from cmlang.studies.plans.population import Population, ranked, standing_of
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.starts import helpful_corners, past_thresholds
from cmlang.studies.plans.step import Local
from cmlang.studies.plans.trials import Trials
from cmlang.studies.plans.trimming import Trimmer, without_idle_moves

_STARTS = 4
_MOST_STEPS_RUN = 80_000


def has_thresholds(trials: Trials) -> bool:
    form = trials.drawn.form
    classes = not all(each.predictor.smooth for each in form.map.predictions)
    return classes or bool(trials.stepped[form.links.target].any())


class Against:
    """The conditions under the nominal weights, or under each of some others."""

    precision = 1e-6
    lasting = slice(None)

    def __init__(self, trials: Trials, weights: Weights | None = None) -> None:
        self.trials, self.weights, cells = trials, weights, trials.cells
        self._draws = weights.runs if weights else 1
        gaps = np.nan_to_num(np.abs(trials.run(trials.choices.idle[:, None]).margins[:, 0]), posinf=0.0)
        self.scales: Floats = np.maximum(gaps, 1e5 * cells.slack)
        self._tolerance = np.repeat(cells.slack / 2 / self.scales, self._draws)

    def rows(self, plans: Floats) -> tuple[Floats, Floats]:
        """(cells x weights) x plans, and each plan's nominal aim."""
        margins, aim = self.trials.run(plans, self.weights)
        if self.weights:
            aim = self.trials.run(plans).aim if self.trials.goal.aim else np.zeros(plans.shape[1])
        margins = (margins / self.scales[:, None]).reshape(len(margins), plans.shape[1], self._draws)
        return margins.transpose(0, 2, 1).reshape(-1, plans.shape[1]), aim

    def judge(self, plans: Floats) -> tuple[Floats, Floats]:
        rows, aim = self.rows(plans)
        miss = np.where(rows < -self._tolerance[:, None], -rows, 0.0).sum(axis=0)
        return np.where(np.isfinite(aim), miss, np.inf), -aim

    def holds(self, plan: Floats) -> bool:
        return not self.judge(plan[:, None])[0][0]

    def measure(self, plan: Floats) -> Floats:
        return self.rows(plan[:, None])[0][:, 0]

    def near(self, plan: Floats) -> Local:
        slopes = self.trials.slopes(plan, self.weights).margins / self.scales[:, None, None]
        slopes = slopes.transpose(0, 2, 1).reshape(-1, len(plan))
        values, none = self.measure(plan), np.zeros((0, len(plan)))
        cell = np.arange(len(values)) // self._draws
        return Local(plan, values, slopes, self.measure, self._tolerance, np.zeros(len(values)), none, cell)


class _Patience(Deadline):
    """Also runs out after many steps, or a few batches with a run that never settles."""

    def __init__(self, deadline: Deadline, trials: Trials, stalls: int) -> None:
        super().__init__(deadline.left)
        self._trials, self._last_stall = trials, trials.stalls + stalls
        self._last_step = trials.steps_run + _MOST_STEPS_RUN

    @property
    def left(self) -> float:
        patient = self._trials.stalls < self._last_stall and self._trials.steps_run < self._last_step
        return super().left if patient else 0.0


def searched(problem: Against, deadline: Deadline, known: Sequence[Floats] = ()) -> tuple[Floats, Standing]:
    """A population finds where good plans lie, and the best few unlike ones are improved by their slopes."""
    trials, stalls = problem.trials, problem.trials.stalls
    choices, rough = trials.choices, has_thresholds(trials)
    known = [*known, *helpful_corners(trials).T, *(past_thresholds(trials).T if rough else ())]
    population = Population(trials, problem.judge, int(np.clip(16 * len(choices), 64, 256)), known)
    if np.isinf(population.standing[1]).all():
        return population.leaders(1)[0], Standing(*population.standing[:, 0].tolist())
    starts = population.leaders(_STARTS)
    population.evolve(600 if rough else 25, _Patience(deadline, trials, 1))
    starts = population.leaders(_STARTS - 1) + starts

    descent = Descent(trials, patience := _Patience(deadline, trials, 2))
    found = [descent.improved(problem, each) for each in _most_promising(problem, starts, rough, patience)]
    local, standing = min(found, key=lambda each: each[1])
    if not standing.sound and not rough and patience.left:
        population.evolve(50, patience)
        found.append(descent.improved(problem, population.leaders(1)[0]))
        local, standing = min(found, key=lambda each: each[1])
    plan = descent.evened(local, local.plan, problem.holds) if standing.sound else local.plan

    # Slopes see neither a threshold nor the edge of what settles, and give a free lever no reason to stay.
    trimmer = Trimmer(trials, problem.judge, _Patience(deadline, trials, 2))
    if not standing.sound:
        plan = without_idle_moves(trials, plan, problem.weights, trimmer.deadline)
    free = choices.levers.cost + choices.levers.upkeep == 0
    plan = trimmer.trimmed(trimmer.without_idle_spending(plan), free | rough | (trials.stalls > stalls))
    plan = trimmer.evened(plan)
    plan = trimmer.off_the_edges(plan) if rough else plan
    return plan, descent.standing(plan, problem.measure(plan), local)


def _most_promising(problem: Against, starts: list[Floats], rough: bool, deadline: Deadline) -> list[Floats]:
    """Where SLSQP applies, it takes each start to its best, and only the best few go on."""
    from cmlang.studies.plans.polish import MOST_MOVES, polished

    trials, choices = problem.trials, problem.trials.choices
    if rough or problem.weights or len(choices) > MOST_MOVES:
        return starts[: _STARTS - 1]
    few = starts[:: 1 if len(choices) <= MOST_MOVES // 4 else 3]
    plans = np.column_stack([polished(trials, start, problem.scales, deadline) for start in few])
    if not deadline.left:
        plans = choices.allowed(np.column_stack([starts[0], plans]))
        return [plans[:, ranked(standing_of(choices, problem.judge, plans))[0]]]
    miss, loss = problem.judge(plans)
    nearly = np.maximum(miss + choices.excess(plans), 1e-4)
    best = plans[:, np.lexsort((choices.cost(plans), loss, nearly))[: 1 + 2 * choices.whole.any()]]
    return [*choices.allowed(best).T, starts[0]]
