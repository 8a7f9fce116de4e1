"""Grows a layer of selective neurons, one at a time, under a linear readout.

A neuron has a cluster c in {-1, 0, 1}^d and a threshold: h = f(c.z / sd(c.z) - theta).
"""

from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.engine.squashes import SQUASHES
from cmlang.ir.settings import Squash
from cmlang.networks.base import Sample, State

_CLUSTERS, _THRESHOLDS, _CHANGES, _PATIENCE = 24, 5, 3, 6
# The ridge on the readout, in units of the residuals' mean square.
_RIDGE = 10.0
# Neurons are chosen on at most this many rows. The readout is fitted on all.
_MOST_ROWS = 2_000


def neurons(clusters: Floats, sds: Floats, thresholds: Floats, squash: Squash, z: Floats) -> Floats:
    """neurons x rows, from inputs x rows."""
    sums: Floats = (clusters / sds[:, None]) @ z
    sums -= thresholds[:, None]
    with np.errstate(over="ignore"):
        SQUASHES[squash.name](sums, squash.steepness)
    return sums


class _Chooser(NamedTuple):
    """Rows are weighted by `root`^2. `basis` spans the features so far, and `residuals` are weighted."""

    z: Floats
    covariance: Floats
    root: Floats
    basis: Floats
    residuals: Floats
    ridge: float
    squash: Squash

    def sds(self, clusters: Floats) -> Floats:
        variances = np.einsum("ij,ij->i", clusters @ self.covariance, clusters)
        return np.sqrt(np.where(variances > 1e-12, variances, np.inf))

    def best(self, clusters: Floats, thresholds: Floats) -> tuple[float, Floats, float]:
        """By how much each would lower the squared error: (r.h)^2 / (|h|^2 - |Q'h|^2 + ridge)."""
        outputs = neurons(clusters, self.sds(clusters), thresholds, self.squash, self.z)
        outputs *= self.root
        fresh = np.einsum("ij,ij->i", outputs, outputs) - ((outputs @ self.basis.T) ** 2).sum(axis=1)
        gains = ((outputs @ self.residuals) ** 2).sum(axis=1) / (np.maximum(fresh, 0) + self.ridge)
        return float(gains[at := gains.argmax()]), clusters[at], float(thresholds[at])

    def chosen(self, random: np.random.Generator) -> tuple[Floats, float]:
        count = len(self.z)
        clusters = random.choice([-1.0, 0.0, 0.0, 1.0], (_CLUSTERS, count))
        clusters[np.arange(_CLUSTERS), random.integers(count, size=_CLUSTERS)] = 1.0
        found = self.best(
            clusters.repeat(_THRESHOLDS, axis=0), random.uniform(-1.5, 1.5, _CLUSTERS * _THRESHOLDS)
        )
        for _ in range(_CHANGES):
            channels = np.tile(random.permutation(count)[:60], 2)
            changed = np.tile(found[1], (len(channels), 1))
            changed[np.arange(len(channels)), channels] = (
                found[1][channels] + np.repeat([2, 3], len(channels) // 2)
            ) % 3 - 1
            if (better := self.best(changed, np.full(len(changed), found[2])))[0] <= found[0]:
                break
            found = better
        return found[1:]


def grown(x: Floats, y: Floats, sample: Sample, most: int, squash: Squash) -> tuple[State, Floats]:
    """Keeps the first neurons that do best on the held rows. Also gives the errors, neurons + 1 x 2."""
    random, z, count = np.random.default_rng(sample.seed), np.ascontiguousarray(x.T), x.shape[1]
    share = sample.counts / sample.counts.sum()
    judges = sample.held / sample.held.sum() if sample.held.any() else share
    rows = np.sort(random.permutation(np.flatnonzero(sample.counts))[:_MOST_ROWS])
    root, centred = np.sqrt(sample.counts[rows]), z - (z @ share)[:, None]
    seen, covariance = z.take(rows, axis=1), (centred * share) @ centred.T
    features = np.vstack([np.ones(len(x)), z, np.empty((most, len(x)))])
    gram, pull = np.zeros((len(features), len(features))), np.zeros((len(features), y.shape[1]))
    size = count + 1
    gram[:size, :size], pull[:size] = (
        (features[:size] * sample.counts) @ features[:size].T,
        (features[:size] * sample.counts) @ y,
    )
    basis = np.zeros((len(features), len(rows)))
    basis[: min(size, len(rows))] = np.linalg.qr((features[:size, rows] * root).T)[0].T
    clusters, sds, thresholds = np.zeros((most, count)), np.ones(most), np.zeros(most)
    readouts, errors, ridge = [], [], 1e-6
    for added in range(most + 1):
        size = count + 1 + added
        penalty = np.where(np.arange(size) > count, ridge, ridge / _RIDGE) * (np.arange(size) > 0)
        readouts.append(np.linalg.solve(gram[:size, :size] + np.diag(penalty), pull[:size]))
        residuals = y - features[:size].T @ readouts[-1]
        squares = (residuals**2).mean(axis=1)
        errors.append((squares @ share, squares @ judges))
        kept = int(np.argmin([held for _, held in errors]))
        if added == most or added - kept >= _PATIENCE:
            break
        ridge = max(_RIDGE * errors[-1][0], 1e-9)
        left = residuals[rows] * root[:, None]
        if len(rows) < np.count_nonzero(sample.counts):
            # On a part of the rows the old features explain some of it by luck, which would favour copies.
            left -= basis[:size].T @ (basis[:size] @ left)
        chooser = _Chooser(seen, covariance, root, basis[:size], left, ridge, squash)
        clusters[added], thresholds[added] = chooser.chosen(random)
        new = slice(added, added + 1)
        sds[new] = np.minimum(chooser.sds(clusters[new]), 1e100)
        features[size] = neurons(clusters[new], sds[new], thresholds[new], squash, z)
        weighted = features[size] * sample.counts
        gram[size, : size + 1] = gram[: size + 1, size] = features[: size + 1] @ weighted
        pull[size], fresh = weighted @ y, features[size, rows] * root
        fresh -= (basis[:size] @ fresh) @ basis[:size]
        basis[size] = fresh / np.sqrt(fresh @ fresh + 1e-12)
    layer = {"clusters": clusters[:kept], "sds": sds[:kept], "thresholds": thresholds[:kept]}
    return layer | {"squash": list(squash), "readout": readouts[kept]}, np.array(errors)
