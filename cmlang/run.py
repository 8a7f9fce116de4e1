"""The driver, in reading order: resolve, prune, check, then the baseline and the blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import Diagnostic, Report, Source, error
from cmlang.engine.backends import BACKENDS
from cmlang.formats.selection import Selection
from cmlang.ir.blocks import Expectation, Goal, Model, Raise, Scenario, scenario_of
from cmlang.ir.maps import Map
from cmlang.ir.settings import MapSettings
from cmlang.resolve.documents import Opened, open_one
from cmlang.resolve.model import resolve
from cmlang.studies.advice import advise
from cmlang.studies.expectations import judge
from cmlang.studies.pruning import PrunedMaps, dropped_links
from cmlang.studies.results import FORMAT, PanelResult, Results, Run, Verdict
from cmlang.studies.runs import RunReader
from cmlang.studies.simulator import Simulator
from cmlang.syntax.parser import parse
from cmlang.text import one_of, spell


class Checked(NamedTuple):
    model: Model
    maps: PrunedMaps
    warnings: tuple[Diagnostic, ...]


def check(file: Path | Source, selection: Selection, overrides: Mapping[str, str]) -> Checked:
    report = Report()
    opened = Opened(parse(file, report)) if isinstance(file, Source) else open_one(file, selection, report)
    model = resolve(opened, overrides, report)
    report.stop_on_errors()
    if not len(model.map.concepts):
        return Checked(model, PrunedMaps(replace(model, prunes=())), tuple(report.diagnostics()))
    simulator = Simulator(PrunedMaps(model), BACKENDS["auto"])
    if model.prunes:
        variants = {
            (scenario.settings, scenario.links) for scenario in map(scenario_of, model.blocks.values())
        }
        for form in (simulator.form(model.map.settings), *(simulator.form(*variant) for variant in variants)):
            for fault in form.faults():
                report.add(*fault.diagnostics)
    advise(model, simulator, report)
    report.stop_on_errors()
    return Checked(model, simulator.maps, tuple(report.diagnostics()))


def run(checked: Checked, names: Sequence[str] | None, backend: str, trace: bool) -> Results:
    """Runs the baseline and the named blocks, or all of them."""
    model, settings, concepts = checked.model, checked.model.map.settings, checked.model.map.concepts
    for name in names or ():
        if name not in model.blocks:
            hint = one_of(name, list(model.blocks)) if model.blocks else "this model has none"
            raise error(f"there is no scenario or goal {spell(name)}", None, hint)
    if backend not in BACKENDS:
        raise error(f"there is no backend {backend}", None, one_of(backend, list(BACKENDS)))
    results = Results(
        format=FORMAT,
        title=settings.title,
        rule=settings.rule,
        seed=settings.seed,
        labels={concept.name: concept.label for concept in concepts.each if concept.label},
        units={concept.name: concept.unit for concept in concepts.each if concept.unit},
        pruned=dropped_links(model.map, checked.maps.own),
        panels=_panels(model.map),
        blocks={},
        expectations=[],
    )
    if not len(concepts):
        return results

    def finished(run: Run, block: str | None, expectations: Sequence[Expectation], own: MapSettings) -> Run:
        if expectations:
            results["expectations"] += [judge(each, block, run, own) for each in expectations]
            if not (trace or own.dendritic):
                run.pop("trace", None)
                run.pop("change_trace", None)
        return run

    blocks = _Blocks(model, Simulator(checked.maps, BACKENDS[backend]), trace)
    baseline = blocks.simulator.baseline(settings, trace or _needs_trace(model.expectations))
    results["baseline"] = finished(
        blocks.reader.runs(baseline.outcome, settings)[0], None, model.expectations, settings
    )
    wanted = list(model.blocks if names is None else dict.fromkeys(names))
    blocks.run(wanted)
    for name in wanted:
        scenario = scenario_of(model.blocks[name])
        results["blocks"][name] = finished(blocks.runs[name], name, scenario.expectations, scenario.settings)
    return results


def _panels(map: Map) -> dict[str, PanelResult]:
    if not map.panels:
        return {}
    from cmlang.studies.panels import describe_panel

    return {panel.name: describe_panel(panel, map.concepts, map.settings.members) for panel in map.panels}


def test(checked: Checked) -> list[Verdict]:
    names = [name for name, block in checked.model.blocks.items() if scenario_of(block).expectations]
    return (
        run(checked, names, "auto", trace=False)["expectations"]
        if names or checked.model.expectations
        else []
    )


def _needs_trace(expectations: Sequence[Expectation]) -> bool:
    return any(each.when for each in expectations) if expectations else False


class _Blocks:
    """Runs blocks, and first the goals whose plans they replay."""

    def __init__(self, model: Model, simulator: Simulator, trace: bool) -> None:
        self.model, self.simulator, self.trace = model, simulator, trace
        self.reader = RunReader(model.map.concepts)
        self.runs: dict[str, Run] = {}
        self._plans: dict[str, tuple[Raise, ...]] = {}

    def run(self, names: Sequence[str]) -> None:
        by_trace: dict[bool, list[Scenario]] = {False: [], True: []}
        for name in names:
            block = self.model.blocks[name]
            if isinstance(block, Goal):
                self._plan(name)
            else:
                by_trace[self.trace or _needs_trace(block.expectations)].append(self._with_plans(block))
        for trace, scenarios in by_trace.items():
            for batch, outcome, baseline in self.simulator.run(scenarios, trace):
                runs = self.reader.scenario_runs(batch, outcome, baseline.outcome)
                for scenario, run in zip(batch, runs, strict=True):
                    self._record(scenario, run)

    def _plan(self, name: str) -> tuple[Raise, ...]:
        from cmlang.studies.plans.planner import plan  # loads SciPy and the solvers

        goal = self.model.blocks[name]
        if name not in self._plans and isinstance(goal, Goal):
            run, replay = plan(
                replace(goal, circumstances=self._with_plans(goal.circumstances)), self.simulator
            )
            self._plans[name] = replay.raises
            self._record(goal.circumstances, run)
        return self._plans[name]

    def _with_plans(self, scenario: Scenario) -> Scenario:
        if not scenario.replays:
            return scenario
        planned = (step for name in scenario.replays for step in self._plan(name))
        return replace(scenario, raises=(*scenario.raises, *planned))

    def _record(self, scenario: Scenario, run: Run) -> None:
        if scenario.replays:
            run["replays"] = {name: self.runs[name]["plan"]["status"] for name in scenario.replays}
        self.runs[scenario.name] = run
