"""Chooses operators by an ensemble of perceptrons, which learn from the record of trials.

They map the error's level and a change in it to the operator that made that change. Asked about the change
that is wanted next, their mean answer gives each operator's odds.
"""

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.settings import Squash
from cmlang.networks.base import Sample
from cmlang.networks.mlp.descent import Job, adam
from cmlang.networks.mlp.layers import Shape
from cmlang.networks.timetable.control import OPERATORS
from cmlang.networks.timetable.error_signal import log_trend, thinned
from cmlang.networks.timetable.record import Record

_MEMBERS, _EPOCHS, _LEAST_TRIALS, _MOST_TRIALS = 5, 30, 100, 4_000
_LEAST_DROP, _LOOK_AHEAD = 0.01, 100
# The share of choices that is left to chance, so that every operator stays on the record.
_EXPLORING = 0.15
_SHAPE = Shape((2, 16, len(OPERATORS)), Squash("tanh"), softmax=True)


def _features(pairs: Floats) -> Floats:
    """Changes run from a thousandth to severalfold, so they are read on a log scale with their sign."""
    return np.array([pairs[:, 0] / 4 - 1, np.arcsinh(pairs[:, 1] / _LEAST_DROP) / 3])


class Supervisor:
    """It learns again each time that the number of epochs has doubled."""

    def __init__(self, record: Record, trains: int, seed: int) -> None:
        self._record, self._trains, self._seed = record, trains, seed
        self._parameters: Floats | None = None
        self._next_lesson, self._drop = 0, _LEAST_DROP

    def note(self, trials: Ints, rows: Ints) -> None:
        self._record.add(trials, rows)

    def shares(self, errors: Ints, error: int) -> Floats:
        if len(errors) >= self._next_lesson:
            self._next_lesson = 2 * len(errors)
            self._learn(errors)
        if self._parameters is None:
            return np.ones(len(OPERATORS))
        wanted = _features(np.array([[np.log1p(error / self._trains), -self._drop]]))
        odds = _SHAPE.forward(self._parameters, wanted)[-1].mean(axis=0)[:, 0]
        return np.asarray((1 - _EXPLORING) * odds + _EXPLORING / len(OPERATORS))

    def _learn(self, errors: Ints) -> None:
        pairs, operators = self._record.lessons(_MOST_TRIALS)
        if len(pairs) < _LEAST_TRIALS:
            return
        history, stretch = thinned(errors)
        trend = log_trend(history)
        self._drop = max(
            _LEAST_DROP, float(trend[max(0, len(trend) - 1 - max(1, _LOOK_AHEAD // stretch))] - trend[-1])
        )
        samples = []
        for member in range(_MEMBERS):
            seed = (self._seed, len(errors), member)
            counts = np.bincount(
                np.random.default_rng(seed).integers(len(pairs), size=len(pairs)), minlength=len(pairs)
            )
            samples.append(Sample(counts.astype(float), counts == 0, seed))
        loose, wanted = np.full(_SHAPE.length, np.inf), np.eye(len(OPERATORS))[:, operators]
        self._parameters = adam(Job(_SHAPE, _features(pairs), wanted, samples, _EPOCHS, -loose, loose)).best
