"""The driver, in reading order: resolve, fit, train, prune, then the baseline and the blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from cmlang.diagnostics import Diagnostic, Report, Source, error
from cmlang.engine.backends import BACKENDS
from cmlang.formats.selection import Selection
from cmlang.ir.blocks import Model, scenario_of
from cmlang.ir.maps import Map
from cmlang.networks.kinds import block_kind
from cmlang.resolve.documents import Opened, open_one
from cmlang.resolve.model import resolve
from cmlang.studies.advice import advise, warn_of_lone_concepts
from cmlang.studies.blocks import Blocks
from cmlang.studies.expectations import judge
from cmlang.studies.pruning import PrunedMaps, dropped_links
from cmlang.studies.results import FORMAT, NetworkResult, PanelResult, Results, Run, Verdict
from cmlang.studies.simulator import Simulator
from cmlang.syntax.parser import parse
from cmlang.syntax.tree import Document
from cmlang.text import one_of, spell
from cmlang.workers import Workers

if TYPE_CHECKING:
    from cmlang.learn.fit import Learned
    from cmlang.learn.summary import FitResult
    from cmlang.networks.base import Details
    from cmlang.networks.examples import Examples
    from cmlang.networks.training import Trained


class Call(NamedTuple):
    """What the caller gave beside the file."""

    selection: Selection
    overrides: Mapping[str, str]


def check(file: Path | Source, selection: Selection, overrides: Mapping[str, str]) -> Checked:
    report = Report()
    opened = Opened(parse(file, report)) if isinstance(file, Source) else open_one(file, selection, report)
    model = resolve(opened, overrides, report)
    report.stop_on_errors()
    return Checked(opened.document, model, report, Call(selection, overrides))


class Checked:
    """A model with all that has been learned for it so far. `stated` is the model as it was written.

    `maps` is pruned once the weights are known, which is at once if there is no `?` or `by`.
    """

    def __init__(self, document: Document, model: Model, report: Report, call: Call) -> None:
        self.call = call
        self.document, self.stated, self.model = document, model, model
        self.maps = PrunedMaps(model.map, ())
        self.learned: Learned | None = None
        self.estimates: FitResult | None = None
        self._solved: dict[str, Details] = {}
        self.networks: dict[str, tuple[Trained, Examples]] = {}
        if not len(model.map.concepts.by_network):
            warn_of_lone_concepts(model, report)
        if len(model.map.concepts) and not _learns(model):
            self.maps = _pruned(model, report)
        self.warnings: tuple[Diagnostic, ...] = tuple(report.diagnostics())

    @contextmanager
    def reporting(self) -> Iterator[Report]:
        report = Report()
        try:
            yield report
        finally:
            shown = {str(each) for each in self.warnings}
            new = (each for each in report.diagnostics() if str(each) not in shown)
            self.warnings += () if report.error_count else tuple(new)

    def fit(self, workers: Workers) -> None:
        if (fit := self.stated.fit) and not self.learned:
            from cmlang.learn.fit import learn
            from cmlang.learn.summary import summary

            with self.reporting() as report:
                self.learned = learn(self.stated.map, fit, workers, report)
                self.estimates = summary(self.learned, fit, report)

    def train(self, name: str, workers: Workers) -> Trained:
        if name not in self.networks:
            from cmlang.networks.training import train

            with self.reporting() as report:
                network, shares = self.stated.networks[name], None
                if network.strongest:
                    from cmlang.learn.strongest import with_strongest

                    network, shares = with_strongest(network, self.stated.map, report)
                self.networks[name] = train(network, workers, report)
                self.networks[name][0].result.update({"strongest": shares} if shares else {})
        return self.networks[name][0]

    def result_of(self, name: str, workers: Workers) -> Details:
        """That of a network's block, whether it learns from rows or solves."""
        from cmlang.networks.base import Solver

        network = self.stated.networks[name]
        if not isinstance(kind := block_kind(network.kind), Solver):
            return self.train(name, workers).result
        if name not in self._solved:
            with self.reporting() as report:
                self._solved[name] = {"kind": network.kind, **kind.solve(network, report)}
        return self._solved[name]

    def make_ready(self, workers: Workers) -> None:
        """Learns all that the map needs to run."""
        self.fit(workers)
        if not _learns(self.stated) or self.model is not self.stated:
            return
        map = self.learned.map if self.learned else self.stated.map
        for concept in map.concepts.by_network.tolist():
            self.train(map.concepts[concept].by or "", workers)
        with self.reporting() as report:
            model = replace(self.stated, map=map)
            if len(map.concepts.by_network):
                from cmlang.learn.embedding import embedded

                model = replace(model, map=embedded(map, model.networks, self.networks, report))
                warn_of_lone_concepts(model, report)
            self.maps, self.model = _pruned(model, report), model


