"""Follows a change back from its concept: along all ways at once, and along single paths."""

import heapq
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats, Ints
from cmlang.engine.graph import reachable
from cmlang.studies.analysis.linearised import Arrows, solver

# A path's part, the number of the push that it starts from, and its concepts.
Found = tuple[float, int, tuple[int, ...]]


class Flow(NamedTuple):
    """Arrays are rows x concepts. `gates` is what a selective link reads of a unit of change.

    `network_slopes` is rows x the networks' inputs, as `Arrows.read` numbers them.
    """

    arrows: Arrows
    slopes: Floats
    gates: Floats
    moved: Floats
    network_slopes: Floats

    def gains(self, arrows: Arrows, row: int) -> Floats:
        gate = np.where(arrows.selective, self.gates[row - arrows.lag, arrows.source], 1.0)
        gains: Floats = self.slopes[row, arrows.target] * arrows.at(self.network_slopes[row]).weight * gate
        return gains

    def worth(self, concept: int) -> Floats:
        """How far a unit push on each cell moves this concept in the last row."""
        worth, size = np.zeros(self.slopes.shape), self.slopes.shape[1]
        worth[-1, concept] = 1.0
        now, late = self.arrows.take(self.arrows.lag == 0), self.arrows.take(self.arrows.lag > 0)
        backwards, known = now._replace(source=now.target, target=now.source), None
        for row in np.flatnonzero(self.slopes.any(axis=1))[::-1].tolist():
            gains = self.gains(now, row)
            if known is None or (gains != known).any():
                try:
                    solve, known = solver(size, backwards, gains), gains
                except np.linalg.LinAlgError:  # a loop that holds itself up has no cause to trace
                    solve, known = np.zeros_like, gains
            worth[row] = solve(worth[row])
            np.add.at(worth, (row - late.lag, late.source), self.gains(late, row) * worth[row, late.target])
        return worth

    def upstream(self, arrows: Arrows, worth: Floats) -> Floats:
        """rows x arrows: the worth at each arrow's source of this worth at their one target."""
        rows = np.arange(len(worth))[:, None]
        arriving = np.append(worth * self.slopes[:, arrows.target[0]], 0.0)
        gate = np.where(arrows.selective, self.gates[:, arrows.source], 1.0)
        gate *= self.network_slopes[np.minimum(rows + arrows.lag, len(worth) - 1), arrows.read]
        passed: Floats = arriving[np.minimum(rows + arrows.lag, len(worth))] * arrows.weight * gate
        return passed

    def through_itself(self, own: Arrows, worth: Floats) -> Floats:
        """A concept's links to itself belong to every path through it, so a stock counts in full."""
        if not len(own.lag):
            return worth
        worth, slopes = worth.copy(), self.slopes[:, own.target[0]]
        terms = list(
            zip(own.lag.tolist(), own.weight.tolist(), own.selective.tolist(), own.read.tolist(), strict=True)
        )
        for row in np.flatnonzero(slopes)[::-1].tolist():
            for lag, weight, selective, read in terms:
                gain = slopes[row] * weight * (self.gates[row - lag, own.source[0]] if selective else 1.0)
                gain *= self.network_slopes[row, read]
                if lag:
                    worth[row - lag] += gain * worth[row]
                else:
                    worth[row] /= 1 - gain
        return worth


def strongest_paths(flow: Flow, pushes: list[tuple[int, Floats]], concept: int, most: int) -> list[Found]:
    """Best first, by how much change could come along a path. None meets a concept twice."""
    rows, size = flow.slopes.shape
    pushed: dict[int, list[int]] = defaultdict(list)
    for at, (where, _) in enumerate(pushes):
        pushed[where].append(at)
    arrows = flow.arrows.take(np.abs(flow.slopes).sum(axis=0)[flow.arrows.target] > 0)
    arrows = arrows.take(
        reachable(np.isin(np.arange(size), list(pushed)), arrows.source, arrows.target)[arrows.source]
    )
    arrows = arrows.take(np.lexsort((arrows.lag, arrows.source, arrows.target)))
    first = np.searchsorted(arrows.target, np.arange(size + 1))

    @cache
    def into(target: int) -> tuple[Arrows, Arrows, Ints, Ints]:
        """Its arrows from itself and from others, and those others with where each one's arrows start."""
        incoming = arrows.take(np.arange(first[target], first[target + 1]))
        others = incoming.take(incoming.source != target)
        return incoming.take(incoming.source == target), others, *np.unique(others.source, return_index=True)

    last_row = np.append(np.zeros(rows - 1), 1.0)
    queue: list[tuple[float, tuple[int, ...], Floats]] = [(0.0, (concept,), last_row)]
    found: list[Found] = []
    work = 0
    while queue and work < limits.PATH_SEARCH:
        _, path, worth = heapq.heappop(queue)
        own, others, sources, starts = into(path[0])
        work += (rows + 50) * (len(own.lag) + len(others.lag) + 20)
        worth = flow.through_itself(own, worth)
        found += [(float(pushes[at][1] @ worth), at, path) for at in pushed.get(path[0], ())]
        if unmet := [(at, source) for at, source in enumerate(sources.tolist()) if source not in path]:
            passed = np.add.reduceat(flow.upstream(others, worth), starts, axis=1)
            promise = np.abs(passed * flow.moved[:, sources]).sum(axis=0)
            leads_on = passed.any(axis=0) & np.isfinite(promise)
            for at, source in unmet:
                if leads_on[at]:
                    heapq.heappush(queue, (-float(promise[at]), (source, *path), passed[:, at]))
    finite = (each for each in found if each[0] and np.isfinite(each[0]))
    return sorted(finite, key=lambda each: (-abs(each[0]), each[2]))[:most]
