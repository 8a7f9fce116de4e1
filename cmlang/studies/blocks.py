"""Runs the baseline and the blocks: plans first, then scenarios, then draws, then expectations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cmlang.ir.blocks import Case, Expectation, Goal, Model, Scenario, Sweep, cases_of, scenario_of
from cmlang.ir.settings import MapSettings
from cmlang.studies.conditions import Cells
from cmlang.studies.expectations import judge
from cmlang.studies.results import Run, SweepResult, Verdict
from cmlang.studies.runs import RunReader
from cmlang.studies.simulator import Simulator
from cmlang.workers import Workers

if TYPE_CHECKING:
    from cmlang.studies.plans.moves import Moves


_MOST_DRAWN_CONCEPTS, _MOST_DRAWN_STEPS = 200, 1_000


class Blocks:
    def __init__(self, model: Model, simulator: Simulator, trace: bool, workers: Workers) -> None:
        self.model, self.simulator, self.trace, self.workers = model, simulator, trace, workers
        self.reader = RunReader(model.map.concepts)
        self.verdicts: list[Verdict] = []
        # For each case: its result, and the scenario that was run, with every plan's moves in it.
        self._runs: dict[Case, Run] = {}
        self._played: dict[Case, Scenario] = {}
        self._moves: dict[Case, Moves] = {}

    def run(self, names: Sequence[str]) -> tuple[Run, dict[str, Run | SweepResult]]:
        model, settings = self.model, self.model.map.settings
        # Pictures draw on a small map's path, which costs next to nothing.
        small = len(model.map.concepts) <= _MOST_DRAWN_CONCEPTS and (settings.steps or 0) <= _MOST_DRAWN_STEPS
        outcome = self.simulator.baseline(settings, self._traced(model.expectations) or small).outcome
        (baseline,) = self.reader.runs(outcome, settings)
        cases = [case for name in names for case in cases_of(model.blocks[name])]
        for name in dict.fromkeys(case.circumstances.name for case in cases if isinstance(case, Goal)):
            self._plan(name)
        self._run_scenarios([case for case in cases if isinstance(case, Scenario)])
        if model.map.predictions:
            from cmlang.studies.outside import outside_training  # loads the networks and the tables

            baseline["outside"] = outside_training(baseline, model.map)
            for case in cases:
                self._runs[case]["outside"] = outside_training(
                    self._runs[case], model.map, self._played[case].holds
                )
        self._add_spreads(baseline, cases)
        self._judge([baseline], None, [settings], model.expectations)
        return baseline, {name: self._result(name) for name in names}

    def _traced(self, expectations: Sequence[Expectation]) -> bool:
        # What a network is fed on the way must be checked too.
        return (
            self.trace
            or bool(self.model.map.predictions)
            or (bool(expectations) and any(each.when for each in expectations))
        )

    def _plan(self, name: str) -> None:
        goals = [case for case in cases_of(self.model.blocks[name]) if isinstance(case, Goal)]
        if goals and goals[0] not in self._runs:
            from cmlang.studies.plans.planner import plan  # loads SciPy and the solvers

            ready = [replace(goal, circumstances=self._with_plans(goal.circumstances)) for goal in goals]
            work = partial(plan, simulator=self.simulator, workers=self.workers)
            planned = self.workers.map(work, ready, "Planning each case")
            for (run, moves), goal, own in zip(planned, goals, ready, strict=True):
                self._moves[goal] = moves
                self._record(goal, moves.added_to(own.circumstances), run)

    def _with_plans(self, scenario: Scenario) -> Scenario:
        for name in scenario.replays:
            self._plan(name)
            scenario = self._moves[cases_of(self.model.blocks[name])[0]].added_to(scenario)
        return scenario

    def _run_scenarios(self, cases: list[Scenario]) -> None:
        case_of = {self._with_plans(case): case for case in cases}
        by_trace: dict[bool, list[Scenario]] = {False: [], True: []}
        for scenario in case_of:
            by_trace[self._traced(scenario.expectations)].append(scenario)
        for trace, scenarios in by_trace.items():
            for batch, outcome, baseline in self.simulator.run(scenarios, trace):
                runs = self.reader.scenario_runs(batch, outcome, baseline.outcome)
                for scenario, run in zip(batch, runs, strict=True):
                    self._record(case_of[scenario], scenario, run)

    def _record(self, case: Case, played: Scenario, run: Run) -> None:
        if played.replays:
            goals = {name: cases_of(self.model.blocks[name])[0] for name in played.replays}
            run["replays"] = {name: self._runs[goal]["plan"]["status"] for name, goal in goals.items()}
        if played.settings.members != self.model.map.settings.members:
            run["members"] = played.settings.members or "all"
        self._runs[case], self._played[case] = run, played

    def _add_spreads(self, baseline: Run, cases: list[Case]) -> None:
        map = self.model.map
        if not (map.errors or map.predictions) and not any(
            links.uncertain.any() for links in {map.links, *(self._played[case].links for case in cases)}
        ):
            return
        from cmlang.studies.draws.spread import Subject, add_spreads

        lines = self.model.expectations
        sketched = not (map.settings.dendritic or self._traced(lines))
        subjects = [Subject(baseline, map.settings, expectations=lines, sketched=sketched)]
        for case in cases:
            played, cells = self._played[case], Cells(case, map.concepts) if isinstance(case, Goal) else None
            alone = not isinstance(self.model.blocks[played.name], Sweep)
            subjects.append(
                Subject(self._runs[case], played.settings, played, cells, alone, played.expectations)
            )
        add_spreads(subjects, self.simulator, self.workers)

    def _result(self, name: str) -> Run | SweepResult:
        block = self.model.blocks[name]
        if isinstance(block, Sweep):
            choices = zip(block.choices, block.cases, strict=True)
            runs: list[Run] = [{"vary": choice, **self._runs[case]} for choice, case in choices]
        else:
            runs = [self._runs[block]]
        if lines := scenario_of(block).expectations:
            self._judge(runs, name, [scenario_of(case).settings for case in cases_of(block)], lines)
        return SweepResult(kind=runs[0]["kind"], cases=runs) if isinstance(block, Sweep) else runs[0]

    def _judge(
        self, runs: list[Run], block: str | None, settings: list[MapSettings], lines: Sequence[Expectation]
    ) -> None:
        """A line must hold in every case."""
        for line in lines:
            verdicts = [judge(line, block, run, own) for run, own in zip(runs, settings, strict=True)]
            self.verdicts.append(min(verdicts, key=lambda verdict: verdict["met"]))
