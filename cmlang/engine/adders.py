"""The parts that every rule shares: signals with their past, and a stage's sums and squashes."""

import numpy as np

from cmlang.arrays import Floats, Ints, number_distinct
from cmlang.engine.backends import Backend
from cmlang.engine.form import MatrixForm, Stage
from cmlang.engine.squashes import SQUASHES


class Signals:
    """`all` is the present state, followed by what each delayed link reads now."""

    def __init__(self, form: MatrixForm, start: Floats) -> None:
        self.form = form
        self.all: Floats = start[form.signal_concept]
        self.lagged, self._slot = number_distinct(form.lag_concept)
        # A ring: past[(head - k) % length] is the state of the lagged concepts k steps ago.
        self._past = np.repeat(start[None, self.lagged], form.longest_delay, axis=0)
        self._head = 0
        for concept, history in form.histories.items():
            slot, known = np.searchsorted(self.lagged, concept), np.flatnonzero(~np.isnan(history))
            self._past[-1 - known, slot] = history[known, None]
        if form.histories:
            self._read_past()

    @property
    def now(self) -> Floats:
        return self.all[: self.form.size]

    def move_on(self) -> None:
        """The present becomes the past. The caller then writes the new present."""
        if length := len(self._past):
            self._past[self._head] = self.all[self.lagged]
            self._head = (self._head + 1) % length
            self._read_past()

    def _read_past(self) -> None:
        self.all[self.form.size :] = self._past[
            (self._head - self.form.lag_delay) % len(self._past), self._slot
        ]

    def past(self) -> Floats:
        """All that delayed links have still to read, as rows in a fixed order."""
        return np.roll(self._past, -self._head, axis=0).reshape(-1, self.all.shape[1])

    def keep(self, runs: Ints) -> None:
        self.all, self._past = self.all.take(runs, axis=1), self._past.take(runs, axis=2)


class Adder:
    """A stage with its weights."""

    def __init__(self, form: MatrixForm, stage: Stage, backend: Backend, weights: Floats | None) -> None:
        self.stage = stage
        weights = form.links.weight if weights is None else weights
        # A stage's links ascend, so one that has them all needs no copy.
        self.weights = weights if len(stage.links) == len(weights) else weights[stage.links]
        self._product = backend(stage.wiring, self.weights)
        self._reads_all = len(stage.taps) == len(form.signal_concept) and not (
            len(stage.gates) or len(stage.changes)
        )
        self._at_start: Floats | None = None
        self._middles = form.middle[form.signal_concept[stage.taps[stage.gates]], None]
        self._rescaled = form.settings.rule == "rescaled"
        bias = form.bias[stage.concepts, None]
        if len(form.drawn_biases) and weights.ndim > 1:
            own = np.isin(form.drawn_biases, stage.concepts)
            bias = np.repeat(bias, weights.shape[1], axis=1)
            bias[np.searchsorted(stage.concepts, form.drawn_biases[own])] = weights[
                len(form.links) + np.flatnonzero(own)
            ]
        self._bias = bias if bias.any() else None
        squash_of = form.squash_of[stage.concepts]
        self._squashes = [
            (form.squashes[squash], np.flatnonzero(squash_of == squash)) for squash in set(squash_of.tolist())
        ]

    def note_start(self, signals: Floats) -> None:
        """Links into observed concepts carry the change from these."""
        stage = self.stage
        if len(stage.changes):
            self._at_start = np.zeros((len(stage.taps), signals.shape[1]))
            self._at_start[stage.changes] = signals[stage.taps[stage.changes]]

    def sums(self, signals: Floats) -> Floats:
        """s_j = bias_j + sum over i of w_ij x_i."""
        inputs = signals if self._reads_all else signals[self.stage.taps]
        on = inputs[self.stage.gates] > self._middles if len(self._middles) else None
        if self._rescaled:
            inputs = 2 * inputs - 1
        if self._at_start is not None:
            inputs -= self._at_start
        if on is not None:
            inputs[self.stage.gates] = on
        sums = self._product(inputs)
        if self._bias is not None:
            sums += self._bias
        return sums

    def squash(self, sums: Floats) -> Floats:
        for squash, rows in self._squashes:
            part = sums if len(self._squashes) == 1 else sums[rows]
            SQUASHES[squash.name](part, squash.steepness)
            if part is not sums:
                sums[rows] = part
        return sums
