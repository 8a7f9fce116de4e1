"""The results of a run in Python."""

import json

from cmlang.studies.results import NetworkResult, Results, Run, SweepResult, Verdict, reaches_goal, runs_of
from cmlang.views.terminal import as_text
from cmlang.views.tidy import csv_text, tidy_table


class Result:
    """The results of one run. `data` is the object that `cm run --json` prints."""

    def __init__(self, data: Results, trace: bool, show_baseline: bool) -> None:
        self.data = data
        self._trace, self._show_baseline = trace, show_baseline

    @property
    def baseline(self) -> Run:
        return self.data["baseline"]

    @property
    def blocks(self) -> dict[str, Run | SweepResult | NetworkResult]:
        return self.data["blocks"]

    @property
    def missed_expectations(self) -> list[Verdict]:
        return [verdict for verdict in self.data["expectations"] if not verdict["met"]]

    @property
    def ok(self) -> bool:
        """True if every expectation and goal is met."""
        runs = (run for block in self.blocks.values() for run in runs_of(block))
        goals_met = all(reaches_goal(run["plan"]) for run in runs if "plan" in run)
        return goals_met and not self.missed_expectations

    def to_json(self) -> str:
        return json.dumps(self.data, allow_nan=False)

    def to_csv(self) -> str:
        return csv_text(tidy_table(self.data))

    def __repr__(self) -> str:
        return as_text(self.data, self._trace, self._show_baseline)
