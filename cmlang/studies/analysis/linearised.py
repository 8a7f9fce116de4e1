"""A map as a linear system in the user's units, around a run:

move_j(t) = slope_j(t) x the sum over arrows into j of weight x move_source(t - lag)
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import error
from cmlang.engine.backends import Wiring, dense_matrices
from cmlang.engine.batch import Batch
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import simulate
from cmlang.ir.links import Links

_LARGEST_DENSE = 500


class Arrows(NamedTuple):
    """The links, the networks' inputs, and a concept's own value if the rule adds it. Sorted by target.

    `read` is an input's place in `map.reads`, or -1. Its weight is 1 until `at` gives it its slope.
    """

    source: Ints
    target: Ints
    lag: Ints
    weight: Floats
    selective: Flags
    read: Ints

    def at(self, network_slopes: Floats) -> "Arrows":
        return self._replace(weight=self.weight * network_slopes[self.read])

    def take(self, rows: Ints | Flags) -> "Arrows":
        return Arrows._make(column[rows] for column in self)

    def wiring(self, size: int) -> Wiring:
        return Wiring(self.target, self.source, (size, size))


def arrows_of(form: MatrixForm) -> Arrows:
    links, settings = form.links, form.settings
    remembers = settings.rule in ("modified", "rescaled")
    own = np.flatnonzero(remembers & ~form.map.selective & ~form.map.predicted & ~form.fixed)
    source, target = np.append(links.source, own), np.append(links.target, own)
    selective = np.append(links.selective, np.zeros(len(own), dtype=bool))
    weight = np.append(links.weight, np.ones(len(own)))
    if not settings.dendritic:
        weight *= np.where(selective, 1.0, (2 if settings.rule == "rescaled" else 1) / form.scale[source])
    lag = np.append(links.delay, np.zeros_like(own)) + (not settings.dendritic)
    count = len(form.map.reads[0])
    inputs = (*form.map.reads, np.ones(count), np.zeros(count, dtype=bool), np.arange(count))
    linked = source, target, lag, weight, selective, np.full(len(lag), -1)
    arrows = Arrows._make(map(np.append, linked, inputs))
    return arrows.take(np.argsort(arrows.target, kind="stable"))


def is_linear(form: MatrixForm) -> bool:
    """Ranges aside."""
    return bool((form.linear | form.fixed).all()) and not form.map.predictions


def is_cut(values: Floats, uncut: Floats) -> Flags:
    cut: Flags = np.abs(uncut - values) > 1e-12 * np.abs(values)
    return cut


def squash_slopes(form: MatrixForm, values: Floats) -> Floats:
    """d value / d sum, from the values that the squashes gave. The last axis is the concept."""
    level, slopes = (values - form.offset) / form.scale, np.zeros_like(values)
    for at, squash in enumerate(form.squashes):
        y = level[..., form.squash_of == at]
        by_name: dict[str, Floats | Flags | float] = {
            "sigmoid": y * (1 - y),
            "tanh": 1 - y * y,
            "clip": np.abs(y) < 1 - 1e-12,
            "linear": 1.0,
        }
        slopes[..., form.squash_of == at] = squash.steepness * by_name.get(squash.name, 0.0)
    return np.where(form.map.predicted, 1.0, slopes * form.scale) * ~form.fixed


def solver(size: int, arrows: Arrows, gains: Floats) -> Callable[[Floats], Floats]:
    """b -> x with x = G x + b, where G holds the arrows' gains. Raises LinAlgError if there is none."""
    if not gains.any():
        return lambda given: given
    if size <= _LARGEST_DENSE:
        return np.linalg.inv(np.eye(size) - dense_matrices(arrows.wiring(size), gains)).__matmul__
    from scipy.sparse import coo_array, eye_array
    from scipy.sparse.linalg import splu

    matrix = eye_array(size) - coo_array((gains, (arrows.target, arrows.source)), (size, size))
    try:
        solve: Callable[[Floats], Floats] = splu(matrix.tocsc()).solve
    except RuntimeError as fault:
        raise np.linalg.LinAlgError from fault
    return solve


class Tape:
    """A run of exactly `steps` steps. Row `zero` is its start, and the rows before that are its past."""

    def __init__(self, form: MatrixForm, batch: Batch, steps: int, zero: int) -> None:
        if (zero + steps) * form.size > limits.RUN_CELLS:
            message = (
                f"this needs every step of a run, which is past the limit of {limits.RUN_CELLS:,} numbers"
            )
            raise error(message, None, "set steps to fewer")
        self.form, self.zero = form, zero
        if not form.settings.dendritic:
            form = MatrixForm(replace(form.map, settings=replace(form.settings, steps=steps)))
        outcome = simulate(form, batch._replace(trace=True))
        assert outcome.trace is not None
        past = np.repeat(batch.start.T, zero, axis=0)
        for concept, history in form.concepts.histories.items():
            known = np.flatnonzero(~np.isnan(history[:zero]))
            past[-1 - known, concept] = np.array(history)[known]
        self.values = np.concatenate([past, outcome.trace[:, :, 0]])
        self.uncut = np.concatenate([past, outcome.uncut[:, :, 0]])

    def levels(self, values: Floats, concepts: Ints | slice = np.s_[:]) -> Floats:
        """In the units that links read."""
        form = self.form
        return values if form.settings.dendritic else (values - form.offset[concepts]) / form.scale[concepts]

    def read(self, links: Links, row: int) -> Floats:
        """What each of these links multiplies its weight by, to make this row."""
        form, settings, source = self.form, self.form.settings, links.source
        level = self.levels(self.values[row - links.delay - (not settings.dendritic), source], source)
        read = 2 * level - 1 if settings.rule == "rescaled" else level
        read = read - form.observed[links.target] * self.values[self.zero - links.delay, source]
        return np.where(links.selective, level > form.middle[source], read)
