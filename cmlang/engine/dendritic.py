"""The dendritic rule: adders in real units, evaluated once in each period."""

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats
from cmlang.engine.adders import Adder, Signals
from cmlang.engine.backends import Wiring, dense_matrices
from cmlang.engine.batch import Batch, Outcome, Status
from cmlang.engine.form import MatrixForm, Stage
from cmlang.engine.loops import RUNAWAY_GAIN, gain_bound, runaway_loops, spectral_radius
from cmlang.ir.settings import MOST_FREE_STEPS


def starting_state(form: MatrixForm, batch: Batch) -> tuple[Floats, Flags]:
    """Computes the concepts that have no value from `batch.start`. Also says which runs settled."""
    state = _Evaluation(form, batch)
    with np.errstate(over="ignore", invalid="ignore"):
        state.evaluate([_Level(state, stage) for stage in form.start_stages], "at the start")
    return state.signals.now, state.settled


def run_periods(form: MatrixForm, batch: Batch) -> Outcome:
    state = _Evaluation(form, batch)
    periods, runs = form.settings.periods, batch.start.shape[1]
    trace, uncut = np.empty((2, len(periods) + 1, form.size, runs))
    trace[0] = uncut[0] = batch.start
    changes = batch.changes()
    with np.errstate(over="ignore", invalid="ignore"):
        levels = [_Level(state, stage) for stage in form.stages]
        for step, period in enumerate(periods, start=1):
            if step == 1 or step in changes:
                state.force(step)
            state.signals.move_on()
            state.evaluate(levels, f"in period {period}")
            trace[step], uncut[step] = state.signals.now, state.uncut
    status = np.where(state.settled, Status.FINISHED, Status.UNSETTLED)
    last = trace[-1]
    return Outcome(
        status, np.full(runs, len(periods)), last, uncut, trace, np.zeros(runs, np.intp), last, last
    )


class _Evaluation:
    def __init__(self, form: MatrixForm, batch: Batch) -> None:
        self.form, self.batch = form, batch
        self.signals = Signals(form, batch.start)
        self.uncut = batch.start.copy()
        self.settled = np.ones(batch.start.shape[1], dtype=bool)
        self.force(-1)

    def force(self, step: int) -> None:
        self.held, self.held_values, self.added = self.batch.forced_at(step, self.form.fixed)
        self.held_rows = np.asarray(self.held.any(axis=1))

    def evaluate(self, levels: list["_Level"], when: str) -> None:
        for level in levels:
            level.settle() if level.stage.loop else level.update()
            burst = ~np.isfinite(self.uncut[level.stage.concepts])
            if burst.any():
                if self.batch.strict:
                    concepts = self.form.concepts.marked(level.stage.concepts[burst.any(axis=1)])
                    raise self.form.overflow(concepts, when)
                self.settled &= ~burst.any(axis=0)
                for values in (self.uncut, self.signals.all):
                    np.nan_to_num(values, copy=False, posinf=0.0, neginf=0.0)


