"""Least squares through a triangular factor, and the test of whether columns can be told apart."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cmlang.arrays import Floats, Ints

# With columns of unit length, a smallest singular value under this share of the largest is a tie.
_SINGULAR = 1e-12
# The normal equations square the condition number, so they serve only while that stays small.
# A large problem trades more of its digits for their speed.
_WELL_POSED, _WELL_POSED_IF_LARGE, _LARGE = 1e-2, 1e-4, 12


class Triangle(NamedTuple):
    """The squared error of weights w is |r (w x lengths) - z|^2, plus a constant."""

    r: Floats
    z: Floats
    lengths: Floats

    def solution(self) -> Floats:
        """0 for a weight that a tie leaves undefined."""
        weights = lapack.dtrtrs(self.r, self.z)[0] / self.lengths
        return np.where(np.isfinite(weights), weights, 0.0)

    def root(self) -> Floats:
        """The weights' covariance is root @ root.T x the variance of the residuals."""
        inverse: Floats = lapack.dtrtri(self.r)[0]
        return inverse / self.lengths[:, None]

    def only(self, kept: Ints) -> "Triangle":
        """With the other weights at 0."""
        part = triangle(self.r.T[kept], self.z)
        return part._replace(lengths=part.lengths * self.lengths[kept])

    def tied(self) -> Ints:
        """The columns that take part in a linear dependence."""
        if lapack.dtrcon(self.r)[0] > 1e3 * _SINGULAR * len(self.z):
            return np.zeros(0, dtype=np.intp)
        _, sizes, directions = np.linalg.svd(self.r)
        return np.flatnonzero(np.abs(directions[sizes <= _SINGULAR * sizes[0]]).max(axis=0, initial=0) > 1e-6)


def triangle(columns: Floats, target: Floats, ridge: Floats | float = 0.0) -> Triangle:
    """`columns` is weights x rows. `ridge` adds that much of each weight's square to the error."""
    count, gram = len(columns), columns @ columns.T
    gram.flat[:: count + 1] += ridge
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    gram *= 1 / lengths
    gram *= 1 / lengths[:, None]
    r, failed = lapack.dpotrf(gram.T, clean=True, overwrite_a=True)
    least = _WELL_POSED_IF_LARGE if count > _LARGE else _WELL_POSED
    if not failed and lapack.dtrcon(r)[0] > least / np.sqrt(count):
        return Triangle(r, lapack.dtrtrs(r, columns @ target / lengths, trans=1)[0], lengths)
    stacked = np.zeros((len(target) + count + 1, count + 1))
    stacked[: len(target)] = np.column_stack([columns.T / lengths, target])
    stacked[len(target) : -1, :count] = np.diag(np.sqrt(ridge) / lengths)
    r = np.asarray(np.linalg.qr(stacked, mode="r"))
    return Triangle(r[:count, :count], r[:count, count], lengths)
