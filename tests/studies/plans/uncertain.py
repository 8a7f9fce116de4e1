"""Random linear maps with uncertain weights, and their best plans, by code that shares none with cm.

Every target is observed, so its change is linear in the moves, which go period by period.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from tests.studies.plans import oracle
from tests.studies.plans.cases import Case, Concept, Condition, Lever, Link

START = 10.0


@dataclass(frozen=True)
class Weight:
    shape: str
    mean: float
    spread: float

    @property
    def numbers(self):
        offsets = {"uniform": [-1, 1], "tri": [-1, 0.25, 0.75], "known": [0]}.get(self.shape)
        return [self.mean + self.spread * at for at in offsets] if offsets else [self.mean, self.spread / 2]

    def __str__(self):
        numbers = list(map(str, self.numbers))
        return (
            f"{self.shape}({', '.join(numbers)})" if self.shape in ("tri", "normal") else "..".join(numbers)
        )

    def __mul__(self, factor):
        return Weight(self.shape, float(self.mean * factor), float(self.spread * factor))

    def __truediv__(self, factor):
        return self * (1 / factor)

    def draw(self, random, count):
        if self.shape == "known":
            return np.full(count, self.mean)
        return getattr(random, self.shape.replace("tri", "triangular"))(*self.numbers, count)


def drawn(case, count, seed=1):
    random = np.random.default_rng(seed)
    return np.array([link.weight.draw(random, count) for link in case.links])


def corners(case):
    """An effect is monotone in each weight alone, so its extremes lie among these."""
    ends = [sorted({link.weight.numbers[0], link.weight.numbers[-1]}) for link in case.links]
    return np.array(list(itertools.product(*ends))).T


def text_of(case, confidence):
    return case.text().replace("goal g {", f"goal g {{\nconfidence = {100 * confidence:g}%")


class Linear:
    """The margins of a case's conditions under `weights`, which are links x draws."""

    def __init__(self, case, weights):
        self.case, self.weights = case, weights
        effects = {name: self._effects_on(name) for name in {each.name for each in case.conditions}}
        starts = {concept.name: concept.value for concept in case.concepts}
        self.cells = [
            (effects[each.name], period, 1 if each.test == ">=" else -1, each.bound - starts[each.name])
            for each in case.conditions
            for period in oracle.judged_periods(case, each)
        ]

    def _effects_on(self, target):
        """lags x levers x draws: what a unit that lasts for one period does to the target."""
        case, lags = self.case, []
        names = [concept.name for concept in case.concepts]
        links = [(names.index(k.source), names.index(k.target), k.delay) for k in case.links]
        has_loop = any(source > to and not delay for source, to, delay in links)
        for lag in range(case.periods):
            lags.append(reach := np.zeros((len(names), self.weights.shape[1])))
            for at in list(range(len(names)))[::-1] * (60 if has_loop else 1):
                reach[at] = (names[at] == target and not lag) + sum(
                    weight * lags[lag - delay][to]
                    for (source, to, delay), weight in zip(links, self.weights, strict=True)
                    if source == at and delay <= lag
                )
        return np.array(lags)[:, [names.index(lever.name) for lever in case.levers]]

    def margins(self, steps):
        """cells x draws, for steps that are periods x levers."""
        raised = steps.cumsum(axis=0)
        return np.array(
            [
                side * (np.tensordot(raised[period::-1], effects[: period + 1], 2) - gap)
                for effects, period, side, gap in self.cells
            ]
        )

    def chance(self, steps):
        sizes = np.array([abs(gap) for *_, gap in self.cells])
        return float((self.margins(steps) >= -1e-6 * sizes[:, None]).all(axis=0).mean())

    def rows(self, cell, draws):
        """draws x (moves + 1): each margin's slopes, and then its value with no moves."""
        effects, period, side, gap = self.cells[cell]
        slopes = np.zeros((*effects.shape[:2], len(draws)))
        slopes[: period + 1] = effects[: period + 1, :, draws].cumsum(axis=0)[::-1]
        return side * np.vstack([slopes.reshape(-1, len(draws)), np.full(len(draws), -gap)]).T

    def cheapest(self, rows):
        """The cost and steps that keep these rows at 0 or more. The variables are ups, downs and levels."""
        case, rows = self.case, np.array(rows)
        periods, count = case.periods, case.periods * len(case.levers)
        cost, upkeep, low, high, whole = np.array(
            [(v.cost, v.upkeep, *v.step, v.whole) for v in case.levers], float
        ).T
        moves = np.kron([1, -1, 0], np.eye(count))
        raised = np.kron(np.tri(periods), np.eye(len(cost))) @ moves
        spent = np.hstack([np.kron(np.eye(periods), each) for each in (cost, cost, upkeep)])
        limits = [
            LinearConstraint(rows[:, :-1] @ moves, -rows[:, -1]),
            LinearConstraint(np.kron([0, 0, 1], np.eye(count)) - raised, 0),
            LinearConstraint(spent, ub=case.period_budget or np.inf),
            LinearConstraint(spent.sum(axis=0), ub=case.budget or np.inf),
            LinearConstraint(
                raised[-len(cost) :], *np.array([v.total or (-np.inf, np.inf) for v in case.levers]).T
            ),
        ]
        most = np.concatenate([np.tile(each, periods) for each in (high, -low, high + np.inf)])
        best = milp(
            spent.sum(axis=0),
            constraints=limits,
            bounds=Bounds(0, most),
            integrality=np.tile(whole, 3 * periods),
        )
        return (np.inf, None) if best.x is None else (best.fun, (moves @ best.x).reshape(periods, -1))

    def cheapest_for_all(self):
        every = np.arange(self.weights.shape[1])
        return self.cheapest(np.vstack([self.rows(cell, every) for cell in range(len(self.cells))]))[0]

    def _tangent(self, steps, confidence):
        """The tangent of the (1 - confidence) quantile of the least margin: the mean of the draws near it."""
        margins = self.margins(steps)
        sizes = margins.std(axis=1) + [1e-3 * abs(gap) for *_, gap in self.cells]
        margins /= sizes[:, None]
        rank = round((1 - confidence) * margins.shape[1])
        half = min(rank // 3, margins.shape[1] // 30)
        near = np.argpartition(margins.min(axis=0), [rank - half, rank + half])[rank - half : rank + half]
        deciding = margins[:, near].argmin(axis=0)
        sums = [self.rows(cell, near[deciding == cell]).sum(axis=0) / sizes[cell] for cell in set(deciding)]
        return sum(sums) / len(near)

    def least_cost(self, confidence, known=None, enough=np.inf):
        """Kelley's cutting planes, which rise to the least cost from below. They may stop at `enough`."""
        rows = [self.rows(cell, np.arange(2000)).mean(axis=0) for cell in range(len(self.cells))]
        for _ in range(60):
            cost, steps = self.cheapest(rows)
            if cost >= enough:
                break
            rows.append(self._tangent(steps, confidence))
            if rows[-1] @ np.append(steps, 1) > -0.003:
                break
            known = steps if known is None else 0.8 * known + 0.2 * steps
            rows.append(self._tangent(known, confidence))
        return cost


def two_layers(seed, levers=None, shapes=("uniform", "tri", "normal"), most_unknown=None, loop=False):
    """Levers feed factors, which feed one or two targets."""
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    def number(low, high):
        return round(float(random.uniform(low, high)), 2)

    periods, spread, mixed, endless = (
        pick(1, 1, 2, 3, 4),
        pick(0.1, 0.3, 0.6, 1.0),
        pick(0, 0.25),
        pick(0, 0, 1),
    )
    names = [f"v{at}" for at in range(levers or pick(2, 2, 3, 4, 6, 10, 30))]
    factors, targets = [f"f{at}" for at in range(pick(1, 2, 3, 5))], ["t0", "t1"][: pick(1, 2)]
    pairs = [(v, f) for v in names for f in dict.fromkeys([pick(*factors), pick(*factors)])]
    pairs += [(f, t) for f in factors for t in targets]
    means = [number(0.4, 1.5) * (-1 if random.random() < mixed else 1) for _ in pairs]
    if loop:
        pairs, means = [*pairs, ("t0", factors[0])], [*means, pick(-0.15, 0.15)]
    unknown = random.permutation(len(pairs))[:most_unknown]
    links = [
        Link(
            *pair,
            Weight(pick(*shapes) if at in unknown else "known", mean, abs(mean) * spread * number(0.3, 1.2)),
            pick(0, 0, 1) * (periods > 2 and pair[0] in names),
        )
        for at, (pair, mean) in enumerate(zip(pairs, means, strict=True))
    ]
    whole = pick(0, 0, 0.5) * (len(names) <= 6)
    case = Case(
        periods,
        tuple(
            Concept(name, None if name in factors and pick(0, 1) else START)
            for name in names + factors + targets
        ),
        tuple(links),
        tuple(
            Lever(
                name,
                (-10 * pick(0, bool(mixed)), 1e9 if endless else pick(10, 20, 40)),
                number(0.8, 1.6),
                pick(0, 0, 0.2),
                random.random() < whole,
                pick(None, None, None, (-5, 12)),
            )
            for name in names
        ),
        tuple(Condition("reach", name, ">=", START) for name in targets),
    )
    # The conditions ask for a part of what some plan does under the nominal weights.
    some = np.array([[number(max(v.step[0], -8), 8) for v in case.levers]] * periods) / max(1, len(names) / 4)
    nominal = Linear(case, np.array([[link.weight.mean] for link in links]))
    conditions = []
    for name, change in zip(targets, nominal.margins(some)[:, 0], strict=True):
        test, change = (
            ">=" if change > 0 else "<=",
            float(np.sign(change) * max(abs(change), 1) * number(0.3, 0.7)),
        )
        conditions.append(Condition("reach", name, test, START + change))
        if periods > 1 and pick(0, 1):
            conditions.append(Condition("reach", name, test, START + change * 0.6, periods - 1))
        if pick(0, 0, 1):
            conditions.append(Condition("keep", name, test, START - 0.1 * change))
        if pick(0, 0, 0, 0, 1):
            conditions.append(Condition("keep", name, "<=" if change > 0 else ">=", START + 5 * change))
    costs = oracle.costs(case, some[None])[0]
    return replace(
        case,
        conditions=tuple(conditions),
        budget=pick(None, None, float(costs.sum())),
        period_budget=pick(None, None, (float(costs.mean()),) * periods),
    )


def odd_units(case, seed):
    """Each concept's unit, up to a million times larger or smaller. Whole levers keep theirs."""
    random, whole = np.random.default_rng(seed), {lever.name for lever in case.levers if lever.whole}
    return {
        c.name: 1.0 if c.name in whole else 10.0 ** int(random.integers(-2 if c.name[0] == "t" else -6, 7))
        for c in case.concepts
    }


def steps_of(plan, case):
    return np.array([plan["steps"][lever.name] for lever in case.levers]).T
