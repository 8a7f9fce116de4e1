"""A proved bound on how far a run's result moves when links are dropped.

No squash is steeper than its largest slope, and a cut only shrinks a difference. So the difference e
obeys e <= G e + d, where G has the kept links' largest gains and d is what the dropped links carried.
"""

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats
from cmlang.engine.backends import dense_matrices
from cmlang.ir.blocks import Scenario
from cmlang.ir.settings import SQUASH_SHAPES
from cmlang.studies.analysis.linearised import Arrows, Tape, arrows_of, is_linear
from cmlang.studies.analysis.playing import Played


class NoBoundError(Exception):
    """Its text says why."""


def proved_bound(scenario: Scenario, whole: Played, pruned: Played, on_baseline: Floats | None) -> Floats:
    """For each concept. `on_baseline` is the baseline's bound, on which an iterated rule's raises build."""
    if whole.form.map.predictions:
        raise NoBoundError("a network gives a concept its value, and its largest slope is not known")
    with np.errstate(over="ignore", invalid="ignore"):
        bound = _Bound(scenario, whole, pruned, on_baseline).at_the_end()
    if not np.isfinite(bound).all():
        raise NoBoundError("the map is not a contraction")
    return bound


class _Bound:
    def __init__(self, scenario: Scenario, whole: Played, pruned: Played, on_baseline: Floats | None) -> None:
        form = pruned.form
        self.whole, self.form, self.size = whole, form, form.size
        self.start = np.abs(whole.batch.start - pruned.batch.start)[:, 0]
        slopes = np.array([SQUASH_SHAPES[each.name].slope * each.steepness for each in form.squashes])
        self.slopes = np.where(form.fixed, 0.0, slopes[form.squash_of] * form.scale)
        if np.isinf(self.slopes).any():
            raise NoBoundError("a concept switches on or off, so a small change may have any effect")
        if form.size > limits.LOOP_CONCEPTS:
            raise NoBoundError(f"the map has more than {limits.LOOP_CONCEPTS:,} concepts")
        self.arrows = arrows_of(form)
        self.dropped = whole.form.links.take(~np.isin(whole.form.links.keys(), form.links.keys()))
        self.steps, self.zero = int(whole.outcome.steps[0]), whole.form.longest_delay + 1
        self.tape = Tape(whole.form, whole.batch, self.steps, self.zero)
        # How many times the difference in a concept's base shows in its raises.
        self.shares = np.zeros(form.size)
        self.shares[[each.concept for each in scenario.raises]] = not form.settings.dendritic
        for each in (each for each in scenario.raises if each.percent):
            self.shares[each.concept] += abs(each.amount) / 100 * (len(each.when.times) if each.when else 1)
        self.on_baseline = np.zeros(form.size) if on_baseline is None else on_baseline
        self._inverses: dict[bytes, Floats] = {}

    def at_the_end(self) -> Floats:
        settings, arrows, zero = self.form.settings, self.arrows, self.zero
        magnitude = np.abs(self.tape.values).max(axis=0)
        if not (settings.dendritic or settings.steps):
            # Each of the two runs stops within the tolerance of a resting state, at each step that is read.
            unrest = 2 * settings.tolerance * zero * self.form.scale
            free = ~self._held(self.steps)
            own = self._carried(zero + self.steps) + self._sums(arrows, unrest[arrows.source])
            pushes = np.where(free, self.slopes * own + unrest, self.shares * self.on_baseline)
            return np.asarray(self._amplified(arrows, free, pushes) + 1e-12 * magnitude)
        start = self.start
        raised = self.shares * (start if settings.dendritic else self.on_baseline)
        errors = np.repeat(start[None], zero + self.steps + 1, axis=0)
        errors[zero] += raised * (not settings.dendritic)
        now, late = arrows.take(arrows.lag == 0), arrows.take(arrows.lag > 0)
        # An observed concept reads changes, so it also takes on the difference of each source's start.
        anchors = self._sums(arrows, start[arrows.source]) * self.form.observed
        rounding = (1e-12 + settings.tolerance * bool(len(now.lag))) * np.maximum(magnitude, 1.0)
        for row in range(zero + 1, len(errors)):
            free = ~self._held(row - zero)
            own = self._carried(row) + anchors + self._sums(late, errors[row - late.lag, late.source])
            pushes = np.where(free, self.slopes * own, start) + raised + rounding
            errors[row] = self._amplified(now, free, pushes)
        return np.array(errors[-1])

    def _held(self, step: int) -> Flags:
        return self.whole.batch.forced_at(step, self.form.fixed)[0][:, 0]

    def _carried(self, row: int) -> Floats:
        carried = np.abs(self.dropped.weight * self.tape.read(self.dropped, row))
        return np.bincount(self.dropped.target, carried, self.size).astype(float)

    def _sums(self, arrows: Arrows, inputs: Floats) -> Floats:
        return np.bincount(arrows.target, np.abs(arrows.weight) * inputs, self.size).astype(float)

    def _amplified(self, arrows: Arrows, free: Flags, pushes: Floats) -> Floats:
        """|(I - G)^-1| pushes. In a linear map with no ranges G keeps its signs, and need not contract."""
        if not len(arrows.lag):
            return pushes
        if (key := free.tobytes()) not in self._inverses:
            signed = is_linear(self.form) and not (self.form.ranged & free).any()
            gains = (arrows.weight if signed else np.abs(arrows.weight)) * (self.slopes * free)[arrows.target]
            try:
                inverse = np.linalg.inv(np.eye(self.size) - dense_matrices(arrows.wiring(self.size), gains))
            except np.linalg.LinAlgError:
                raise NoBoundError("a loop has a gain of exactly 1") from None
            # G >= 0 contracts exactly if (I - G) v = 1 has a positive solution.
            if not signed and (inverse.sum(axis=1) <= 0).any():
                raise NoBoundError("the map is neither linear nor a contraction")
            self._inverses = {key: np.abs(inverse)}
        return self._inverses[key] @ pushes
