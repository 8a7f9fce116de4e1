"""Trains a Kohonen map, from a start on the first two principal components."""

from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.networks.distances import nearest, sums_by
from cmlang.networks.som.grid import Grid

# A unit is a mean over its neighbourhood, so all but the last epoch need only so many rows in each of those.
_ROWS_IN_A_NEIGHBOURHOOD, _FEWEST_SAMPLED = 250, 500


def principal_axes(x: Floats) -> Floats:
    """The first two, each as long as its standard deviation, and with its largest entry positive."""
    centred = x - x.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.vstack([(axes * np.sqrt(variances.clip(0))).T[::-1], np.zeros(x.shape[1])])[:2]


def default_sides(x: Floats) -> tuple[int, int]:
    """Vesanto's rule: about 5 sqrt(rows) units, in the proportions of the first two components."""
    units, (longer, shorter) = min(5 * np.sqrt(len(x)), 2_500), np.linalg.norm(principal_axes(x), axis=1)
    rows = max(1, round(np.sqrt(units / np.clip(longer / shorter if shorter else 3.0, 1, 3))))
    return rows, max(2, round(units / rows))


def _start(x: Floats, grid: Grid) -> Floats:
    places = grid.places - grid.places.mean(axis=0)
    spans = np.ptp(places, axis=0)
    along = (4 * places / np.maximum(spans, 1))[:, np.argsort(-spans, kind="stable")]
    return np.asarray(x.mean(axis=0) + along @ principal_axes(x))


def _widths(grid: Grid, count: int) -> Floats:
    """They fall geometrically, and the last fifth stay at the end.

    A finer grid ends wider, or its spare units would fold the map to chase single rows.
    """
    first, last = max(grid.rows, grid.columns, 4) / 4, grid.units**0.25 / 3
    return np.asarray(first * (last / first) ** np.minimum(1.25 * np.arange(1, count + 1) / count, 1))


def _error(x: Any, weights: Any) -> float:
    gaps = x - weights
    return float(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)).mean())


def batch(x: Floats, grid: Grid, epochs: int, random: np.random.Generator) -> tuple[Floats, list[float]]:
    """Each unit becomes the mean of the rows that it and its neighbours win. Also the error by epoch."""
    centre = x.mean(axis=0)
    single = np.ones((len(x), x.shape[1] + 1), np.float32)
    np.subtract(x, centre, out=single[:, :-1])
    weights, history = _start(x, grid) - centre, []
    for epoch, width in enumerate(_widths(grid, epochs)):
        size = max(_FEWEST_SAMPLED, int(_ROWS_IN_A_NEIGHBOURHOOD * grid.units / (2 * np.pi * width**2)))
        sampled = len(x) > 1.5 * size and epoch < epochs - 1
        rows = single.take(random.choice(len(x), size, replace=False), axis=0) if sampled else single
        winners = nearest(rows[:, :-1], weights := weights.astype(np.float32))
        history.append(_error(rows[:, :-1], weights[winners]))
        sums = grid.smoothed(sums_by(winners, rows, grid.units), width)
        weights = sums[:, :-1] / sums[:, -1:]
    return weights + centre, history


def online(x: Floats, grid: Grid, epochs: int, random: np.random.Generator) -> tuple[Floats, list[float]]:
    """Kohonen's rule: one row at a time pulls its winner and that one's neighbours toward itself."""
    weights, history, (across, down) = _start(x, grid), [], grid.places.T
    widths = _widths(grid, epochs * len(x)).reshape(epochs, -1)
    rates = np.geomspace(0.5, 0.02, widths.size).reshape(widths.shape)
    for own_widths, own_rates in zip(widths, rates, strict=True):
        for row, width, rate in zip(
            random.permutation(x), own_widths.tolist(), own_rates.tolist(), strict=True
        ):
            gaps = row - weights
            winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
            apart = (across - across[winner]) ** 2 + (down - down[winner]) ** 2
            gaps *= (rate * np.exp(-np.minimum(apart / (2 * width**2), 60)))[:, None]
            weights += gaps
        history.append(_error(x, weights[nearest(x, weights)]))
    return weights, history
