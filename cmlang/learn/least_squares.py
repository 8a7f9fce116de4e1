"""Minimises one concept's one-step error by Gauss-Newton, from a first guess on the inverted squash."""

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.learn.equations import Problem
from cmlang.linear import Triangle, triangle

_MOST_STEPS = 40
# Above this many faint weights, half of them go at a time.
_MANY = 12
# Slopes that differ by less than this share count as the same.
_NEAR = 0.05
# A weight within this many standard errors of 0 is dropped by `auto`.
STANDARD_ERRORS = 3.0
# Data are never known better than their last digits, so neither is a weight that should be 0.
_ROUNDING = 1e-13


def noise(residuals: Floats, weights: int) -> float:
    """The standard deviation of the residuals, with n - p degrees of freedom."""
    spare = len(residuals) - weights
    return float(np.sqrt(residuals @ residuals / spare)) if spare > 0 else np.nan


def linearised(problem: Problem, weights: Floats, ridge: Floats | float = 0.0, pull: bool = True) -> Triangle:
    """The linear problem whose solution is the next estimate.

    With `pull`, a row that is cut although its target is not still counts, as if there were no cut.
    """
    curve, moved = problem.curve, weights @ problem.columns
    values = curve(problem.known + moved)
    slopes, residuals = curve.slope(values), problem.target - values
    if not curve.saturates:
        slopes = np.maximum(slopes, curve.slope(problem.target) * pull)
        residuals = slopes * (problem.target - problem.known - moved)
    slopes = np.maximum(slopes, 1e-9)
    return triangle(problem.columns * slopes, residuals + slopes * moved, ridge)


def _within(factor: Triangle, low: Floats, high: Floats) -> Floats:
    weights = factor.solution()
    if ((low <= weights) & (weights <= high)).all():
        return weights
    from scipy.optimize import lsq_linear

    free, weights = low < high, np.where(low < high, 0.0, low)
    if free.any():
        size = np.linalg.norm(factor.z) or 1.0
        rest, unit = (factor.z - factor.r @ (weights * factor.lengths)) / size, factor.lengths[free] / size
        found = lsq_linear(factor.r[:, free], rest, (low[free] * unit, high[free] * unit), "bvls", 1e-14)
        weights[free] = np.choose(found.active_mask.astype(int) + 1, [low[free], found.x / unit, high[free]])
    return weights.clip(low, high)


def first_guess(problem: Problem) -> Triangle:
    sums, slopes = problem.curve.inverse(problem.target)
    return triangle(problem.columns * slopes, slopes * (sums - problem.known))


def refined(
    problem: Problem, weights: Floats, prior: Floats | float = 0.0, precision: float = 1e-6, pull: bool = True
) -> tuple[Floats, Triangle | None]:
    """Ends when a step gains less than `precision` of one row's variance, and gives that step's factor too.

    `prior` is each weight's 1 / variance before the data. It fades as the residuals do.
    """
    rows, floor = len(problem.target), (_ROUNDING * np.abs(problem.target).max()) ** 2

    def error(weights: Floats) -> float:
        residuals = problem.target - problem.predicted(weights)
        return float(residuals @ residuals)

    now, factor = error(weights), None
    for _ in range(_MOST_STEPS):
        if now <= floor * rows * 1e-2:
            return weights, None
        ridge = prior * now / max(1, rows - len(weights))
        factor = linearised(problem, weights, ridge, pull)
        step = _within(factor, problem.low, problem.high) - weights
        before = now + (ridge * weights) @ weights
        for halvings in range(12):
            tried = weights + 0.5**halvings * step
            if (gain := before - (after := error(tried)) - (ridge * tried) @ tried) >= 0:
                break
        else:
            break
        weights, now = tried, after
        if gain <= precision * max(now / rows, floor):
            break
    return weights.clip(problem.low, problem.high), factor


def least_squares(problem: Problem, guess: Triangle) -> Floats:
    weights = refined(problem, _within(guess, problem.low, problem.high))[0]
    if not problem.curve.saturates and not problem.curve.slope(problem.predicted(weights)).all():
        return refined(problem, weights, pull=False)[0]
    return weights