class _Level:
    """One stage at work."""

    def __init__(self, state: _Evaluation, stage: Stage) -> None:
        form, rows = state.form, stage.concepts
        self.state, self.stage = state, stage
        self.adder = Adder(form, stage, state.batch.backend, state.batch.weights)
        self.low, self.high = form.concepts.low[rows, None], form.concepts.high[rows, None]
        self.adder.note_start(state.signals.all)
        self.offset = np.where(form.observed[rows, None], state.batch.start[rows], form.offset[rows, None])
        self.scale = form.scale[rows, None]
        self.scaled, self.ranged = bool((self.scale != 1).any()), bool(form.ranged[rows].any())
        plain = form.linear[rows].all() and not stage.readers
        self.linear_loop = _LinearLoop(self) if stage.loop and plain else None

    def update(self) -> Floats:
        state, rows = self.state, self.stage.concepts
        values = self.adder.squash(self.adder.sums(state.signals.all))
        if self.scaled:
            values *= self.scale
        values += self.offset
        for reader in self.stage.readers:
            row = np.searchsorted(rows, reader.prediction.concept)
            values[row] = reader.value(state.signals.all[reader.signals], state.batch.weights)
        if state.held_rows[rows].any():
            values = np.where(state.held[rows], state.held_values[rows], values)
        values += state.added[rows]
        state.uncut[rows] = values
        if self.ranged:
            np.clip(values, self.low, self.high, out=values)
        state.signals.all[rows] = values
        return values

    def settle(self) -> None:
        """Sweeps until the moves are rounding, or within the tolerance and no longer shrinking."""
        state, rows, loop = self.state, self.stage.concepts, self.linear_loop
        tolerance = state.form.settings.tolerance
        if loop:
            state.settled &= loop.stable()
        going = np.ones_like(state.settled) if state.batch.strict else state.settled.copy()
        values, moved = state.signals.all[rows], np.full(len(going), np.inf)
        for sweep in range(1, MOST_FREE_STEPS + 1):
            before, moved_before = values, moved
            values = self.update()
            moved = (np.abs(values - before) / np.maximum(1.0, np.abs(values))).max(axis=0)
            # A linear loop can multiply a move that is within the tolerance, so it waits for its leap.
            waiting = loop is not None and sweep <= loop.first_leap
            going &= (moved > 1e-14) & ((moved > tolerance) | (moved < moved_before) | waiting)
            if not going.any():
                return
            if loop and sweep % 64 == loop.first_leap:
                state.signals.all[rows] = values = np.where(going, loop.leap(before, values), values)
                moved = np.full(len(going), np.inf)
        state.settled &= ~going | (moved <= tolerance)


class _LinearLoop:
    """A loop of plain adders. With a gain near 1 it would need millions of sweeps, so it is solved."""

    def __init__(self, level: _Level) -> None:
        self.level = level
        stage, weights = level.stage, level.adder.weights
        read = stage.taps[stage.wiring.columns]
        self.inside = np.isin(read, stage.concepts)
        size = len(stage.concepts)
        sources = np.searchsorted(stage.concepts, read[self.inside])
        self.wiring = Wiring(stage.wiring.rows[self.inside], sources, (size, size))
        self.weights = weights[self.inside]
        largest = np.abs(self.weights).reshape(len(sources), -1).max(axis=1)
        self.always_stable = gain_bound(size, sources, self.wiring.rows, largest) < RUNAWAY_GAIN
        self.first_leap = 2 if size <= 30 else 63
        self._last_verdict: tuple[Flags, Flags] | None = None

    def _matrices(self, free: Flags) -> Floats:
        """runs x members x members, with no link into a member that is not free."""
        return dense_matrices(self.wiring, self.weights) * free.T[:, :, None]

    def stable(self) -> Flags:
        """The model's own gain is checked beforehand, but a hold or a drawn weight can change it."""
        state, stage = self.level.state, self.level.stage
        free = ~state.held[stage.concepts]
        stable = np.ones(free.shape[1], dtype=bool)
        if self.always_stable:
            return stable
        if self._last_verdict is None or (self._last_verdict[0] != free).any():
            if state.batch.weights is not None:
                stable = spectral_radius(self._matrices(free)) < RUNAWAY_GAIN
            else:
                links = state.form.links.take(stage.links[self.inside])
                for pattern in np.unique(free[:, ~free.all(axis=0)], axis=1).T:
                    for fault in runaway_loops(
                        state.form.concepts, links.take(pattern[self.wiring.rows]), _HELD
                    ):
                        raise fault
            self._last_verdict = free, stable
        return self._last_verdict[1]

    def leap(self, before: Floats, after: Floats) -> Floats:
        """Newton's step from the sweep before -> after, with held and cut members staying where they are."""
        state, rows = self.level.state, self.level.stage.concepts
        if after.size * len(rows) > limits.RUN_CELLS:
            return after
        matrices = self._matrices(~state.held[rows] & (state.uncut[rows] == after))
        if not self.always_stable:  # a leap must not land on a resting point that sweeps would leave
            matrices[spectral_radius(matrices) >= RUNAWAY_GAIN] = 0.0
        moves = np.linalg.solve(np.eye(len(rows)) - matrices, np.nan_to_num(after - before).T[:, :, None])
        leapt: Floats = np.clip(before + moves[:, :, 0].T, self.level.low, self.level.high)
        return leapt


_HELD = "that a hold leaves free"
