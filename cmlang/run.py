"""The driver, in reading order: resolve, prune, check, then the baseline and the blocks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import Diagnostic, Report, Source, error
from cmlang.engine.backends import BACKENDS
from cmlang.formats.selection import Selection
from cmlang.ir.blocks import Model, scenario_of
from cmlang.ir.maps import Map
from cmlang.resolve.documents import Opened, open_one
from cmlang.resolve.model import resolve
from cmlang.studies.advice import advise
from cmlang.studies.blocks import Blocks
from cmlang.studies.pruning import PrunedMaps, dropped_links
from cmlang.studies.results import FORMAT, PanelResult, Results, Verdict
from cmlang.studies.simulator import Simulator
from cmlang.syntax.parser import parse
from cmlang.text import one_of, spell
from cmlang.workers import Workers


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
        return Checked(model, PrunedMaps(model.map, ()), tuple(report.diagnostics()))
    simulator = Simulator(PrunedMaps(model.map, model.prunes), BACKENDS["auto"])
    if model.prunes:
        variants = {(scenario.settings, scenario.links) for scenario in map(scenario_of, model.cases)}
        for form in (simulator.form(model.map.settings), *(simulator.form(*variant) for variant in variants)):
            for fault in form.faults():
                report.add(*fault.diagnostics)
    advise(model, simulator, report)
    report.stop_on_errors()
    return Checked(model, simulator.maps, tuple(report.diagnostics()))


def run(
    checked: Checked, names: Sequence[str] | None, backend: str, trace: bool, workers: Workers
) -> Results:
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

    blocks = Blocks(model, Simulator(checked.maps, BACKENDS[backend]), trace, workers)
    wanted = list(model.blocks if names is None else dict.fromkeys(names))
    results["baseline"], results["blocks"] = blocks.run(wanted)
    results["expectations"] = blocks.verdicts
    return results


def _panels(map: Map) -> dict[str, PanelResult]:
    if not map.panels:
        return {}
    from cmlang.studies.panels import describe_panel

    return {panel.name: describe_panel(panel, map.concepts, map.settings.members) for panel in map.panels}


def test(checked: Checked, workers: Workers) -> list[Verdict]:
    names = [name for name, block in checked.model.blocks.items() if scenario_of(block).expectations]
    return (
        run(checked, names, "auto", False, workers)["expectations"]
        if names or checked.model.expectations
        else []
    )
