"""Plans by search, for goals in maps that are not linear and for given sets of weights."""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.studies.draws.drawn_map import Weights
from cmlang.studies.plans.descent import Descent, Local, Standing
from cmlang.studies.plans.population import Population
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.trials import Trials

_STARTS = 4


def has_thresholds(trials: Trials) -> bool:
    form = trials.drawn.form
    used = (form.squashes[squash].name for squash in set(form.squash_of[form.links.target].tolist()))
    return any(name in ("bivalent", "trivalent") for name in used)


class Against:
    """The conditions under the nominal weights, or under each of some others."""

    precision = 1e-6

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
        return Local(plan, values, slopes, self.measure, self._tolerance, 0 * values, none)


def searched(problem: Against, deadline: Deadline, known: Sequence[Floats] = ()) -> tuple[Floats, Standing]:
    """A population finds where good plans lie, and the best few unlike ones are improved by their slopes."""
    trials = problem.trials
    choices, descent, rough = trials.choices, Descent(trials, deadline), has_thresholds(trials)
    population = Population(trials, problem.judge, int(np.clip(16 * len(choices), 64, 256)), known)
    starts = population.leaders(_STARTS)
    population.evolve(600 if rough else 25, deadline)
    starts = population.leaders(_STARTS - 1) + starts
    found = [descent.improved(problem, start) for start in _most_promising(problem, starts, rough)]
    local, standing = min(found, key=lambda each: each[1])
    if not standing.sound and not rough:
        population.evolve(300, deadline)
        found.append(descent.improved(problem, population.leaders(1)[0]))
        local, standing = min(found, key=lambda each: each[1])

    plan = descent.evened(local, local.plan, problem.holds) if standing.sound else local.plan
    return plan, standing


def _most_promising(problem: Against, starts: list[Floats], rough: bool) -> list[Floats]:
    """Where SLSQP applies, it takes each start to its best, and only the best few go on."""
    from cmlang.studies.plans.polish import MOST_MOVES, polished

    trials, choices = problem.trials, problem.trials.choices
    if rough or problem.weights or len(choices) > MOST_MOVES:
        return starts[: _STARTS - 1]
    plans = np.column_stack([polished(trials, start, problem.scales) for start in starts])
    miss, loss = problem.judge(plans)
    nearly = np.maximum(miss + choices.excess(plans), 1e-4)
    best = plans[:, np.lexsort((choices.cost(plans), loss, nearly))[: 1 + 2 * choices.whole.any()]]
    return [*choices.allowed(best).T, starts[0]]
