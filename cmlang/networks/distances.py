"""Distances from many rows to a few centres, a block of rows at a time, and k-means on them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cmlang.arrays import Floats, Ints

_BLOCK_CELLS = 250_000


def closeness(x: Any, centres: Any) -> Iterator[tuple[slice, Any]]:
    """For each block, rows x centres of x.c - |c|^2 / 2, which is (|x|^2 - the squared distance) / 2."""
    sides = np.vstack([centres.T, -0.5 * np.einsum("ij,ij->i", centres, centres)]).astype(x.dtype)
    size = max(16, _BLOCK_CELLS // len(centres))
    for first in range(0, len(x), size):
        block = x[first : first + size]
        yield slice(first, first + size), np.column_stack([block, np.ones(len(block), x.dtype)]) @ sides


def squared_distances(x: Floats, centres: Floats) -> Iterator[tuple[slice, Floats]]:
    for rows, close in closeness(x, centres):
        yield rows, np.maximum(np.einsum("ij,ij->i", x[rows], x[rows])[:, None] - 2 * close, 0.0)


def nearest(x: Any, centres: Any) -> Ints:
    return np.concatenate([close.argmax(axis=1) for _, close in closeness(x, centres)])


def _two_nearest(x: Any, centres: Any) -> tuple[Ints, Floats]:
    """Also the least difference in closeness among each row's three nearest."""
    best, top = np.empty((3, len(x)), dtype=np.intp), np.empty((3, len(x)))
    for rows, close in closeness(x, centres):
        each = np.arange(len(close))
        for rank in range(3):
            best[rank, rows] = found = close.argmax(axis=1)
            top[rank, rows], close[each, found] = close[each, found], -np.inf
    return best[:2], np.minimum(top[0] - top[1], top[1] - top[2])


def two_nearest(x: Floats, centres: Floats) -> Ints:
    """2 x rows. Single precision is twice as fast, and serves for the rows that its rounding cannot sway."""
    with np.errstate(over="ignore", invalid="ignore"):
        best, leads = _two_nearest(x.astype(np.float32), centres)
    squares = np.einsum("ij,ij->i", x, x) + 2 * np.einsum("ij,ij->i", centres, centres).max()
    doubtful = ~(leads > (x.shape[1] + 3) * 2.0**-24 * squares)
    best[:, doubtful] = _two_nearest(x[doubtful], centres)[0]
    return best


def sums_by(labels: Ints, values: Any, count: int) -> Floats:
    """count x columns."""
    if count <= values.shape[1] and count * len(labels) <= _BLOCK_CELLS:
        return np.asarray((labels == np.arange(count)[:, None]).astype(float) @ values)
    sums, width = np.zeros(count * values.shape[1]), values.shape[1]
    size = max(count, _BLOCK_CELLS // max(width, 1))
    for first in range(0, len(labels), size):
        cells = labels[first : first + size, None] * width + np.arange(width)
        sums += np.bincount(cells.ravel(), values[first : first + size].ravel(), len(sums))
    return sums.reshape(count, width)


def k_means(x: Floats, weights: Floats, count: int, random: np.random.Generator, rounds: int = 30) -> Floats:
    """Lloyd's method from the k-means++ start. There are fewer centres if there are fewer distinct rows."""
    chosen: list[int] = []
    gaps = np.ones(len(x))
    while len(chosen) < count and (odds := np.cumsum(gaps * weights))[-1] > 1e-12:
        chosen.append(at := int(np.searchsorted(odds, random.random() * odds[-1], "right")))
        own = ((x - x[at]) ** 2).sum(axis=1)
        gaps = np.minimum(gaps, own) if len(chosen) > 1 else own
    return settled(x, weights, x[chosen], rounds)


def settled(x: Floats, weights: Floats, centres: Floats, rounds: int = 30) -> Floats:
    """Lloyd's method: each centre moves to the weighted mean of the rows nearest to it."""
    weighted = x * weights[:, None]
    for _ in range(rounds):
        labels, before = nearest(x, centres), centres
        mass = np.bincount(labels, weights, len(centres))[:, None]
        sums = sums_by(labels, weighted, len(centres))
        centres = np.where(mass > 0, sums / np.where(mass > 0, mass, 1), centres)
        if np.array_equal(before, centres):
            break
    return centres
