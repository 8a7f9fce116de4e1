"""Puts the parts of `cm analyze` together."""

import math

import numpy as np

from cmlang import limits
from cmlang.arrays import Floats
from cmlang.diagnostics import CmError
from cmlang.engine.batch import Batch, Status
from cmlang.engine.graph import reachable
from cmlang.ir.maps import Map
from cmlang.studies.analysis.influence import effects_after, effects_at_rest
from cmlang.studies.analysis.linearised import Tape, arrows_of, is_cut, is_linear, squash_slopes
from cmlang.studies.analysis.results import Analysis, Stability, Structure
from cmlang.studies.analysis.signs import only_signs, path_signs
from cmlang.studies.analysis.slopes import slopes_at
from cmlang.studies.analysis.stability import has_one_equilibrium, radius_at
from cmlang.studies.analysis.structure import drawn_links, structure
from cmlang.studies.results import FORMAT
from cmlang.studies.simulator import Simulator
from cmlang.text import counted

_ENDINGS = {"cycle": "ends in a cycle", "unsettled": "does not settle", "overflow": "overflows"}


def analyze(simulator: Simulator, on: int | None) -> Analysis:
    map = simulator.map
    found, links = structure(map), drawn_links(map)
    sources, note = _sources(map, found, on)
    targets = map.concepts.listing.tolist() if on is None else [on]
    signs = (
        path_signs(map.concepts, links, sources, targets) if sources and only_signs(links) else (None, None)
    )
    dynamics = _Dynamics(simulator)
    effects = dynamics.effects(sources) if sources else None
    influence = None
    if effects is not None:
        names = map.concepts.names
        influence = {
            names[source]: {
                names[target]: effect if math.isfinite(effect) else None
                for target, effect in zip(targets, column, strict=True)
                if target != source
            }
            for source, column in zip(sources, (effects[targets].T + 0.0).tolist(), strict=True)
        }
        if lost := sum(None in row.values() for row in influence.values()):
            unsettled = f"for {counted(lost, 'source')} the map does not settle once that source is held"
            note = f"{note}; {unsettled}" if note else unsettled
    return {
        "format": FORMAT,
        **found,
        "stability": dynamics.stability(),
        "influence": influence,
        "influence_note": dynamics.obstacle or note,
        "signs": signs[0],
        "signs_complete": signs[1],
    }


def _sources(map: Map, found: Structure, on: int | None) -> tuple[list[int], str | None]:
    """Those whose effects are worked out, and why they are not all."""
    concepts, links, listing = map.concepts, drawn_links(map), map.concepts.listing.tolist()
    cells = len(concepts) * (int(links.delay.max(initial=0)) + 1)
    most = max(1, min(limits.INFLUENCE_SOURCES, limits.RUN_CELLS // cells))
    if len(concepts) <= most:
        return listing, None
    if on is None:
        return (
            [],
            f"this map is too large for every pair (at most {most:,} concepts); name a target with --on",
        )
    upstream = reachable(concepts.marked(np.array([on])), links.target, links.source)
    ranked = sorted(
        np.flatnonzero(upstream).tolist(), key=lambda at: -found["nodes"][concepts.names[at]]["centrality"]
    )
    chosen = set(ranked[:most])
    which = f"the {most:,} most central" if len(ranked) > most else "those"
    return [at for at in listing if at in chosen], f"the sources are {which} with a path to the target"


class _Dynamics:
    """The baseline, linearised. `slopes` has a row for each step, or one for a run that settles."""

    def __init__(self, simulator: Simulator) -> None:
        settings = simulator.map.settings
        self.form = form = simulator.form(settings)
        self.arrows, self.slopes = arrows_of(form), np.empty((0, form.size))
        self.network_slopes = np.ones((1, len(form.map.reads[0]) + 1))
        try:
            start, _, outcome = simulator.baseline(settings)
            self.status = Status(outcome.status[0]).name.lower()
        except CmError:
            self.status = "overflow"
        self.obstacle = None
        if self.status in _ENDINGS:
            self.obstacle = f"the baseline {_ENDINGS[self.status]}, so there is no result to disturb"
            return
        values, uncut = outcome.values.T, outcome.uncut[-1].T
        path, rows = values, np.arange(1)
        if self.status == "finished":
            past = int(form.map.reads[2].max(initial=0))
            tape = Tape(form, Batch(start, simulator.backend), int(outcome.steps[0]), past)
            path, rows = tape.values, np.arange(past + 1, len(tape.values))
            values, uncut = path[rows], tape.uncut[rows]
        self.network_slopes = slopes_at(form.map, path, rows)
        self.slopes = squash_slopes(form, values) * ~is_cut(values, uncut)

    def effects(self, sources: list[int]) -> Floats | None:
        if self.obstacle:
            return None
        try:
            with np.errstate(all="ignore"):
                if self.status == "settled":
                    return effects_at_rest(
                        self.form, self.arrows, self.slopes[0], self.network_slopes[0], np.array(sources)
                    )
                return effects_after(
                    self.form, self.arrows, self.slopes, self.network_slopes, np.array(sources)
                )
        except np.linalg.LinAlgError:
            self.obstacle = (
                "a loop has a gain of exactly 1 at the result, so a small change has no small effect"
            )
            return None

    def stability(self) -> Stability:
        form, radius, note = self.form, None, self.obstacle
        # A linear map has the same slopes everywhere, so it needs no result.
        if len(self.slopes) or (is_linear(form) and not form.ranged.any()):
            slopes = self.slopes[-1] if len(self.slopes) else np.where(form.fixed, 0.0, 1.0)
            radius = radius_at(form.size, self.arrows.at(self.network_slopes[-1]), slopes)
            too_large = f"a loop has more than {limits.LOOP_CONCEPTS:,} concepts and delayed steps"
            note = too_large if radius is None else None
        return Stability(
            status=self.status, spectral_radius=radius, unique=has_one_equilibrium(form), note=note
        )
