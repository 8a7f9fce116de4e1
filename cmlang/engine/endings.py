"""Tells when each run of an iterated batch has settled or repeats."""

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.adders import Signals
from cmlang.engine.form import MatrixForm

# Most runs settle before this step, and pay nothing for the search for cycles.
_FIRST_ANCHOR = 48
_REPEAT = 1e-6


class Settling:
    """A run has settled when nothing moves, and no delayed or timed input is still to come."""

    def __init__(self, form: MatrixForm, last_input: Ints) -> None:
        self._form = form
        self._unbounded = bool(form.linear.any())
        self._earliest = np.maximum(last_input, form.longest_delay + 1 if form.histories else 0)

    def note_moves(self, step: int, before: Floats, after: Floats) -> None:
        form = self._form
        moves = np.subtract(after, before)
        np.abs(moves, out=moves)
        if self._unbounded:  # a large value cannot rest more finely than its last digits
            moves -= 4 * np.finfo(float).eps * np.abs(after)
        moving = moves.max(axis=0) > form.settings.tolerance
        np.maximum(self._earliest, moving * (step + 1), out=self._earliest)
        if form.longest_delay:
            arrival = (moves[form.lag_concept] > form.settings.tolerance) * (
                step + 1 + form.lag_delay[:, None]
            )
            np.maximum(self._earliest, arrival.max(axis=0), out=self._earliest)

    def settled(self, step: int) -> Flags:
        return self._earliest <= step

    def keep(self, runs: Ints) -> None:
        self._earliest = self._earliest[runs]


class Cycling:
    """Brent's search: compare each state with an anchor, which moves on after twice as long each time."""

    def __init__(self, last_input: Ints, tolerance: float) -> None:
        self._last_input = last_input
        self._tolerance = tolerance
        self._next_anchor = _FIRST_ANCHOR
        self.anchored_at = 0
        self._anchor = self._anchor_past = self.low = self.high = np.empty((0, len(last_input)))
        self._came_near = np.zeros(len(last_input), dtype=bool)

    def repeats(self, step: int, signals: Signals) -> Flags:
        state, repeats = signals.now, np.zeros(len(self._last_input), dtype=bool)
        if self.anchored_at:
            np.minimum(self.low, state, out=self.low)
            np.maximum(self.high, state, out=self.high)
            swing = (self.high - self.low).max(axis=0)
            distance = np.abs(state - self._anchor).max(axis=0)
            near = (
                (distance <= 1e-3 * swing)
                & (swing > self._tolerance)
                & (self._last_input <= self.anchored_at)
            )
            if near.any():
                behind = np.abs(signals.past() - self._anchor_past).max(axis=0, initial=0.0)
                distance = np.maximum(distance, behind)
                # A swing that closes in on its cycle from alternate sides matches at twice the period
                # first. So after a near miss only a match to rounding counts.
                repeats = near & (distance <= np.where(self._came_near, 1e-12, _REPEAT) * swing)
                self._came_near |= near & (distance <= 1e-3 * swing)
        return repeats

    def move_anchor(self, step: int, signals: Signals) -> None:
        if step == self._next_anchor:
            self._anchor, self.low, self.high = (signals.now.copy() for _ in range(3))
            self._anchor_past = signals.past()
            self._came_near[:] = False
            self.anchored_at, self._next_anchor = step, min(2 * step, step + 3072)

    def keep(self, runs: Ints) -> None:
        self._last_input, self._came_near = self._last_input[runs], self._came_near[runs]
        self._anchor, self._anchor_past = self._anchor[:, runs], self._anchor_past[:, runs]
        self.low, self.high = self.low[:, runs], self.high[:, runs]
