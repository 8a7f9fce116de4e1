"""Reads a batch's arrays into the results of its runs, by name and in the order of declaration."""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Floats
from cmlang.engine.batch import Outcome, Status
from cmlang.ir.blocks import Scenario
from cmlang.ir.maps import Concepts
from cmlang.ir.settings import MapSettings
from cmlang.studies.results import Cut, Run

_STATUS_NAMES = [status.name.lower() for status in Status]


class RunReader:
    def __init__(self, concepts: Concepts) -> None:
        self.concepts = concepts
        self.names = [concepts.names[concept] for concept in concepts.listing.tolist()]
        self._blank = dict.fromkeys(self.names, 0.0)

    def by_name(self, values: Floats) -> list[dict[str, float]]:
        """concepts x runs, as one dictionary for each run. Adding 0 turns -0.0 into 0.0."""
        # A copy has its full size already, so filling it takes a third less than building it.
        runs = [self._blank.copy() for _ in range(values.shape[1])]
        numbers = iter((values[self.concepts.listing].T + 0.0).ravel().data)
        for run in runs:
            run.update(zip(self.names, numbers))  # noqa: B905
        return runs

    def _paths(self, trace: Floats) -> dict[str, list[float]]:
        return dict(zip(self.names, (trace[:, self.concepts.listing].T + 0.0).tolist(), strict=True))

    def runs(self, outcome: Outcome, settings: MapSettings) -> list[Run]:
        columns = zip(
            outcome.status.tolist(), outcome.steps.tolist(), self.by_name(outcome.values), strict=True
        )
        runs: list[Run] = [
            {
                "status": _STATUS_NAMES[status],
                "steps": steps,
                "period": None,
                "low": None,
                "high": None,
                "values": values,
                "cuts": [],
            }
            for status, steps, values in columns
        ]
        for at in np.flatnonzero(outcome.status == Status.CYCLE).tolist():
            runs[at]["period"] = int(outcome.period[at])
            runs[at]["low"], runs[at]["high"] = self.by_name(
                np.stack([outcome.low[:, at], outcome.high[:, at]], 1)
            )
        if outcome.trace is not None:
            for at, run in enumerate(runs):
                run["trace"] = self._paths(outcome.trace[: run["steps"] + 1, :, at])
                if settings.dendritic:
                    run["periods"] = list(settings.periods)
        self._add_cuts(runs, outcome, settings)
        return runs

    def _add_cuts(self, runs: list[Run], outcome: Outcome, settings: MapSettings) -> None:
        uncut, values = outcome.uncut[-1:], outcome.values[None]
        if settings.dendritic and outcome.trace is not None:
            uncut, values = outcome.uncut[1:], outcome.trace[1:]
        if np.array_equal(uncut, values):
            return
        # A plan that stops exactly at a limit passes it by rounding, and that is no cut.
        cut = np.abs(uncut - values) > 1e-9 * np.maximum(1.0, np.abs(values))
        for step, listed, run in np.argwhere(cut[:, self.concepts.listing]).tolist():
            entry = step, self.concepts.listing[listed], run
            at = settings.periods[step] if settings.dendritic else runs[run]["steps"]
            runs[run]["cuts"].append(
                Cut(concept=self.names[listed], at=at, uncut=float(uncut[entry]), value=float(values[entry]))
            )

    def scenario_runs(self, scenarios: Sequence[Scenario], outcome: Outcome, baseline: Outcome) -> list[Run]:
        """As `runs`, with each one's change from the baseline under the same settings."""
        settings, names = scenarios[0].settings, self.concepts.names
        runs = self.runs(outcome, settings)
        comparable = (outcome.at_rest & baseline.at_rest).tolist()
        changes = self.by_name(outcome.values - baseline.values)
        for at, (run, scenario) in enumerate(zip(runs, scenarios, strict=True)):
            run["kind"] = "scenario"
            run["change"] = changes[at] if comparable[at] else None
            run["forced"] = sorted({names[each.concept] for each in scenario.holds + scenario.raises})
            run["tolerance"] = settings.tolerance
            if comparable[at] and outcome.trace is not None and baseline.trace is not None:
                # A run that has settled stays where it is.
                steps = np.arange(max(run["steps"], baseline.steps[0]) + 1)
                own = outcome.trace[np.minimum(steps, run["steps"]), :, at]
                run["change_trace"] = self._paths(
                    own - baseline.trace[np.minimum(steps, baseline.steps[0]), :, 0]
                )
        return runs
