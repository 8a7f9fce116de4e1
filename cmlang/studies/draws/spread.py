"""Adds to each run its spread over the draws, and to each plan its chance."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags
from cmlang.diagnostics import error
from cmlang.engine.batch import Outcome
from cmlang.ir.blocks import Expectation, Scenario
from cmlang.ir.links import NO_LINKS, Links
from cmlang.ir.settings import MapSettings
from cmlang.studies.conditions import Cells
from cmlang.studies.draws.drawn_map import Chunk, DrawnMap, Purpose
from cmlang.studies.draws.sensitivity import Asked, sensitivities
from cmlang.studies.draws.tally import LEAST_KEPT, Part, Tally, part_of, stride_for
from cmlang.studies.results import Draws, Run, least_change
from cmlang.studies.simulator import Simulator
from cmlang.workers import Workers

# Runs that share one pass over the draws, and so one baseline.
_MOST_TOGETHER = 16
# More draws would move a band by less than the width of its edge in a figure.
_DRAWS_FOR_A_FIGURE = 2_000


class Subject(NamedTuple):
    """The baseline has no `scenario`, and only a goal has `cells`. `explained` asks for its sensitivity.

    `sketched` says that the run's path shows in figures alone, and never as numbers.
    """

    run: Run
    settings: MapSettings
    scenario: Scenario | None = None
    cells: Cells | None = None
    explained: bool = True
    expectations: tuple[Expectation, ...] = ()
    sketched: bool = False


class _Parts(NamedTuple):
    values: Part | None
    change: Part | None
    path: Part | None
    met: int


def add_spreads(subjects: Sequence[Subject], simulator: Simulator, workers: Workers) -> None:
    groups: dict[tuple[MapSettings, Links], list[Subject]] = defaultdict(list)
    for subject in subjects:
        groups[subject.settings, subject.scenario.links if subject.scenario else NO_LINKS].append(subject)
    for (settings, links), group in groups.items():
        drawn = DrawnMap(simulator.maps.under(settings), links, simulator.backend)
        if settings.samples and drawn.sources:
            _add_to_group(group, drawn, workers)


def _add_to_group(subjects: list[Subject], drawn: DrawnMap, workers: Workers) -> None:
    samples, size = drawn.settings.samples, drawn.form.size
    if size * min(samples, LEAST_KEPT) > limits.SPREAD_CELLS:
        message = f"concepts x samples is past the limit of {limits.SPREAD_CELLS:,}"
        raise error(message, None, f"set samples = {limits.SPREAD_CELLS // size}, or 0 for no spread")
    kept = size * samples // stride_for(size, samples)
    together = max(1, min(_MOST_TOGETHER, limits.RUN_CELLS // kept))
    passes = [
        range(first, min(len(subjects), first + together)) for first in range(0, len(subjects), together)
    ]
    chunks = drawn.chunks(Purpose.SPREAD, samples)
    work = _Drawing(drawn, subjects)
    tasks = [(members, chunk) for members in passes for chunk in chunks]
    tallies: dict[int, _Tallies] = defaultdict(_Tallies)
    for parts, (members, chunk) in zip(workers.map(work, tasks, "Drawing weights"), tasks, strict=True):
        for member, part in zip(members, parts, strict=True):
            tallies[member].add(part)
            if chunk is chunks[-1]:
                tallies.pop(member).write(subjects[member], drawn)
    explained = [subject for subject in subjects if subject.explained and "spread" in subject.run]
    asked = [Asked(each.scenario, each.cells is None, _targets(each, drawn)) for each in explained]
    found = sensitivities(drawn, asked, workers) if asked else []
    for subject, question, links in zip(explained, asked, found, strict=True):
        subject.run["sensitivity"] = links
        subject.run["targets"] = [drawn.form.concepts.names[concept] for concept in question.targets]


def _targets(subject: Subject, drawn: DrawnMap) -> list[int]:
    """What a run is about: what its conditions and expect lines name, then the concepts that feed none."""
    concepts, sources, targets = drawn.form.concepts, drawn.form.sources, drawn.form.targets
    # In a longer path, such as spread.crop.p05, the concept comes second.
    names = (line.path[len(line.path) > 1] for line in subject.expectations)
    named = {concepts.index[name] for name in names if name in concepts.index}
    named.update(subject.cells.concept.tolist() if subject.cells else ())
    ends = concepts.marked(targets) & ~concepts.marked(sources[sources != targets])
    return list(
        dict.fromkeys([*sorted(named), *np.flatnonzero(ends)[: limits.SENSITIVITY_CONCEPTS].tolist()])
    )


class _Drawing:
    """One chunk of draws for some of the subjects."""

    def __init__(self, drawn: DrawnMap, subjects: Sequence[Subject]) -> None:
        self.drawn, settings = drawn, drawn.settings
        steps = len(settings.plan_times) + 1
        has_bands = (settings.dendritic or settings.steps) and steps * drawn.form.size <= limits.BAND_CELLS

        def banded_draws(subject: Subject) -> int:
            wanted = _DRAWS_FOR_A_FIGURE if subject.sketched else settings.samples
            return wanted if has_bands and "trace" in subject.run else 0

        self.subjects = [(each.scenario, each.cells, banded_draws(each)) for each in subjects]

    def __call__(self, task: tuple[range, Chunk]) -> list[_Parts]:
        drawn, (members, chunk) = self.drawn, task
        subjects = [
            (scenario, cells, chunk.number * drawn.chunk_size < banded_draws)
            for scenario, cells, banded_draws in self.subjects[members.start : members.stop]
        ]
        weights, samples = drawn.draw(chunk), drawn.settings.samples
        baseline = drawn.baseline(weights, any(banded for scenario, _, banded in subjects if not scenario))

        def part(values: Any, usable: Flags, least: float | None = None) -> Part | None:
            stride = stride_for(len(values), samples)
            return part_of(values if usable.all() else values[:, usable], stride, chunk.number, least)

        parts = []
        for scenario, cells, banded in subjects:
            outcome, change = baseline.outcome, None
            if scenario:
                outcome = drawn.run(scenario, weights, baseline, banded or bool(cells and cells.need_trace))
            usable = _usable(outcome)
            if scenario:
                both, least = usable & _usable(baseline.outcome), least_change(drawn.settings.tolerance)
                change = part(outcome.values - baseline.outcome.values, both, least)
            path = None
            if banded and outcome.trace is not None:
                path = part(outcome.trace.reshape(-1, chunk.size), usable)
            met = int((cells.all_met(cells.margins(outcome)) & usable).sum()) if cells else 0
            parts.append(_Parts(part(outcome.values, usable), change, path, met))
        return parts


def _usable(outcome: Outcome) -> Flags:
    """A run that is about to overflow has not settled in any useful sense."""
    usable: Flags = outcome.at_rest & (np.abs(outcome.values).max(axis=0) < 1e40 * limits.MAGNITUDE)
    return usable


class _Tallies:
    def __init__(self) -> None:
        self.values, self.change, self.path = Tally(), Tally(), Tally()
        self.met = 0

    def add(self, parts: _Parts) -> None:
        self.values.add(parts.values)
        self.change.add(parts.change)
        self.path.add(parts.path)
        self.met += parts.met

    def write(self, subject: Subject, drawn: DrawnMap) -> None:
        run, samples, concepts = subject.run, drawn.settings.samples, drawn.form.concepts
        names = [concepts.names[concept] for concept in concepts.listing.tolist()]

        def by_name(figures: dict[str, Any]) -> dict[str, Any]:
            columns = [(column[concepts.listing] + 0.0).tolist() for column in figures.values()]
            rows = zip(names, zip(*columns, strict=True), strict=True)
            return {name: dict(zip(figures, row, strict=True)) for name, row in rows}

        settled = self.values.total.draws if self.values.total else 0
        run["draws"] = Draws(count=samples, unsettled=(samples - settled) / samples, sources=drawn.sources)
        if settled:
            run["spread"] = by_name(self.values.figures())
        if subject.scenario:
            compared = self.change.total.draws if self.change.total else 0
            run["draws"]["uncompared"] = (samples - compared) / samples
        if self.change.total:
            run["change_spread"] = by_name(self.change.figures())
        if self.path.total:
            low, high = self.path.quantiles([0.05, 0.95]).reshape(-1, len(concepts), 2).T
            run["bands"] = by_name({"p05": low, "p95": high})
        if subject.cells and len(subject.cells.bound) and run["plan"]["chance"] is None:
            run["plan"]["chance"] = self.met / samples
