"""Trains copies of one network together, by Levenberg-Marquardt or by Adam. Each stops in its own time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.networks.base import Sample

_JACOBIAN_CELLS = 400_000
_BATCH_ROWS = 128


class Job(NamedTuple):
    """`x` and `y` have a column for each row of the data. `low` and `high` bound each parameter.

    `shape` is a layers.Shape, or another network with its methods.
    """

    shape: Any
    x: Floats
    y: Floats
    samples: Sequence[Sample]
    epochs: int
    low: Floats
    high: Floats


class Progress:
    """Keeps each copy's best parameters, judged on its held rows, or on its own rows if it has none."""

    def __init__(self, job: Job) -> None:
        self.shape = job.shape
        self.counts = np.array([sample.counts for sample in job.samples])
        self._own = self.counts / self.counts.sum(axis=1, keepdims=True)
        held = np.array([sample.held for sample in job.samples], dtype=float)
        self._judges = np.where(
            held.any(axis=1, keepdims=True), held / held.sum(axis=1, keepdims=True).clip(1), self._own
        )
        self.best = np.array([job.shape.initial(sample.seed) for sample in job.samples]).clip(
            job.low, job.high
        )
        self.least = np.full(len(self.best), np.inf)
        # Epochs since a gain that was worth having.
        self.idle = np.zeros(len(self.best), dtype=np.intp)
        self.curves: list[list[tuple[float, float]]] = [[] for _ in self.best]

    def training_error(self, going: Ints, losses: Any) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", losses, self._own[going]))

    def note(self, going: Ints, parameters: Any, losses: Any) -> None:
        judged = np.einsum("ij,ij->i", losses, self._judges[going])
        self.idle[going] = np.where(judged < self.least[going] * (1 - 1e-3) - 1e-12, 0, self.idle[going] + 1)
        better: Flags = judged < self.least[going]
        self.best[going[better]], self.least[going[better]] = parameters[better], judged[better]
        for copy, own, held in zip(
            going.tolist(), self.training_error(going, losses).tolist(), judged.tolist(), strict=True
        ):
            self.curves[copy].append((own, held))


