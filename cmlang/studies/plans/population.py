"""Differential evolution over plans. It needs no slopes, so it finds its way through thresholds."""

from collections.abc import Callable, Sequence

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.studies.plans.choices import Choices
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.trials import Trials

# From moves x plans: by how much each plan misses the conditions, and its loss in the aim.
Judge = Callable[[Floats], tuple[Floats, Floats]]
# A run may take thousands of steps to settle, so a search also ends by the steps that it has run.
_MOST_STEPS_RUN = 60_000
_PATIENCE = 40


class Population:
    """`plans` is moves x plans, and `standing` has a row each for excess, miss, loss and cost."""

    def __init__(self, trials: Trials, judge: Judge, size: int, known: Sequence[Floats] = ()) -> None:
        self.trials, self.choices, self.judge = trials, trials.choices, judge
        self.random = np.random.default_rng(trials.goal.circumstances.settings.seed)
        plans = self.choices.allowed(np.column_stack([*known, self._scattered(4 * size)]))
        standing = standing_of(self.choices, judge, plans)
        best = ranked(standing)[:size]
        self.plans, self.standing = plans[:, best], standing[:, best]

    def _scattered(self, count: int) -> Floats:
        """Plans of every size, of which many use few levers or push them to their ends."""
        choices, random, sizes = self.choices, self.random, self.trials.sizes[:, None]
        idle, levers = choices.idle[:, None], len(self.trials.goal.levers)
        reach = sizes * np.where(random.random(count) < 0.1, 10.0, 1.0)
        low, high = (
            np.maximum(choices.low[:, None], idle - reach),
            np.minimum(choices.high[:, None], idle + reach),
        )
        steady = random.random(count) < 0.5
        shares = np.where(steady, random.random((levers, count))[choices.lever], random.random(low.shape))
        shares = np.where(random.random(count) < 0.3, shares.round(), shares)
        used = (random.random((levers, count)) < random.uniform(0.2, 1.5, count))[choices.lever]
        scale = np.minimum(1.0, random.uniform(0, 1.8, count))
        plans = idle + used * scale * (low + shares * (high - low) - idle)
        return np.column_stack([idle, choices.low, choices.high, plans])

    def evolve(self, generations: int, deadline: Deadline) -> None:
        last_step, best, since = self.trials.steps_run + _MOST_STEPS_RUN, self.standing[:, 0], 0
        for _ in range(generations):
            if self.trials.steps_run > last_step or since > _PATIENCE or not deadline.left:
                break
            children = self.choices.allowed(self._children())
            standing = standing_of(self.choices, self.judge, children)
            # A child replaces only its own parent, which keeps plans of several kinds alive.
            first_gap = (standing != self.standing).argmax(axis=0), np.arange(standing.shape[1])
            better = standing[first_gap] <= self.standing[first_gap]
            self.plans[:, better], self.standing[:, better] = children[:, better], standing[:, better]
            order = ranked(self.standing)
            self.plans, self.standing = self.plans[:, order], self.standing[:, order]
            if np.allclose(self.standing[:, 0], best, rtol=1e-5, atol=0):
                since += 1
            else:
                best, since = self.standing[:, 0].copy(), 0

    def _children(self) -> Floats:
        plans, random, idle = self.plans, self.random, self.choices.idle[:, None]
        count = plans.shape[1]
        leader = plans[:, random.integers(max(2, count // 6), size=count)]
        one, other = plans[:, random.permutation(count)], plans[:, random.permutation(count)]
        children = plans + random.uniform(0.3, 1, count) * (leader - plans + one - other)
        children = np.where(random.random(plans.shape) < random.uniform(0.3, 1.5, count), children, plans)
        # Some children instead give up part of one move, and perhaps spend it on another.
        for_one = np.flatnonzero(random.random(count) < 0.3)
        children[:, for_one] = plans[:, for_one]
        used = (plans != idle)[:, for_one]
        source = (random.random(used.shape) * used).argmax(axis=0)
        share = np.minimum(1.0, 10 ** random.uniform(-3, 1, len(for_one)))
        given = share * (plans - idle)[source, for_one]
        children[source, for_one] -= given
        same_lever = self.choices.lever[:, None] == self.choices.lever[source]
        target = (random.random(used.shape) * (1 + same_lever)).argmax(axis=0)
        rate = np.where(same_lever[target, np.arange(len(target))], 1.0, random.normal(size=len(target)))
        sizes = self.trials.sizes
        children[target, for_one] += (target != source) * given * rate * sizes[target] / sizes[source]
        # A population that has found nothing yet keeps looking afar.
        if self.standing[:2, 0].any():
            children[:, -(count // 4) :] = self._scattered(count // 4)[:, 3:]
        return children

    def leaders(self, count: int) -> list[Floats]:
        """The best plan, and then the best of those that are unlike all before."""
        scaled, chosen = self.plans / self.trials.sizes[:, None], [0]
        for at in np.flatnonzero(np.isfinite(self.standing).all(axis=0)).tolist():
            if len(chosen) < count and np.abs(scaled[:, chosen] - scaled[:, [at]]).max(axis=0).min() > 0.25:
                chosen.append(at)
        return [self.plans[:, at].copy() for at in chosen]


def standing_of(choices: Choices, judge: Judge, plans: Floats) -> Floats:
    miss, loss = judge(plans)
    return np.array([choices.excess(plans), miss, loss, choices.cost(plans)])


def ranked(standing: Floats) -> Ints:
    return np.lexsort(standing[::-1])
