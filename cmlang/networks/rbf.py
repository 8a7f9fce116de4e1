"""The radial basis network: Gaussian units at cluster centres and a straight line, read out by ridge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.ir.settings import SettingType, setting
from cmlang.networks.base import Common, Details, Kind, Learned, Lesson, Listing, State
from cmlang.networks.distances import k_means, squared_distances
from cmlang.text import counted

# Widths are in units of sqrt(inputs), the typical size of a standardised row.
# The best of them is then tried a little narrower and wider.
_WIDTHS, _FINER = 2.0 ** np.array([-2.25, -0.75, 0.75]), 2**0.75
_RIDGES = np.geomspace(1e-8, 1e2, 21)
# The width and ridge are chosen on at most this many rows.
_MOST_ROWS = 3_000


@dataclass(frozen=True)
class RbfSettings(Common):
    hidden: int = setting(1_000, SettingType("whole", 1, limits.UNITS), "the most units")
    width: float | None = setting(
        None, SettingType("number", 1e-6, 1e6), "each unit's, in standard deviations"
    )


class _Trial(NamedTuple):
    error: float
    width: float
    ridge: float
    basis: Floats


def _features(x: Floats, squares: Floats, width: float) -> Floats:
    return np.column_stack([np.ones(len(x)), x, np.exp(-np.minimum(squares / (2 * width**2), 300))])


def _basis(centres: Floats, between: Floats, width: float) -> Floats:
    """Turns features into ones whose plain ridge is kernel ridge regression on the centres."""
    from scipy.linalg import lapack

    count = centres.shape[1] + 1
    # Cholesky with pivots leaves out the units that the others all but give. It counts from 1.
    factor, order, rank, _ = lapack.dpstrf(_features(centres, between, width)[:, count:], tol=1e-9)
    basis = np.zeros((count + len(centres), count + rank))
    basis[:count, :count] = np.diag([10.0, *[0.3 / np.sqrt(count)] * (count - 1)])
    basis[count - 1 + order[:rank], count:] = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
    return basis


def _left_out_errors(features: Floats, y: Floats) -> Floats:
    """For each ridge, the mean squared error of each row when it alone is left out."""
    sizes, axes = np.linalg.eigh(features.T @ features)
    turned, shrink = features @ axes, 1 / (sizes.clip(0)[:, None] + _RIDGES)
    spare = 1 - turned**2 @ shrink
    errors = np.zeros(len(_RIDGES))
    for target, pull in zip(y.T, y.T @ turned, strict=True):
        misses = target[:, None] - turned @ (shrink * pull[:, None])
        errors += np.mean((misses / spare.clip(1e-6)) ** 2, axis=0) / y.shape[1]
    # Where a row all but fits itself, its left-out error is lost in rounding.
    return np.where(spare.min(axis=0) > 1e-5, errors, np.inf)


class Rbf(Kind):
    settings, repeats_rows = RbfSettings, False

    def train(self, lesson: Lesson) -> Learned:
        settings, x, y = lesson.network.settings, lesson.x, lesson.y
        random = np.random.default_rng(lesson.network.seed)
        some = np.sort(random.permutation(len(x))[: max(_MOST_ROWS, 2 * settings.hidden)])
        centres = k_means(x[some], np.ones(len(some)), settings.hidden, random, rounds=5)
        squares, between = (
            np.vstack([each for _, each in squared_distances(rows, centres)]) for rows in (x[some], centres)
        )

        def tried(width: float) -> _Trial:
            basis = _basis(centres, between, width)
            errors = _left_out_errors(_features(x[some], squares, width) @ basis, y[some])
            return _Trial(errors.min(), width, float(_RIDGES[errors.argmin()]), basis)

        if settings.width:
            best = tried(settings.width)
        else:
            best = min(map(tried, (_WIDTHS * np.sqrt(x.shape[1])).tolist()))
            best = min(best, tried(best.width / _FINER), tried(best.width * _FINER))
        _, width, ridge, basis = best
        gram, pull = ridge * np.eye(basis.shape[1]), np.zeros((basis.shape[1], y.shape[1]))
        for rows, block in squared_distances(x, centres):
            features = _features(x[rows], block, width) @ basis
            gram, pull = gram + features.T @ features, pull + features.T @ y[rows]
        state = {"centres": centres, "width": width, "readout": basis @ np.linalg.solve(gram, pull)}
        return Learned(state, {"hidden": len(centres), "width": width, "ridge": ridge})

    def answer(self, state: State, x: Floats) -> Floats:
        blocks = squared_distances(x, state["centres"])
        return np.vstack(
            [_features(x[rows], block, state["width"]) @ state["readout"] for rows, block in blocks]
        )

    def describe(self, result: Details) -> list[Listing | str]:
        units = counted(result["hidden"], "Gaussian unit")
        return [f"{units}, each {result['width']:.3g} standard deviations wide."]
