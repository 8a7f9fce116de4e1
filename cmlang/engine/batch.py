"""What goes into a batch of runs, and what comes out. Values are in the user's units."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.backends import Backend

FOREVER = 2**31


class Windows(NamedTuple):
    """Entry k applies `amount[k]` to a concept of one run, from step `first[k]` through `last[k]`."""

    concept: Ints
    run: Ints
    first: Ints
    last: Ints
    amount: Floats

    @staticmethod
    def of(entries: Sequence[tuple[int, int, int, int, float]]) -> "Windows":
        table = np.array(entries, dtype=float).reshape(-1, 5)
        concept, run, first, last = table[:, :4].astype(np.intp).T
        return Windows(concept, run, first, last, table[:, 4])

    def changes(self) -> set[int]:
        """The steps at which a window opens, or has just closed."""
        return {*self.first.tolist(), *(self.last[self.last < FOREVER] + 1).tolist()}

    def open_at(self, step: int) -> Flags:
        return (self.first <= step) & (step <= self.last)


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

    def changes(self) -> set[int]:
        return self.holds.changes() | self.raises.changes()

    def forced_at(self, step: int, fixed: Flags) -> tuple[Flags, Floats, Floats]:
        """Which entries of the state are held at this step, their values, and what is added to each."""
        held, values, added = (
            np.repeat(fixed[:, None], self.start.shape[1], 1),
            self.start.copy(),
            0 * self.start,
        )
        holding, raising = self.holds.open_at(step), self.raises.open_at(step)
        entries = self.holds.concept[holding], self.holds.run[holding]
        held[entries] = True
        values[entries] = self.holds.amount[holding]
        np.add.at(
            added, (self.raises.concept[raising], self.raises.run[raising]), self.raises.amount[raising]
        )
        return held, values, added


class Status(IntEnum):
    SETTLED = 0
    FINISHED = 1
    CYCLE = 2
    UNSETTLED = 3


class Outcome(NamedTuple):
    """The last axis of each array is the run.

    `values` is each run's last state, and `uncut` what that would be without its range. `period`,
    `low` and `high` describe a cycle. A trace is steps x concepts x runs, from the start; a run's part
    ends at its own `steps`. Under an iterated rule `uncut` has the last step alone.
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
