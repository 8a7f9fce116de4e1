"""Chooses the links to drop, and measures what dropping them does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import CmError, error
from cmlang.engine.graph import reachable
from cmlang.ir.blocks import Scenario
from cmlang.ir.links import Links
from cmlang.ir.maps import Map
from cmlang.ir.settings import MapSettings
from cmlang.studies.analysis.bounds import NoBoundError, proved_bound
from cmlang.studies.analysis.playing import Played, Player, play
from cmlang.studies.analysis.results import Difference
from cmlang.studies.pruning import PrunedMaps, link_sizes, standing
from cmlang.studies.simulator import Simulator
from cmlang.text import spell


class Without(PrunedMaps):
    """The same links are gone under every block's settings."""

    def __init__(self, maps: PrunedMaps, dropped: Flags) -> None:
        self.maps, self.keys = maps, maps.own.links.keys()[dropped]
        self.own = self.under(maps.own.settings)

    def under(self, settings: MapSettings) -> Map:
        map = self.maps.under(settings)
        return replace(map, links=map.links.zeroed(np.isin(map.links.keys(), self.keys)))


def _bare(scenario: Scenario) -> Scenario:
    return Scenario("", scenario.place, scenario.settings)


class Comparison:
    """The baseline and every block of the whole model. A goal keeps the plan that was made for that."""

    def __init__(self, player: Player) -> None:
        self.simulator, self.map = player.simulator, player.simulator.map
        baseline = Scenario("", self.map.concepts[0].place, self.map.settings)
        self.scenarios = [baseline, *map(player.played, player.model.cases)]
        self.results = self._results(self.simulator)

    def _results(self, simulator: Simulator) -> Floats:
        """scenarios x concepts, with NaN for a run that has no result."""
        found: dict[Scenario, Floats] = {}
        for batch, outcome, _ in simulator.run(self.scenarios, trace=False):
            found.update(zip(batch, np.where(outcome.at_rest, outcome.values, np.nan).T, strict=True))
        return np.array([found[scenario] for scenario in self.scenarios])

    def within(
        self, most: float, on: int, trials: int, without: Callable[[Flags], PrunedMaps]
    ) -> tuple[Flags, bool]:
        """Links that can go together, and whether the search ended before its trials did.

        It tries the weakest first, in stretches that double after a success and halve after a failure.
        """
        dropped = np.zeros(len(self.map.links), dtype=bool)
        for scenario, result in zip(self.scenarios, self.results, strict=True):
            if np.isnan(result[on]):
                message = f"{spell(scenario.name) if scenario.name else 'the baseline'} has no result to keep"
                raise error(f"{message}, since it does not settle", None, "give the run an end with steps")
        waiting, progress = self._weakest_first(on), True
        while progress:
            at, stretch = 0, max(1, len(waiting))
            while at < len(waiting):
                if (trials := trials - 1) < 0:
                    return dropped, False
                tried = dropped.copy()
                tried[waiting[at : at + stretch]] = True
                if self._keeps(without(tried), on, most):
                    dropped, at, stretch = tried, at + stretch, 2 * stretch
                else:
                    at, stretch = at + (stretch == 1), max(1, min(stretch, len(waiting) - at) // 2)
            progress, waiting = bool(dropped[waiting].any()), waiting[~dropped[waiting]]
        return dropped, True

    def _weakest_first(self, on: int) -> Ints:
        links = self.map.links
        every = Links.joined([links.take(links.present), *(each.links for each in self.scenarios)])
        read, predicted, _ = self.map.reads
        targets, sources = np.append(every.target, predicted), np.append(every.source, read)
        upstream = reachable(self.map.concepts.marked(np.array([on])), targets, sources)
        order = np.argsort(link_sizes(self.map) * upstream[links.target], kind="stable")
        return order[(standing(links) & ~links.selective & ~self.map.replaced)[order]]

    def _keeps(self, maps: PrunedMaps, on: int, most: float) -> bool:
        simulator = Simulator(maps, self.simulator.backend)
        try:
            if any(simulator.form(each.settings, each.links).faults() for each in self._variants()):
                return False
            return bool((np.abs(self._results(simulator) - self.results)[:, on] <= most).all())
        except CmError:  # dropping a balancing link can let a loop run away
            return False

    def _variants(self) -> Sequence[Scenario]:
        return list({(each.settings, each.links): each for each in self.scenarios}.values())

    def differences(self, pruned: Simulator) -> tuple[dict[str, Difference], list[str]]:
        """For each concept, and sentences on what could not be measured or proved."""
        gaps, notes = np.abs(self._results(pruned) - self.results), []
        if lost := [each for each, gap in zip(self.scenarios, gaps, strict=True) if np.isnan(gap[0])]:
            name = spell(lost[0].name) if lost[0].name else "the baseline"
            notes.append(f"No difference is given, since {name} does not settle in one of the two models.")
        bounds = None
        try:
            bounds = None if lost else np.max([self._bound(each, pruned) for each in self.scenarios], axis=0)
        except NoBoundError as reason:
            notes.append(f"No bound is proved, since {reason}.")
        return {
            self.map.concepts.names[at]: Difference(
                measured=None if lost else float(gaps[:, at].max()),
                block=None if lost else self.scenarios[int(gaps[:, at].argmax())].name or None,
                bound=None if bounds is None else float(bounds[at]),
            )
            for at in self.map.concepts.listing.tolist()
        }, notes

    def _bound(self, scenario: Scenario, pruned: Simulator) -> Floats:
        runs: list[Played] = [play(simulator, scenario) for simulator in (self.simulator, pruned)]
        builds = scenario.raises and not scenario.settings.dendritic
        return proved_bound(
            scenario, runs[0], runs[1], self._bound(_bare(scenario), pruned) if builds else None
        )