def _learns(model: Model) -> bool:
    return bool(model.fit or len(model.map.concepts.by_network))


def _pruned(model: Model, report: Report) -> PrunedMaps:
    """Learning and pruning can each close or open a loop, so such a map's loops are checked only now."""
    simulator = Simulator(PrunedMaps(model.map, model.prunes), BACKENDS["auto"])
    if model.prunes or _learns(model):
        variants = {(scenario.settings, scenario.links) for scenario in map(scenario_of, model.cases)}
        for form in (simulator.form(model.map.settings), *(simulator.form(*variant) for variant in variants)):
            for fault in form.faults():
                report.add(*fault.diagnostics)
    advise(model, simulator, report)
    report.stop_on_errors()
    return simulator.maps


def run(
    checked: Checked, names: Sequence[str] | None, backend: str, trace: bool, workers: Workers
) -> Results:
    """Runs the baseline and the named blocks, or all of them."""
    known = [*checked.stated.networks, *checked.stated.blocks]
    for name in (name for name in names or () if name not in known):
        hint = one_of(name, known) if known else "this model has none"
        raise error(f"there is no scenario, goal or network {spell(name)}", None, hint)
    if backend not in BACKENDS:
        raise error(f"there is no backend {backend}", None, one_of(backend, list(BACKENDS)))
    checked.make_ready(workers)
    model, settings, concepts = checked.model, checked.model.map.settings, checked.model.map.concepts
    own = [name for name in known if name not in model.networks or not model.networks[name].included]
    wanted = own if names is None else list(dict.fromkeys(names))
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
    if model.fit and checked.estimates:
        results["fit"] = checked.estimates
        estimates = cast(Run, checked.estimates)
        results["expectations"] += [
            judge(line, "fit", estimates, settings) for line in model.fit.expectations
        ]
    for name in (name for name in wanted if name in model.networks):
        results["blocks"][name] = found = cast(NetworkResult, checked.result_of(name, workers))
        lines = model.networks[name].expectations
        results["expectations"] += [judge(line, name, cast(Run, found), settings) for line in lines]
    if len(concepts):
        blocks = Blocks(model, Simulator(checked.maps, BACKENDS[backend]), trace, workers)
        results["baseline"], runs = blocks.run([name for name in wanted if name in model.blocks])
        results["blocks"].update(runs)
        results["expectations"] += blocks.verdicts
    return results


def _panels(map: Map) -> dict[str, PanelResult]:
    if not map.panels:
        return {}
    from cmlang.studies.panels import describe_panel

    return {panel.name: describe_panel(panel, map.concepts, map.settings.members) for panel in map.panels}


def test(checked: Checked, workers: Workers) -> list[Verdict]:
    model = checked.stated
    names = [name for name, network in model.networks.items() if network.expectations]
    names += [name for name, block in model.blocks.items() if scenario_of(block).expectations]
    if not (names or model.expectations or (model.fit and model.fit.expectations)):
        return []
    return run(checked, names, "auto", False, workers)["expectations"]
