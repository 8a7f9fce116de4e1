"""The rules kosko, modified and rescaled. The state is kept on the squash's scale."""

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import error
from cmlang.engine.adders import Adder, Signals
from cmlang.engine.batch import FOREVER, Batch, Outcome, Status
from cmlang.engine.endings import Cycling, Settling
from cmlang.engine.form import MatrixForm
from cmlang.ir.settings import MOST_FREE_STEPS


def iterate(form: MatrixForm, batch: Batch) -> Outcome:
    with np.errstate(over="ignore", invalid="ignore"):
        return _Iteration(form, batch).run()


class _Iteration:
    """Each run ends at its own step, so a batch equals its runs one by one.

    The working arrays have a column for each of `self.runs`, and shed the ended ones now and then.
    """

    def __init__(self, form: MatrixForm, batch: Batch) -> None:
        self.form, self.batch = form, batch
        count = batch.start.shape[1]
        self.runs = np.arange(count)
        self.going = np.ones(count, dtype=bool)
        self.adder = Adder(form, form.stages[0], batch.backend, batch.weights)
        self.signals = Signals(form, self._to_squash_scale(batch.start))
        self.remembers = None if form.settings.rule == "kosko" else ~form.map.selective[:, None]
        self.cut_rows = np.flatnonzero((form.linear | form.map.predicted) & form.ranged)
        self.may_overflow = bool(form.linear.any())
        # Without a range, a bounded squash's concept still stays within -1..1.
        loose = np.where(form.linear, np.inf, 1.0)
        self.low = np.where(form.ranged, form.concepts.low, -loose)[:, None]
        self.high = np.where(form.ranged, form.concepts.high, loose)[:, None]

        last_input = np.ones(count, dtype=np.intp)
        for windows in (batch.holds, batch.raises):
            change = np.where(windows.last < FOREVER, windows.last + 1, windows.first)
            np.maximum.at(last_input, windows.runs[change > 1], change[change > 1, None])
        self.settling, self.cycling = Settling(form, last_input), Cycling(last_input, form.settings.tolerance)

        self.status, self.steps, self.period = (np.zeros(count, dtype=np.intp) for _ in range(3))
        self.last, self.uncut, self.cycle_low, self.cycle_high = np.zeros((4, form.size, count))
        self.trace: list[Floats] = []
        # For each step of a trace with an end: what the linear and the held rows were before their cut.
        self.before_cuts: list[tuple[Floats, Ints, Flags, Floats]] = []

    def run(self) -> Outcome:
        exact_steps, changes = self.form.settings.steps, self.batch.changes()
        self._force(0)
        state = self._restrained(self.signals.now.copy())
        self.settling.note_moves(0, self.signals.now, state)
        self._enter(state)
        for step in range(1, (exact_steps or MOST_FREE_STEPS) + 1):
            if step in changes:
                self._force(step)
            state = self._restrained(self._next_state())
            if not exact_steps:
                self.settling.note_moves(step, self.signals.now, state)
            self.signals.move_on()
            self._enter(state)
            if self.may_overflow:
                self._check_overflow(step)
            if not exact_steps and self._end_those_done(step):
                break
        self._end(self.going, Status.FINISHED if exact_steps else Status.UNSETTLED, step)
        return self._outcome()

    def _next_state(self) -> Floats:
        sums = self.adder.sums(self.signals.all)
        if self.remembers is not None:
            own = self.signals.now
            sums += self.remembers * (2 * own - 1 if self.form.settings.rule == "rescaled" else own)
        state = self.adder.squash(sums)
        if self.adder.stage.readers:
            self._add_predictions(state)
        return state

    def _add_predictions(self, state: Floats) -> None:
        """An input with no lag is read in the same step, as it stood in the same row of the data."""
        form = self.form
        state[form.map.predicted] = self.signals.now[form.map.predicted]
        for reader in self.adder.stage.readers:
            concept, sources, same_step = (
                reader.prediction.concept,
                reader.prediction.sources,
                reader.prediction.lags == 0,
            )
            inputs = self.signals.all[reader.signals]
            if same_step.any():
                inputs[same_step] = self._restrained(state.copy())[sources[same_step]]
            inputs = form.offset[sources, None] + form.scale[sources, None] * inputs
            value = reader.value(inputs, self.batch.weights, self.runs)
            state[concept] = (value - form.offset[concept]) / form.scale[concept]

    def _force(self, step: int) -> None:
        held, values, added = self.batch.forced_at(step, self.form.fixed)
        self.held_rows = rows = np.flatnonzero(held.any(axis=1))
        self.held_uncut = values[rows] + added[rows]
        values = self._to_squash_scale(np.clip(self.held_uncut, self.low[rows], self.high[rows]), rows)
        self.held, self.held_values = held[rows], values
        self._keep_held(self.runs)

    def _keep_held(self, runs: Ints) -> None:
        """Rows that every run holds are copied whole. Else the held entries are put in one by one."""
        self.held, self.held_values = self.held.take(runs, axis=1), self.held_values.take(runs, axis=1)
        self.scattered: tuple[Ints, Floats] | None = None
        if not self.held.all():
            row, run = np.nonzero(self.held)
            self.scattered = self.held_rows[row] * len(runs) + run, self.held_values[row, run]

    def _restrained(self, state: Floats) -> Floats:
        rows = self.cut_rows
        self.before_cut = state[rows]
        if len(rows):
            self.before_cut = self.form.offset[rows, None] + self.form.scale[rows, None] * self.before_cut
            state[rows] = self._to_squash_scale(
                np.clip(self.before_cut, self.low[rows], self.high[rows]), rows
            )
        if self.scattered:
            state.put(*self.scattered)
        elif len(self.held_rows):
            state[self.held_rows] = self.held_values
        return state

    def _enter(self, state: Floats) -> None:
        if self.form.longest_delay:
            self.signals.now[...] = state
        else:
            self.signals.all = state
        if self.batch.trace:
            if len(self.trace) * self.form.size > limits.RUN_CELLS:
                message = f"this trace grows past the limit of {limits.RUN_CELLS:,} numbers"
                raise error(message, None, "set steps to fewer, or leave out --trace and expect ... at")
            if len(self.runs) == len(self.status):
                self.trace.append(state.copy())
            else:
                self.trace.append(np.zeros(self.last.shape))
                self.trace[-1][:, self.runs] = state
            if self.form.settings.steps:
                self.before_cuts.append((self.before_cut, self.held_rows, self.held, self.held_uncut))

    def _check_overflow(self, step: int) -> None:
        burst = ~np.isfinite(self.signals.now)
        if burst.any():
            runs = burst.any(axis=0) & self.going
            if runs.any() and self.batch.strict:
                remembers = self.remembers is not None
                raise self.form.overflow(burst[:, runs.argmax()], f"at step {step:,}", remembers)
            self.signals.now[burst] = 0.0
            self._end(runs, Status.UNSETTLED, step)

    def _end_those_done(self, step: int) -> bool:
        self._end(self.settling.settled(step) & self.going, Status.SETTLED, step)
        repeating = self.cycling.repeats(step, self.signals) & self.going
        if repeating.any():
            runs = self.runs[repeating]
            self.period[runs] = step - self.cycling.anchored_at
            self.cycle_low[:, runs] = self.cycling.low[:, repeating]
            self.cycle_high[:, runs] = self.cycling.high[:, repeating]
            self._end(repeating, Status.CYCLE, step)
        self.cycling.move_anchor(step, self.signals)
        remaining = int(np.count_nonzero(self.going))
        if 0 < 3 * remaining <= len(self.runs):
            self._shed_ended()
        return not remaining

    def _end(self, ending: Flags, status: Status, step: int) -> None:
        if ending.any():
            runs = self.runs[ending]
            self.status[runs], self.steps[runs] = status, step
            if len(runs) == len(self.status):  # many times quicker than picking every column
                self.last[...] = self.uncut[...] = self.signals.now
            else:
                self.last[:, runs] = self.uncut[:, runs] = self.signals.now.compress(ending, axis=1)
            self.uncut[self.cut_rows[:, None], runs] = self.before_cut[:, ending]
            self.going = self.going & ~ending

    def _shed_ended(self) -> None:
        kept = np.flatnonzero(self.going)
        self.runs, self.going, self.before_cut = self.runs[kept], self.going[kept], self.before_cut[:, kept]
        self._keep_held(kept)
        for part in (self.signals, self.settling, self.cycling):
            part.keep(kept)
        if self.batch.weights is not None:
            self.adder = Adder(
                self.form, self.adder.stage, self.batch.backend, self.batch.weights[:, self.runs]
            )

    def _to_squash_scale(self, values: Floats, rows: Ints | slice = np.s_[:]) -> Floats:
        return (values - self.form.offset[rows, None]) / self.form.scale[rows, None]

    def _to_units(self, state: Floats) -> Floats:
        values = self.form.scale[:, None] * state
        values += self.form.offset[:, None]
        return np.clip(values, self.low, self.high, out=values)

    def _outcome(self) -> Outcome:
        values = self._to_units(self.last)
        # Held values are reported as they were given, not after a trip to the squash's scale and back.
        held, given, added = self.batch.forced_at(int(self.steps.max()), self.form.fixed)
        uncut, rows = (
            np.where((self.form.linear | self.form.map.predicted)[:, None], self.uncut, values),
            held.any(axis=1),
        )
        uncut[rows] = np.where(held[rows], given[rows] + added[rows], uncut[rows])
        values[rows] = np.where(
            held[rows], np.clip(uncut[rows], self.low[rows], self.high[rows]), values[rows]
        )
        trace = self._to_units(np.array(self.trace)) if self.batch.trace else None
        low, high = (
            map(self._to_units, (self.cycle_low, self.cycle_high)) if self.period.any() else [values] * 2
        )
        uncut = self._uncut_trace(trace, uncut)
        return Outcome(self.status, self.steps, values, uncut, trace, self.period, low, high)

    def _uncut_trace(self, trace: Floats | None, last: Floats) -> Floats:
        if trace is None or not self.before_cuts:
            return last[None]
        uncut = trace.copy()
        for step, (linear, rows, held, given) in zip(uncut, self.before_cuts, strict=True):
            step[self.cut_rows] = linear
            step[rows] = np.where(held, given, step[rows])
        uncut[-1] = last
        return uncut
