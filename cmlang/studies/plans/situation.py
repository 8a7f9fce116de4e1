"""What a linear goal is planned against: the run in which no lever moves, and how far levers can move it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import matrix_balance

from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.backends import Wiring, dense_matrices
from cmlang.engine.form import MatrixForm
from cmlang.engine.graph import reachable
from cmlang.engine.simulate import simulate
from cmlang.ir.blocks import Condition, Goal
from cmlang.studies.simulator import Simulator


class Reach(NamedTuple):
    """Bounds on how far each concept can move from its idle value, before its range cuts it.

    Each is periods x concepts, and 0 or more.
    """

    up: Floats
    down: Floats


class Situation:
    """`uncut`, `values` and `held` are periods x concepts. `links` lie on the way from levers to targets."""

    def __init__(self, goal: Goal, simulator: Simulator) -> None:
        scenario = goal.circumstances
        self.form: MatrixForm = simulator.form(scenario.settings, scenario.links)
        form, links = self.form, self.form.links
        self.periods = scenario.settings.periods
        batch = simulator.batch([scenario], simulator.baseline(scenario.settings))
        idle = simulate(form, batch)
        assert idle.trace is not None
        self.uncut, self.values = idle.uncut[1:, :, 0], idle.trace[1:, :, 0]
        self.held = np.array(
            [batch.forced_at(step + 1, form.fixed)[0][:, 0] for step in range(len(self.periods))]
        )
        self.lever_concepts = np.array([lever.concept for lever in goal.levers], dtype=np.intp)
        live = ~self.held[:, form.targets].all(axis=0)
        sources, targets = form.sources[live], form.targets[live]
        moved = reachable(form.concepts.marked(self.lever_concepts), sources, targets)
        self.matters = moved & reachable(form.concepts.marked(np.array(goal.targets)), targets, sources)
        on_the_way = live & self.matters[form.sources] & self.matters[form.targets]
        self._on_the_way, self._passed = (
            on_the_way[: len(links)],
            form.concepts.marked(form.targets[on_the_way]),
        )
        self.links = links.take(self._on_the_way)
        self.order: Ints = np.concatenate([stage.concepts for stage in form.stages])

    def period_numbers(self, condition: Condition) -> Ints:
        return np.array([period - self.periods.start for period in condition.periods(self.periods)])

    def nonlinear(self) -> Ints:
        """The squashed, selective or predicted concepts that stand between a lever and a target."""
        return np.flatnonzero(self._passed & (~self.form.linear | self.form.map.predicted))

    def reach(self, raised_up: Floats, raised_down: Floats) -> Reach:
        """From bounds, periods x levers, on what each lever has been raised and lowered by so far."""
        form, count = self.form, len(self.periods)
        pushed = np.zeros((count, 2, form.size))
        pushed[:, :, self.lever_concepts] = np.stack([raised_up, raised_down], axis=1)
        pushed *= self.matters
        # The cut moves. One more period at the end stays 0, and stands for the time before the start.
        moves = np.zeros((count + 1, 2, form.size))
        stages = [
            (stage, links, np.searchsorted(stage.concepts, links.target))
            for stage in form.stages
            if self.matters[stage.concepts].any()
            for links in [form.links.take(stage.links[self._on_the_way[stage.links]])]
        ]
        for period in range(count):
            for stage, links, rows in stages:
                members, size = stage.concepts, len(stage.concepts)
                weight = links.weight * ~self.held[period, links.target]
                then, flipped = np.maximum(period - links.delay, -1), (weight < 0).astype(np.intp)
                for side in (0, 1):
                    arriving = np.abs(weight) * moves[then, side ^ flipped, links.source]
                    pushed[period, side, members] += np.bincount(rows, arriving, size)
                if stage.loop:
                    inside = (links.delay == 0) & np.isin(links.source, members)
                    wiring = Wiring(
                        rows[inside], np.searchsorted(members, links.source[inside]), (size, size)
                    )
                    loop = dense_matrices(wiring, weight[inside])
                    pushed[period][:, members] = self._around(
                        loop, pushed[period][:, members], period, members
                    )
                moves[period][:, members] = self._after_cut(pushed[period][:, members], period, members)
        return Reach(pushed[:, 0], pushed[:, 1])

    def _after_cut(self, pushed: Floats, period: int, members: Ints) -> Floats:
        concepts, sides = self.form.concepts, np.array([[1.0], [-1.0]])
        uncut, values = self.uncut[period, members], self.values[period, members]
        low, high = concepts.low[members], concepts.high[members]
        ends = uncut + sides * pushed
        inside = (low <= ends) & (ends <= high) & (uncut == values)
        return np.where(inside, pushed, sides * (np.clip(ends, low, high) - values))

    def _around(self, loop: Floats, outside: Floats, period: int, members: Ints) -> Floats:
        """In a loop, members that no cut can touch follow from (I - W)^-1, and the rest from ranges."""
        concepts, values = self.form.concepts, self.values[period, members]
        room = np.array([concepts.high[members] - values, values - concepts.low[members]])
        # Sweeps only approach a bound of 0, and what they leave of it would pass for a tiny unit.
        stirred = np.zeros_like(room, dtype=bool)
        while (more := ~stirred & (room > 0) & (outside + _through(loop, 1.0 * stirred) > 0)).any():
            stirred |= more
        cuttable: Flags = self.uncut[period, members] != values
        while True:
            free = ~cuttable
            gain = _gain(loop[np.ix_(free, free)])
            from_outside, from_cuttable = (
                _through(gain, outside[:, free]),
                gain @ loop[np.ix_(free, cuttable)],
            )
            moves, pushed = np.where(cuttable & stirred, room, 0.0), outside.copy()
            for _ in range(30 if cuttable.any() else 1):  # each sweep's bounds hold, and are tighter
                pushed[:, free] = moves[:, free] = from_outside + _through(from_cuttable, moves[:, cuttable])
                pushed[:, cuttable] = outside[:, cuttable] + _through(loop[cuttable], moves)
                cut = self._after_cut(pushed, period, members)
                moves[:, cuttable] = np.where(cut > 0, np.maximum(cut, 1e-9 * room), 0.0)[:, cuttable]
            spills = free & (pushed > room).any(axis=0)
            if not spills.any():
                return pushed
            cuttable = cuttable | spills


def _gain(loop: Floats) -> Floats:
    """(I - W)^-1. W is balanced first, or members in very different units would make it look singular."""
    balanced, (scale, _) = matrix_balance(loop, permute=False, separate=True)
    gain: Floats = scale[:, None] * np.linalg.pinv(np.eye(len(loop)) - balanced) / scale
    return gain


def _through(weights: Floats, moves: Floats) -> Floats:
    """Interval arithmetic on moves (up, down): a negative weight swaps the two."""
    bounds: Floats = moves @ np.maximum(weights, 0).T + moves[::-1] @ np.maximum(-weights, 0).T
    return bounds
