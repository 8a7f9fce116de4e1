"""The lasso for one concept, by ADMM. All penalties are solved at once, and held-out rows choose one."""

import numpy as np

from cmlang.arrays import Floats
from cmlang.learn.equations import Problem

# As shares of the smallest penalty that makes every weight 0.
_PENALTIES = np.geomspace(1, 1e-4, 21)
_FOLDS = 5


class _Linear:
    """The problem on the inverted squash, with the intercept taken out and columns of unit length."""

    def __init__(self, problem: Problem, sums: Floats, slopes: Floats) -> None:
        count = len(problem.low) - problem.intercept
        columns, target, share = problem.columns[:count], sums - problem.known, slopes**2 / (slopes @ slopes)
        self.problem = problem
        self.means, self.mean = columns @ share * problem.intercept, target @ share * problem.intercept
        centred = (columns - self.means[:, None]) * slopes
        lengths = np.linalg.norm(centred, axis=1)
        varies = lengths > 1e-12 * np.linalg.norm(columns * slopes, axis=1)
        self.lengths = np.where(varies, lengths, 1.0)[:, None]
        centred *= varies[:, None] / self.lengths
        self.pull = (centred @ ((target - self.mean) * slopes))[:, None]
        self.axes, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        self.squares = sizes[:, None] ** 2
        self.low, self.high = (ends[:count, None] * self.lengths for ends in (problem.low, problem.high))

    def solved(self, shares: Floats, steps: int) -> Floats:
        """weights x penalties."""
        largest, stiffness = np.abs(self.pull).max(initial=0.0), shares.clip(1e-3, 1)
        limit, shrink = shares * largest / stiffness, self.squares / (self.squares + stiffness)
        weights, dual = np.zeros((2, len(self.pull), len(shares)))
        for step in range(steps):
            wanted = self.pull / stiffness + weights - dual
            free = 1.6 * (wanted - self.axes @ (shrink * (self.axes.T @ wanted))) - 0.6 * weights + dual
            before, weights = weights, (free - free.clip(-limit, limit)).clip(self.low, self.high)
            before_dual, dual = dual, free - weights
            if (
                step % 20 == 19
                and (np.abs(weights - before) + np.abs(dual - before_dual)).max(initial=0) <= 1e-9 * largest
            ):
                break
        weights = weights / self.lengths
        return np.vstack([weights, self.mean - self.means @ weights]) if self.problem.intercept else weights


def lasso(problem: Problem) -> Floats:
    sums, slopes = problem.curve.inverse(problem.target)
    rows, errors = len(sums), np.zeros(len(_PENALTIES))
    folds = np.arange(rows) * min(_FOLDS, rows) // rows
    for fold in range(folds[-1] + 1 if rows > 1 else 0):
        used, held = folds != fold, folds == fold
        part = problem._replace(columns=problem.columns[:, used], known=problem.known[used])
        weights = _Linear(part, sums[used], slopes[used]).solved(_PENALTIES, 200)
        predicted = problem.curve(problem.known[held] + weights.T @ problem.columns[:, held])
        errors += ((predicted - problem.target[held]) ** 2).sum(axis=1)
    # Of penalties that do equally well, the largest gives the simplest map.
    best = _PENALTIES[[np.argmax(errors <= errors.min() * (1 + 1e-6))]]
    return _Linear(problem, sums, slopes).solved(best, 5_000)[:, 0].clip(problem.low, problem.high)
