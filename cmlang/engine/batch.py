"""What goes into a batch of runs, and what comes out. Values are in the user's units."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.backends import Backend

FOREVER = 2**31


class Windows(NamedTuple):
    """Entry k applies the row `amount[k]` to a concept, from step `first[k]` through `last[k]`.

    The row has one number for each of a stretch of runs, which starts at `run[k]`.
    """

    concept: Ints
    run: Ints
    first: Ints
    last: Ints
    amount: Floats

    @staticmethod
    def of(entries: Sequence[tuple[int, int, int, int, float]]) -> "Windows":
        table = np.array(entries, dtype=float).reshape(-1, 5)
        concept, run, first, last = table[:, :4].astype(np.intp).T
        return Windows(concept, run, first, last, table[:, 4:])

    def then(self, later: "Windows") -> "Windows":
        return Windows._make(map(np.concatenate, zip(self, later, strict=True))) if len(self.run) else later

    @property
    def runs(self) -> Ints:
        return self.run[:, None] + np.arange(self.amount.shape[1])

    def changes(self) -> set[int]:
        """The steps at which a window opens, or has just closed."""
        return {*self.first.tolist(), *(self.last[self.last < FOREVER] + 1).tolist()}

    def open_at(self, step: int, runs: int) -> tuple[Ints, Floats]:
        """The entries of a flattened concepts x runs array, and their amounts."""
        chosen = (self.first <= step) & (step <= self.last)
        starts = self.concept[chosen] * runs + self.run[chosen]
        return (starts[:, None] + np.arange(self.amount.shape[1])).ravel(), self.amount[chosen].ravel()


NO_WINDOWS = Windows.of([])


class Batch(NamedTuple):
    """`start` is concepts x runs. `weights` is links x runs, or None for the form's own.

    Of two holds on one concept the later entry wins. Raises add up, and add to a hold.
    """

    start: Floats
    backend: Backend
    holds: Windows = NO_WINDOWS
    raises: Windows = NO_WINDOWS
    weights: Floats | None = None
    trace: bool = False
    lenient: bool = False

    @property
    def strict(self) -> bool:
        """An overflow is an error in a run of the user's own. A drawn or tried run is just unsettled."""
        return self.weights is None and not self.lenient

    def changes(self) -> set[int]:
        return self.holds.changes() | self.raises.changes()

    def forced_at(self, step: int, fixed: Flags) -> tuple[Flags, Floats, Floats]:
        """Which entries of the state are held at this step, their values, and what is added to each."""
        shape = self.start.shape
        held, values = np.repeat(fixed[:, None], shape[1], 1), self.start.copy()
        entries, amounts = self.holds.open_at(step, shape[1])
        held.ravel()[entries], values.ravel()[entries] = True, amounts
        added = np.bincount(*self.raises.open_at(step, shape[1]), minlength=values.size)
        return held, values, added.astype(float, copy=False).reshape(shape)


class Status(IntEnum):
    SETTLED = 0
    FINISHED = 1
    CYCLE = 2
    UNSETTLED = 3


class Outcome(NamedTuple):
    """The last axis of each array is the run.

    `values` is each run's last state, and `uncut` what that would be without its range. `period`,
    `low` and `high` describe a cycle. A trace is steps x concepts x runs, from the start; a run's part
    ends at its own `steps`. Under an iterated rule `uncut` has the last step alone, unless a trace
    of a fixed number of steps is kept.
    """

    status: Ints
    steps: Ints
    values: Floats
    uncut: Floats
    trace: Floats | None
    period: Ints
    low: Floats
    high: Floats

    @property
    def at_rest(self) -> Flags:
        return self.status <= Status.FINISHED
