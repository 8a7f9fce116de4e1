"""A map and a block's link lines, run under many sets of weights at once."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints
from cmlang.engine.backends import Backend
from cmlang.engine.batch import Batch, Outcome
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import simulate
from cmlang.ir.blocks import Scenario
from cmlang.ir.links import Links
from cmlang.ir.maps import Map
from cmlang.studies.draws.sampler import Sampler
from cmlang.studies.simulator import Baseline, run_baseline, scenario_batch, start_of, unsettled_unless

# A chunk's weights then about fill a core's own cache.
_CHUNK_CELLS = 2**17
NOMINAL, LOW, HIGH = range(3)


class Purpose(IntEnum):
    """Each has draws of its own, so a plan is never judged on those that made it."""

    SPREAD = 0
    PLAN = 1
    CONFIRM = 2


class Chunk(NamedTuple):
    purpose: Purpose
    number: int
    size: int


class Weights(NamedTuple):
    """links x runs, for the baseline and for the block. They are one array if it has no link lines."""

    base: Floats
    own: Floats

    @property
    def runs(self) -> int:
        return int(self.own.shape[1])

    def take(self, runs: Ints) -> "Weights":
        own = self.own.take(runs, axis=1)
        return Weights(own if self.base is self.own else self.base.take(runs, axis=1), own)

    @staticmethod
    def joined(parts: Sequence["Weights"]) -> "Weights":
        own = np.hstack([part.own for part in parts])
        return Weights(
            own if parts[0].base is parts[0].own else np.hstack([part.base for part in parts]), own
        )


class Footing(NamedTuple):
    """What a block's runs take from their baselines: the start, and what a raise builds on."""

    start: Floats
    base: Floats
    sound: Flags


class DrawnMap:
    """`unknowns` are the uncertain links, in the order of their names, and then the block's new ones.

    A line that replaces an uncertain link is drawn at the same quantile as that link.
    """

    def __init__(self, map: Map, overrides: Links, backend: Backend) -> None:
        self.backend, self.settings = backend, map.settings
        old, new = map.links.take(map.links.uncertain), overrides.take(overrides.uncertain)
        self._old_count = len(old)
        self.unknowns = Links.joined([old, new.take(~np.isin(new.keys(), old.keys()))])
        keys = {key: row for row, key in enumerate(self.unknowns.keys().tolist())}
        self.base = self.own = Sampler(MatrixForm(map, drawn=True), keys)
        if len(overrides):
            self.own = Sampler(MatrixForm(map.overridden_by(overrides), drawn=True), keys)
        self.form = form = self.own.form
        self.sources = list(dict.fromkeys(self.base.sources + self.own.sources))
        # It depends on the map alone, so that every block of one map meets the same draws.
        steps = len(map.settings.periods) if map.settings.dendritic else 1
        cached = _CHUNK_CELLS // max(1, len(map.links), form.size)
        roomy = limits.RUN_CELLS // 4 // (form.size * steps + self.base.form.past_cells)
        self.chunk_size = 2 ** int(np.log2(max(4, min(4096, max(64, cached), roomy, 32 * cached))))

    def chunks(self, purpose: Purpose, count: int) -> list[Chunk]:
        starts = range(0, count, self.chunk_size)
        return [Chunk(purpose, at, min(self.chunk_size, count - first)) for at, first in enumerate(starts)]

    def draw(self, chunk: Chunk) -> Weights:
        def streams(*key: int) -> np.random.Generator:
            seed = np.random.SeedSequence(self.settings.seed, spawn_key=(chunk.purpose, chunk.number, *key))
            return np.random.default_rng(seed)

        levels = np.empty((len(self.unknowns), chunk.size))
        streams(0).random(out=levels[: self._old_count])
        if len(levels) > self._old_count:
            streams(1).random(out=levels[self._old_count :])
        own = self.own.draw(levels, streams)
        return Weights(own if self.own is self.base else self.base.draw(levels, streams), own)

    def ends(self, tail: float) -> Weights:
        """Three runs: NOMINAL, and every weight LOW and HIGH."""
        own = self.own.ends(tail)
        return Weights(own if self.own is self.base else self.base.ends(tail), own)

    def picked(self, ends: Weights, picks: Ints) -> Weights:
        """`picks`, unknowns x runs, says which of its ends each uncertain link takes."""
        picks = np.vstack([picks, np.full(picks.shape[1], NOMINAL)])
        own = np.take_along_axis(ends.own, picks[self.own.unknown], axis=1)
        self.own.couple(own)
        if self.own is self.base:
            return Weights(own, own)
        self.base.couple(base := np.take_along_axis(ends.base, picks[self.base.unknown], axis=1))
        return Weights(base, own)

    def baseline(self, weights: Weights, trace: bool = False) -> Baseline:
        return run_baseline(self.base.form, self.backend, weights.base, trace)

    def footing(self, scenario: Scenario, weights: Weights, baseline: Baseline | None = None) -> Footing:
        if scenario.raises and not self.settings.dendritic:
            baseline = baseline or self.baseline(weights)
            return Footing(baseline.start, baseline.outcome.values, baseline.outcome.at_rest)
        start, settled = baseline[:2] if baseline else start_of(self.base.form, self.backend, weights.base)
        return Footing(start, start, settled)

    def batch(self, scenario: Scenario, weights: Weights, footing: Footing, trace: bool) -> Batch:
        batch = scenario_batch([scenario], footing.start, footing.base, self.backend)
        return batch._replace(weights=weights.own, trace=trace)

    def run(self, scenario: Scenario, weights: Weights, baseline: Baseline, trace: bool = False) -> Outcome:
        footing = self.footing(scenario, weights, baseline)
        outcome = simulate(self.form, self.batch(scenario, weights, footing, trace))
        return unsettled_unless(footing.sound, outcome)
