"""Runs scenarios through the engine, in as few batches as their settings and links allow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import error
from cmlang.engine.backends import Backend
from cmlang.engine.batch import Batch, Outcome, Status
from cmlang.engine.dendritic import starting_state
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import runs_per_batch, simulate
from cmlang.ir.blocks import Scenario
from cmlang.ir.links import NO_LINKS, Links
from cmlang.ir.settings import MapSettings
from cmlang.studies.pruning import PrunedMaps
from cmlang.studies.schedules import schedule


class Baseline(NamedTuple):
    """The map under some settings, with no other line of a scenario. The last axis is the draw."""

    start: Floats
    start_settled: Flags
    outcome: Outcome


def start_of(form: MatrixForm, backend: Backend, weights: Floats | None = None) -> tuple[Floats, Flags]:
    """The state at the start, and whether its loops settled. `weights` is links x draws."""
    draws = 1 if weights is None else weights.shape[1]
    start = np.repeat(form.stated_start[:, None], draws, axis=1)
    if form.settings.dendritic:
        return starting_state(form, Batch(start, backend, weights=weights))
    return start, np.ones(draws, dtype=bool)


def run_baseline(form: MatrixForm, backend: Backend, weights: Floats | None, trace: bool) -> Baseline:
    start, settled = start_of(form, backend, weights)
    outcome = simulate(form, Batch(start, backend, weights=weights, trace=trace))
    return Baseline(start, settled, unsettled_unless(settled, outcome))


def scenario_batch(scenarios: Sequence[Scenario], start: Floats, base: Floats, backend: Backend) -> Batch:
    """A run for each scenario and draw. `start` and `base` are concepts x draws, as `schedule` has it."""
    starts = np.repeat(start[:, None], len(scenarios), axis=1)
    for at, scenario in enumerate(scenarios):
        for each in scenario.starts:
            starts[each.concept, at] = each.value
    return Batch(starts.reshape(len(start), -1), backend, *schedule(scenarios, base))


def unsettled_unless(sound: Flags, outcome: Outcome) -> Outcome:
    return outcome._replace(status=np.where(sound, outcome.status, Status.UNSETTLED))


class Simulator:
    def __init__(self, maps: PrunedMaps, backend: Backend) -> None:
        self.maps, self.map, self.backend = maps, maps.own, backend
        self._forms: dict[MapSettings, MatrixForm] = {}
        self._baselines: dict[tuple[MapSettings, bool], Baseline] = {}

    def form(self, settings: MapSettings, overrides: Links = NO_LINKS) -> MatrixForm:
        if len(overrides):
            return MatrixForm(self.maps.under(settings).overridden_by(overrides))
        if settings not in self._forms:
            self._forms[settings] = MatrixForm(self.maps.under(settings))
        return self._forms[settings]

    def baseline(self, settings: MapSettings, trace: bool = False) -> Baseline:
        key = settings, trace and not settings.dendritic
        if key not in self._baselines:
            self._baselines[key] = run_baseline(self.form(settings), self.backend, None, trace)
        return self._baselines[key]

    def reference(self, settings: MapSettings) -> Floats:
        """What a lever moves from: the baseline's result, or the start if it is dendritic or has none."""
        start, _, outcome = self.baseline(settings)
        return (outcome.values if outcome.at_rest[0] and not settings.dendritic else start)[:, 0]

    def batch(self, scenarios: Sequence[Scenario], baseline: Baseline, trace: bool = False) -> Batch:
        """One run for each scenario. They share their settings."""
        dendritic = scenarios[0].settings.dendritic
        for scenario in () if dendritic or baseline.outcome.at_rest.all() else scenarios:
            for each in scenario.raises:
                message = "a raise builds on the baseline's result, but the baseline does not settle"
                raise error(message, each.place, "use hold, or give the run an end with steps")
        base = baseline.start if dendritic else baseline.outcome.values
        return scenario_batch(scenarios, baseline.start, base, self.backend)._replace(trace=trace)

    def run(
        self, scenarios: Sequence[Scenario], trace: bool
    ) -> Iterator[tuple[list[Scenario], Outcome, Baseline]]:
        """Batches are filled in the order of names, so the order of blocks changes no digit."""
        groups: dict[tuple[MapSettings, Links], list[Scenario]] = defaultdict(list)
        for scenario in sorted(scenarios, key=lambda scenario: scenario.name):
            groups[scenario.settings, scenario.links].append(scenario)
        for (settings, links), group in groups.items():
            form, baseline = self.form(settings, links), self.baseline(settings, trace)
            size = runs_per_batch(form, trace)
            for first in range(0, len(group), size):
                chunk = group[first : first + size]
                outcome = simulate(form, self.batch(chunk, baseline, trace))
                yield chunk, unsettled_unless(baseline.start_settled, outcome), baseline
