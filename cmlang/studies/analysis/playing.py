"""Blocks as plain scenarios, with the moves of their plans in them."""

from typing import NamedTuple

from cmlang.engine.batch import Batch, Outcome
from cmlang.engine.form import MatrixForm
from cmlang.engine.simulate import simulate
from cmlang.ir.blocks import Case, Goal, Scenario
from cmlang.studies.blocks import Blocks
from cmlang.studies.simulator import Baseline, Simulator, unsettled_unless


class Player(Blocks):
    def played(self, case: Case) -> Scenario:
        if not isinstance(case, Goal):
            return self._with_plans(case)
        self._plan(case.circumstances.name)
        return self._played[case]

    def plan_status(self, case: Case) -> str | None:
        return self._runs[case]["plan"]["status"] if isinstance(case, Goal) else None


class Played(NamedTuple):
    form: MatrixForm
    batch: Batch
    outcome: Outcome
    baseline: Baseline


def play(simulator: Simulator, scenario: Scenario) -> Played:
    form, baseline = simulator.form(scenario.settings, scenario.links), simulator.baseline(scenario.settings)
    batch = simulator.batch([scenario], baseline)
    return Played(form, batch, unsettled_unless(baseline.start_settled, simulate(form, batch)), baseline)