def _normal_equations(
    job: Job, parameters: Floats, values: list[Floats], counts: Floats
) -> tuple[Floats, Floats]:
    """J'J and J'r for each copy, a few rows at a time so that J stays in the cache."""
    count, outputs = parameters.shape[1], len(job.y)
    gram, pull = np.zeros((len(parameters), count, count)), np.zeros(parameters.shape)
    for copy, own in enumerate(counts):
        used = np.flatnonzero(own)
        for rows in np.array_split(used, -(-len(used) * count // _JACOBIAN_CELLS)):
            part = [
                values[0].take(rows, axis=1),
                *(each[copy : copy + 1].take(rows, axis=2) for each in values[1:]),
            ]
            root = np.sqrt(own[rows])
            for output in range(outputs):
                errors = (np.arange(outputs) == output)[None, :, None] * root
                (jacobian,) = job.shape.jacobian(parameters[copy : copy + 1], part, errors)
                gram[copy] += jacobian @ jacobian.T
                pull[copy] += jacobian @ (root * (job.y[output, rows] - part[-1][0, output]))
    return gram, pull


def _revised_priors(
    priors: Floats, errors: Floats, gram: Floats, parameters: Floats, sizes: Floats
) -> Floats:
    """Half a step to MacKay's estimate. `settled` counts the weights that the data fix, not the prior."""
    count = parameters.shape[1]
    decay = priors * errors + 1e-12 * np.einsum("ijj->i", gram)
    settled = count - decay * np.einsum("ijj->i", np.linalg.inv(gram + decay[:, None, None] * np.eye(count)))
    estimate = settled / (parameters**2).sum(axis=1).clip(1e-12) * sizes / (sizes - settled).clip(1)
    return np.asarray(np.sqrt(priors * estimate.clip(0.1, 100)))


def levenberg_marquardt(job: Job) -> Progress:
    """It minimises n log(error) + prior |weights|^2, so the prior fades as the data are fitted."""
    shape, progress = job.shape, Progress(job)
    going, parameters = np.arange(len(progress.best)), progress.best.copy()
    sizes, diagonal = progress.counts.sum(axis=1) * len(job.y), np.arange(parameters.shape[1])
    damping, values = 0.01 * sizes, shape.forward(parameters, job.x)
    errors = progress.training_error(going, shape.losses(values[-1], job.y))
    priors = np.ones(len(going))
    for epoch in range(job.epochs):
        gram, pull = _normal_equations(job, parameters, values, progress.counts[going])
        if epoch >= 2:  # until then the weights say more of their start than of the data
            priors[going] = _revised_priors(priors[going], errors, gram, parameters, sizes[going])
        decay = errors * priors[going]
        pull -= decay[:, None] * parameters
        blocked = ((parameters <= job.low) & (pull < 0)) | ((parameters >= job.high) & (pull > 0))
        gram[:, diagonal, diagonal] += decay[:, None] + 1e30 * blocked
        before, trying = sizes[going] * errors + decay * (parameters**2).sum(axis=1), np.arange(len(going))
        for _ in range(12):
            damped = gram[trying]
            damped[:, diagonal, diagonal] += damping[going[trying], None]
            tried = (parameters[trying] + np.linalg.solve(damped, pull[trying, :, None])[:, :, 0]).clip(
                job.low, job.high
            )
            found = shape.forward(tried, job.x)
            after = progress.training_error(going[trying], shape.losses(found[-1], job.y))
            gained = sizes[going[trying]] * after + decay[trying] * (tried**2).sum(axis=1) < before[trying]
            damping[going[trying]] = np.maximum(
                damping[going[trying]] * np.where(gained, 0.3, 5.0), 1e-12 * sizes[going[trying]]
            )
            parameters[trying[gained]], errors[trying[gained]] = tried[gained], after[gained]
            for own, new in zip(values[1:], found[1:], strict=True):
                own[trying[gained]] = new[gained]
            if not len(trying := trying[~gained]):
                break
        progress.note(going, parameters, shape.losses(values[-1], job.y))
        kept = (progress.idle[going] < 8) & ~np.isin(np.arange(len(going)), trying)
        going, parameters, errors, values = (
            going[kept],
            parameters[kept],
            errors[kept],
            [job.x, *(each[kept] for each in values[1:])],
        )
        if not len(going):
            break
    return progress


def adam(job: Job) -> Progress:
    """In single precision, on small batches of rows. A copy's rate halves whenever it stalls."""
    shape, progress = job.shape, Progress(job)
    going, parameters = np.arange(len(progress.best)), progress.best.astype(np.float32)
    x, y, counts = (each.astype(np.float32) for each in (job.x, job.y, progress.counts))
    used = np.flatnonzero(counts.any(axis=0))
    batches, bounded = -(-len(used) // _BATCH_ROWS), np.isfinite(job.low).any()
    patience, random, step = max(3, -(-25 // batches)), np.random.default_rng(job.samples[0].seed), 0
    rates = np.full((len(going), 1), 0.02 * shape.gain, np.float32)
    mean, square = np.zeros((2, *parameters.shape), np.float32)
    # Cross-entropy gains from ever larger weights once the classes are parted, so it needs a firmer prior.
    decay = np.float32((2 if shape.softmax else 0.1) / shape.gain**2 / batches**1.5 / _BATCH_ROWS)
    for _ in range(job.epochs):
        for rows in np.array_split(random.permutation(used), batches):
            values, step = shape.forward(parameters, x.take(rows, axis=1)), step + 1
            errors = (values[-1] - y.take(rows, axis=1)) * (counts.take(rows, axis=1) / len(rows))[:, None]
            gradient = shape.gradient(parameters, values, errors)
            gradient += decay * parameters
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameters -= (
                rates * ((1 - 0.99**step) ** 0.5 / (1 - 0.9**step)) * mean / (np.sqrt(square) + 1e-8)
            )
            if bounded:
                parameters[...] = parameters.clip(job.low, job.high)
        progress.note(going, parameters, shape.losses(shape.forward(parameters, x)[-1], y))
        idle = progress.idle[going]
        rates[(idle > 0) & (idle % patience == 0)] /= 2
        kept = idle < 3 * patience
        if not kept.all():
            going, parameters, counts = going[kept], parameters[kept], counts[kept]
            mean, square, rates = mean[kept], square[kept], rates[kept]
        if not len(going):
            break
    progress.best = progress.best.clip(job.low, job.high)
    return progress


def perceptron(job: Job) -> Progress:
    """Rosenblatt's rule for one layer: a wrong row is added to its own class, and taken from the winner."""
    progress, inputs, wanted = (
        Progress(job),
        np.vstack([job.x, np.ones(job.x.shape[1])]),
        job.y.argmax(axis=0),
    )
    for copy, sample in enumerate(job.samples):
        parameters, random = np.zeros((1, job.shape.length)), np.random.default_rng(sample.seed)
        ((weights,),) = job.shape.layers(parameters)
        for _ in range(job.epochs + 1):
            sums = weights @ inputs
            # A tie is no answer, so the right class must be strictly ahead.
            wrong = (sums >= sums[wanted, np.arange(len(wanted))]).sum(axis=0) > 1
            progress.note(np.array([copy]), parameters, 1.0 * wrong[None])
            if not len(rows := np.flatnonzero(wrong & (sample.counts > 0))):
                progress.best[copy] = parameters[0]
                break
            for row in random.permutation(rows)[:50].tolist():
                others = np.where(
                    np.arange(len(weights)) == wanted[row], -np.inf, own := weights @ inputs[:, row]
                )
                if others.max() >= own[wanted[row]]:
                    weights[wanted[row]] += 0.1 * inputs[:, row]
                    weights[others.argmax()] -= 0.1 * inputs[:, row]
                    parameters[...] = parameters.clip(job.low, job.high)
    return progress
