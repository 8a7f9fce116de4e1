"""Plans that hold for all weights within their bounds.

An adversary finds the weights that hurt a plan most, and the plan is made again for all that it has found.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.diagnostics import error
from cmlang.ir.blocks import Goal
from cmlang.studies.draws.drawn_map import HIGH, LOW, NOMINAL, Purpose, Weights
from cmlang.studies.plans.descent import Descent
from cmlang.studies.plans.enclosure import lowest_margins
from cmlang.studies.plans.quantiles import LEAST_DRAWS
from cmlang.studies.plans.search import Against, has_thresholds, searched
from cmlang.studies.plans.solver import Deadline
from cmlang.studies.plans.trials import Trials
from cmlang.studies.plans.trimming import made_safe
from cmlang.studies.pruning import PrunedMaps
from cmlang.studies.simulator import Simulator

_MOST_ROUNDS = 25
_MOST_CELLS = 16
_SWEEPS = 6


class Attack(NamedTuple):
    """Each cell's lowest margin, the weights that give it, and the ends that join the worst corners."""

    margins: Floats
    weights: Weights
    joined: Ints


class Adversary:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.drawn = trials, trials.drawn
        for sampler in (self.drawn.own, self.drawn.base):
            for place in sampler.unbounded[:1]:
                message = "this weight has no bounds, so there is no worst case for a confidence of 100%"
                hint = "give it as a range or a tri, or ask for less, such as 99%"
                asked = "the confidence is asked for here", trials.goal.setting_places["confidence"]
                raise error(message, place, hint, asked)
        self.ends = self.drawn.ends(0.0)
        self._attacks: dict[tuple[bytes, bool], Attack] = {}

    def _margins(self, plan: Floats, picks: Ints) -> Floats:
        size = self.drawn.chunk_size
        parts = (picks[:, first : first + size] for first in range(0, picks.shape[1], size))
        return np.hstack(
            [self.trials.run(plan[:, None], self.drawn.picked(self.ends, part)).margins for part in parts]
        )

    def _walked(self, plan: Floats, cell: int, picks: Ints) -> Ints:
        """Moves every weight to the end that hurts this cell, for as long as that does more harm."""
        count = len(picks)
        for _ in range(_SWEEPS):
            tried = np.repeat(picks.astype(np.int8)[:, None], 2 * count + 1, axis=1)
            tried[np.tile(np.arange(count), 2), np.arange(2 * count)] = np.repeat([LOW, HIGH], count)
            margins = self._margins(plan, tried.astype(np.intp, copy=False))[cell]
            ends, now = margins[:-1].reshape(2, count), margins[-1]
            hurts = ends.min(axis=0) < now - 1e-3 * self.trials.cells.slack[cell]
            if not hurts.any():
                break
            moved = np.where(hurts, LOW + ends.argmin(axis=0), picks)
            together = self._margins(plan, moved[:, None])[cell, 0]
            picks = moved if together <= ends.min() else tried[:, margins.argmin()].astype(np.intp)
        return picks

    def attack(self, plan: Floats, with_draws: bool) -> Attack:
        if (key := (plan.tobytes(), with_draws)) not in self._attacks:
            self._attacks[key] = self._attack(plan, with_draws)
        return self._attacks[key]

    def _attack(self, plan: Floats, with_draws: bool) -> Attack:
        drawn, count = self.drawn, len(self.drawn.unknowns)
        random = np.random.default_rng(drawn.settings.seed)
        corners = np.column_stack([np.full(count, NOMINAL), random.integers(LOW, HIGH + 1, (count, 255))])
        margins = self._margins(plan, corners)
        # Cells with the least room, counted in their own swings, are the ones to attack.
        finite = np.nan_to_num(margins, neginf=-1e100)
        room = (finite.min(axis=1) + self.trials.cells.slack) / np.maximum(np.ptp(finite, axis=1), 1e-100)
        cells = np.argsort(room, kind="stable")[:_MOST_CELLS].tolist()
        walks = [self._walked(plan, cell, corners[:, 0]) for cell in cells]
        joined = corners[:, 0]
        for picks in walks:
            joined = np.where(joined == NOMINAL, picks, joined)
        walks += [self._walked(plan, cell, corners[:, margins[cell].argmin()]) for cell in cells]
        weights = drawn.picked(self.ends, np.column_stack([*walks, corners[:, margins.argmin(axis=1)]]))
        for chunk in drawn.chunks(Purpose.CONFIRM, LEAST_DRAWS * with_draws):
            inside = drawn.draw(chunk)
            lowest = self.trials.run(plan[:, None], inside).margins.argmin(axis=1)
            weights = self._worst(plan, Weights.joined([weights, inside.take(lowest)]))[1]
        return Attack(*self._worst(plan, weights), joined)

    def worst_corner(self, plan: Floats) -> Weights:
        """It also weakens the levers that this plan leaves idle, or the next plan would turn to them."""
        choices, picks = self.trials.choices, self.attack(plan, with_draws=False).joined
        if (picks == NOMINAL).any() and (idle := plan == choices.idle).any():
            nudges = np.where(plan < choices.high, 1e-3, -1e-3) * self.trials.sizes
            wider = self.attack(plan + idle * nudges, with_draws=False).joined
            picks = np.where(picks == NOMINAL, wider, picks)
        return self.drawn.picked(self.ends, picks[:, None])

    def _worst(self, plan: Floats, weights: Weights) -> tuple[Floats, Weights]:
        margins = self.trials.run(plan[:, None], weights).margins
        return margins.min(axis=1), weights.take(margins.argmin(axis=1))

    def proves(self, plan: Floats) -> bool:
        margins = lowest_margins(self.trials, plan, self.ends)
        return margins is not None and bool((margins >= -self.trials.cells.slack).all())

    def withstood(self, start: Floats, deadline: Deadline) -> tuple[Floats, Floats]:
        """The best plan found, and the lowest margins found for it."""
        trials, plan, slack = self.trials, start, self.trials.cells.slack
        attack = self.attack(plan, with_draws=False)
        known, descent = [self.worst_corner(plan)], Descent(trials, deadline)
        for _ in range(_MOST_ROUNDS):
            known.append(attack.weights.take(np.flatnonzero(attack.margins < -slack)))
            problem = Against(trials, Weights.joined(known))
            local, standing = descent.improved(problem, plan)
            plan = local.plan
            if (has_thresholds(trials) or not standing.sound) and deadline.left:
                plan, standing = searched(problem, deadline, [plan])
            elif standing.sound:
                plan = descent.evened(local, plan, problem.holds)
            attack = self._hardest(plan)
            if self._fails_to_break(plan) or (deadline.left and not standing.sound):
                return plan, attack.margins
            if not deadline.left:
                break
        plan = made_safe(trials, plan, self._fails_to_break, deadline.further())
        return plan, self._hardest(plan).margins

    def _hardest(self, plan: Floats) -> Attack:
        """Draws are tried too, unless the corners or a proof settle the matter."""
        attack = self.attack(plan, with_draws=False)
        settled = (attack.margins < -self.trials.cells.slack).any() or self.proves(plan)
        return attack if settled else self.attack(plan, with_draws=True)

    def _fails_to_break(self, plan: Floats) -> bool:
        cells, excess = self.trials.cells, self.trials.choices.excess(plan)
        return not excess and bool((self._hardest(plan).margins >= -cells.slack).all())


def under_weights(trials: Trials, weights: Weights) -> tuple[Goal, Simulator]:
    """The goal in a model that has this one set of weights as its own."""
    base, own, goal = trials.drawn.base.form, trials.drawn.own.form, trials.goal
    weight = base.map.links.weight.copy()
    weight[base.rows] = weights.base[:, 0]
    map = replace(base.map, links=replace(base.map.links, weight=weight), panels=())
    if len(lines := goal.circumstances.links):
        lines = lines.overridden_by(replace(own.links, weight=weights.own[:, 0]))
        goal = replace(goal, circumstances=replace(goal.circumstances, links=lines))
    return goal, Simulator(PrunedMaps(map, ()), trials.simulator.backend)
