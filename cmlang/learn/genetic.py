"""A real-coded genetic search, which needs no slopes.

The one-step error is a sum over concepts, so each concept's weights are bred and selected apart, while
all concepts and the whole population are simulated as one batch.
"""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.learn.equations import Problem

_BATCH_CELLS = 2_000_000
# A step function is best fitted with its sums this far inside the right step.
_MARGIN = 0.05


def batches(problems: Sequence[Problem], population: int) -> list[list[int]]:
    """Problems that share a curve, in groups whose arrays stay small."""
    groups: list[list[int]] = []
    for at in sorted(range(len(problems)), key=lambda at: (problems[at].curve, -len(problems[at].low))):
        weights, rows = problems[at].columns.shape
        room = _BATCH_CELLS // max(weights * rows, population * rows, population * weights)
        if not groups or len(groups[-1]) >= room or problems[groups[-1][0]].curve != problems[at].curve:
            groups.append([])
        groups[-1].append(at)
    return groups


class _Batch:
    """Arrays are problems x population x weights or rows, padded with weights and rows that count for 0."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.curve, count = problems[0].curve, len(problems)
        weights, rows = np.max([problem.columns.shape for problem in problems], axis=0)
        self.columns = np.zeros((count, weights, rows))
        self.known, self.target, self.counts = np.zeros((3, count, 1, rows))
        self.low, self.high, self.reach = np.zeros((3, count, 1, weights))
        for at, each in enumerate(problems):
            weights, rows = each.columns.shape
            self.columns[at, :weights, :rows], self.counts[at, 0, :rows] = each.columns, 1.0
            self.known[at, 0, :rows], self.target[at, 0, :rows] = each.known, each.target
            self.low[at, 0, :weights], self.high[at, 0, :weights] = each.low, each.high
            sizes = np.abs(each.columns).max(axis=1)
            widest = np.abs(each.target).max() or 1.0
            self.reach[at, 0, :weights] = 2 * widest / np.where(sizes > 0, sizes, 1)

    def errors(self, genes: Floats) -> Floats:
        sums = genes @ self.columns
        sums += self.known
        misses = self.curve(sums)
        misses -= self.target
        if not self.curve.smooth:  # of equally wrong candidates, the nearer to being right is the fitter
            side = np.where(self.target > 0.5, 1.0, np.where(self.target < self.curve.low + 0.5, -1.0, 0.0))
            short = np.where(side == 0, np.abs(sums), np.maximum(_MARGIN - side * sums, 0.0))
            misses = np.sqrt(misses**2 + 3 * short)
        misses *= self.counts
        errors: Floats = np.einsum("ijk,ijk->ij", misses, misses)
        return errors


def genetic(
    problems: Sequence[Problem], population: int, generations: int, seed: Sequence[int]
) -> list[Floats]:
    """A child is its parent, moved toward one of the fittest and along the difference of two others."""
    batch, random = _Batch(problems), np.random.default_rng(seed)
    centre = np.zeros_like(batch.low).clip(batch.low, batch.high)
    low, high = (
        np.where(np.isfinite(end), end, centre + side * batch.reach)
        for end, side in ((batch.low, -1), (batch.high, 1))
    )
    genes = low + (high - low) * random.random((len(problems), population, low.shape[2]))
    errors, each = batch.errors(genes), np.arange(len(problems))[:, None]
    # Parents that have been replaced still serve as the far end of a difference, which keeps variety.
    elders = genes.copy()
    for _ in range(generations):
        fittest = np.argsort(errors, axis=1)[:, random.integers(max(2, population // 5), size=population)]
        children = genes[each, fittest]
        children -= genes
        children += genes[:, random.permutation(population)]
        children -= (elders if random.random() < 0.5 else genes)[:, random.permutation(population)]
        crossed = random.random(genes.shape[1:]) < random.uniform(0.7, 1.2, (population, 1))
        children *= crossed * random.uniform(0.4, 0.9, (population, 1))
        children += genes
        np.minimum(np.maximum(children, batch.low, out=children), batch.high, out=children)
        fitter = (child_errors := batch.errors(children)) <= errors
        elders[fitter] = genes[fitter]
        genes[fitter], errors[fitter] = children[fitter], child_errors[fitter]
        if not errors.min(axis=1).any():
            break
    return [genes[at, errors[at].argmin(), : len(problem.low)] for at, problem in enumerate(problems)]