def selective_least_squares(problem: Problem, guess: Triangle) -> Floats:
    """Drops the weights that the data cannot tell from 0, the faintest first, and fits the rest again."""
    count = len(problem.low)
    if len(problem.target) <= count:
        return least_squares(problem, guess)
    droppable = (problem.low <= 0) & (problem.high >= 0) & (np.arange(count) < count - problem.intercept)
    prior = (
        4 / np.maximum(problem.high - problem.low, 2 * np.maximum(problem.high, -problem.low).clip(1e-6)) ** 2
    )
    unbounded = problem._replace(low=np.full(count, -np.inf), high=np.full(count, np.inf))
    start = guess.solution().clip(problem.low, problem.high)
    sound = _guess_is_sound(problem, guess.solution())
    weights, whole = (guess.solution(), None) if sound else refined(unbounded, start, prior, count / 2)
    residuals = problem.target - problem.predicted(weights)
    sd = max(noise(residuals, count), _ROUNDING * np.abs(problem.target).max(), 1e-150)
    if sound:
        whole = triangle((guess.r * guess.lengths).T, guess.z, prior * sd**2)
    whole = whole or linearised(problem, weights, prior * sd**2)
    kept = _significant(whole, sd, droppable)
    weights = np.zeros(count)
    if len(kept):
        weights[kept] = least_squares(problem.only(kept), whole.only(kept))
    return weights


def _guess_is_sound(problem: Problem, weights: Floats) -> bool:
    """Where the data's slopes are nearly the fit's, the inverted squash serves to choose links."""
    fitted, observed = (problem.curve.slope(each) for each in (problem.predicted(weights), problem.target))
    return bool(observed.min() > 1e-9 and np.mean((fitted / observed - 1) ** 2) < _NEAR**2)


def _significant(whole: Triangle, sd: float, droppable: Flags) -> Ints:
    """Links that stand in for each other all look faint, so they go a few at a time, and may come back."""
    kept, factor = np.arange(len(droppable)), whole
    returns = 0
    while len(kept):
        sizes = np.abs(factor.solution()) / (sd * np.linalg.norm(factor.root(), axis=1))
        sizes = np.where(droppable[kept], sizes, np.inf)
        if faint := int((sizes < STANDARD_ERRORS).sum()):
            order = np.argsort(sizes, kind="stable")
            at_once = factor is whole and _idle(whole, order[faint:], sd)
            going = faint if at_once else faint // 2 if faint > _MANY else max(1, faint // 3)
            kept = np.sort(kept[order[going:]])
        elif returns < len(droppable) // 4 + 1 and (wanted := _most_missed(whole, kept, sd)) is not None:
            kept, returns = np.sort(np.append(kept, wanted)), returns + 1
        else:
            break
        factor = whole.only(kept) if len(kept) else factor
    return kept


def _unexplained(factor: Triangle, kept: Ints, vectors: Floats) -> Floats:
    basis = np.linalg.qr(factor.r[:, kept])[0]
    rest: Floats = vectors - basis @ (basis.T @ vectors)
    return rest


def _idle(factor: Triangle, others: Ints, sd: float) -> bool:
    """Whether all weights but these, taken together, explain no more than noise would: a chi-squared test."""
    count, lost = len(factor.z) - len(others), _unexplained(factor, others, factor.z) / sd
    return bool(lost @ lost <= count + 2 * np.sqrt(2 * count))


def _most_missed(whole: Triangle, kept: Ints, sd: float) -> int | None:
    """The dropped weight that would be furthest from 0 if it alone came back, if that is far enough."""
    rest = _unexplained(whole, kept, whole.r)
    sizes = np.abs(whole.z @ rest) / (sd * np.maximum(np.linalg.norm(rest, axis=0), 1e-12))
    sizes[kept] = 0.0
    return int(sizes.argmax()) if sizes.max() > STANDARD_ERRORS + 0.5 else None
