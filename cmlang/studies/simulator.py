"""Runs scenarios through the engine, in as few batches as their settings and links allow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
    """The map under some settings, with no other line of a scenario. The last axis is the run."""

    start: Floats
    start_settled: Flags
    outcome: Outcome


class Simulator:
    def __init__(self, maps: PrunedMaps, backend: Backend) -> None:
        self.maps, self.map, self.backend = maps, maps.own, backend
        self._forms: dict[MapSettings, MatrixForm] = {}
        self._baselines: dict[tuple[MapSettings, bool], Baseline] = {}

    def form(self, settings: MapSettings, overrides: Links = NO_LINKS) -> MatrixForm:
        if len(overrides):
            map = self.maps.under(settings)
            return MatrixForm(replace(map, links=map.links.overridden_by(overrides)))
        if settings not in self._forms:
            self._forms[settings] = MatrixForm(self.maps.under(settings))
        return self._forms[settings]

    def baseline(self, settings: MapSettings, trace: bool = False) -> Baseline:
        key = settings, trace and not settings.dendritic
        if key not in self._baselines:
            form = self.form(settings)
            batch = Batch(form.stated_start[:, None], self.backend, trace=trace)
            start, settled = (
                starting_state(form, batch) if settings.dendritic else (batch.start, np.ones(1, bool))
            )
            outcome = _from_start(simulate(form, batch._replace(start=start)), settled)
            self._baselines[key] = Baseline(start, settled, outcome)
        return self._baselines[key]

    def batch(self, scenarios: Sequence[Scenario], baseline: Baseline, trace: bool = False) -> Batch:
        """One run for each scenario. They share their settings."""
        start = np.repeat(baseline.start, len(scenarios), axis=1)
        base = start
        if not scenarios[0].settings.dendritic:
            base = np.broadcast_to(baseline.outcome.values, start.shape)
            for run, scenario in enumerate(scenarios):
                for each in scenario.starts:
                    start[each.concept, run] = each.value
                if scenario.raises and not baseline.outcome.at_rest.all():
                    message = "a raise builds on the baseline's result, but the baseline does not settle"
                    raise error(
                        message, scenario.raises[0].place, "use hold, or give the run an end with steps"
                    )
        return Batch(start, self.backend, *schedule(scenarios, base), trace=trace)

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
                yield chunk, _from_start(outcome, baseline.start_settled), baseline


def _from_start(outcome: Outcome, start_settled: Flags) -> Outcome:
    return outcome._replace(status=np.where(start_settled, outcome.status, Status.UNSETTLED))
