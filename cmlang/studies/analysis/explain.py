"""Splits a scenario's change among its levers.

Between the baseline and the scenario, each concept at each step has an average slope: its change over
the change of its input sum. With those slopes the changes obey a linear system, which the levers push.
One pass backwards gives the worth of a push at any place and time, and so each lever's part.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Floats
from cmlang.diagnostics import error
from cmlang.engine.batch import Batch, Windows
from cmlang.ir.blocks import Case, Goal, Hold, Raise, Scenario, cases_of
from cmlang.ir.links import Links
from cmlang.studies.analysis.linearised import Tape, arrows_of, is_cut, is_linear, squash_slopes
from cmlang.studies.analysis.paths import Flow, strongest_paths
from cmlang.studies.analysis.playing import Played, Player, play
from cmlang.studies.analysis.results import Explained, LeverPart, PathPart
from cmlang.studies.analysis.slopes import slopes_between
from cmlang.studies.results import FORMAT
from cmlang.studies.schedules import schedule
from cmlang.studies.simulator import Simulator
from cmlang.text import link_text, spell


class _Lever(NamedTuple):
    kind: str
    text: str
    concept: int


def explain(
    player: Player, case: Case, vary: dict[str, float | str], concept: int, most_paths: int
) -> Explained:
    scenario, names = player.played(case), player.model.map.concepts.names
    played = play(player.simulator, scenario)
    for run, outcome in (("the baseline", played.baseline.outcome), (spell(scenario.name), played.outcome)):
        if not outcome.at_rest[0]:
            message = f"{run} does not settle, so there is no change to explain"
            raise error(message, scenario.place, "give the run an end with steps")
    before, after = (float(each.values[concept, 0]) for each in (played.baseline.outcome, played.outcome))
    goals = {name for name, block in player.model.blocks.items() if isinstance(cases_of(block)[0], Goal)}
    with np.errstate(all="ignore"):
        changes = _Changes(player.simulator, scenario, played, goals)
        worth = changes.flow.worth(concept)
        parts = {lever: float(push @ worth[:, lever.concept]) for lever, push in changes.pushes.items()}
        # What has no finite part stays in the remainder.
        parts = {lever: part + 0.0 for lever, part in parts.items() if np.isfinite(part)}
        pushes = [(lever.concept, changes.pushes[lever]) for lever in parts]
        paths = strongest_paths(changes.flow, pushes, concept, most_paths)
    levers, total = list(parts), sum(parts.values(), 0.0)
    return Explained(
        format=FORMAT,
        block=scenario.name,
        concept=names[concept],
        vary=vary,
        plan=player.plan_status(case),
        baseline=before,
        value=after,
        change=after - before,
        linear=is_linear(played.form) and not changes.cut.any(),
        levers=[
            LeverPart(lever=lever.text, kind=lever.kind, part=parts[lever])
            for lever in sorted(levers, key=lambda lever: (-abs(parts[lever]), lever.text))
        ],
        paths=[
            PathPart(lever=levers[by].text, path=[names[at] for at in path], part=part)
            for part, by, path in paths
        ],
        other_paths=total - sum(part for part, _, _ in paths),
        remainder=after - before - total,
    )


def _ratio(rise: Floats, run: Floats, otherwise: Floats | float, least: float = 0.0) -> Floats:
    return np.where(np.abs(run) > least, rise / run, otherwise)


class _Changes:
    """Arrays are rows of a tape x concepts. `pushes` has a column for each lever."""

    def __init__(self, simulator: Simulator, scenario: Scenario, played: Played, goals: set[str]) -> None:
        self.scenario, self.goals, self.form = scenario, goals, played.form
        form, plain, baseline = played.form, simulator.form(scenario.settings), played.baseline
        steps = int(max(played.outcome.steps[0], baseline.outcome.steps[0]))
        self.zero = zero = max(form.longest_delay, plain.longest_delay) + 1
        self.old = old = Tape(plain, Batch(baseline.start, simulator.backend), steps, zero)
        new = Tape(form, played.batch, steps, zero)
        self.moved = moved = new.values - old.values
        self.base = baseline.start if form.settings.dendritic else baseline.outcome.values
        self.rows = rows = np.arange(len(moved))

        # A cell is given if no link makes it: it is held, or lies at or before the start.
        self.given, added = np.ones(moved.shape, dtype=bool), np.zeros(moved.shape)
        for step in range(1, steps + 1):
            held, _, raised = played.batch.forced_at(step, form.fixed)
            self.given[zero + step], added[zero + step] = held[:, 0], raised[:, 0]
        self.cut = is_cut(new.values, new.uncut) | is_cut(old.values, old.uncut)
        uncut = new.uncut - np.where(self.given, old.values, old.uncut)
        self.passed = np.where(self.cut, _ratio(moved, uncut, 0.0), 1.0)

        arrows = arrows_of(form)
        flipped = 1.0 * (new.levels(new.values) > form.middle) - (old.levels(old.values) > form.middle)
        network_slopes = slopes_between(form.map, old.values, new.values)
        self.flow = flow = Flow(
            arrows, np.zeros(moved.shape), _ratio(flipped, moved, 0.0), moved, network_slopes
        )
        rewired = self._rewired(plain.links)
        extra, sums = np.zeros((len(rows), len(rewired))), np.zeros(moved.shape)
        for row in rows[zero + 1 :].tolist():
            extra[row] = rewired.weight * old.read(rewired, row)
            read = row - arrows.lag, arrows.source
            inputs = arrows.weight * np.where(arrows.selective, flipped[read], moved[read])
            sums[row] = np.bincount(arrows.target, inputs, form.size)
            sums[row] += np.bincount(rewired.target, extra[row], form.size)
        bent = _ratio(uncut - added, sums, squash_slopes(form, old.values), least=1e-9)
        flow.slopes[...] = np.where(
            self.given, 0.0, self.passed * np.where(form.linear | form.map.predicted, 1.0, bent)
        )

        self.pushes: dict[_Lever, Floats] = defaultdict(lambda: np.zeros(len(rows)))
        names = form.concepts.names
        for at, target in enumerate(rewired.target.tolist()):
            text = link_text(names[rewired.source[at]], names[target], int(rewired.delay[at]))
            self.pushes[_Lever("link", f"link {text}", target)] += extra[:, at] * flow.slopes[:, target]
        self._push_forced()

    def _rewired(self, before: Links) -> Links:
        """The scenario's link lines that change something, with the change as their weight."""
        lines = self.scenario.links
        change, keys = np.zeros(len(lines)), lines.keys()
        for sign, links in ((1, self.form.links), (-1, before)):
            _, own, theirs = np.intersect1d(keys, links.keys(), return_indices=True)
            change[own] += sign * links.weight[theirs]
        return replace(lines, weight=change).take(change != 0)

    def _lever(self, kind: str, line: Hold | Raise) -> _Lever:
        # A goal's own lines are its circumstances, and a plan's moves stand at the goal's lever lines.
        planned = line.block in self.goals and getattr(line.place, "text", "").startswith("lever")
        kind = "plan" if planned else kind
        return _Lever(kind, f"{kind} {spell(self.form.concepts.names[line.concept])}", line.concept)

    def _open(self, windows: Windows) -> Floats:
        """rows x windows, 1 where one acts."""
        step, first = self.rows[:, None] - self.zero, int(self.form.settings.dendritic)
        return np.where((np.maximum(windows.first, first) <= step) & (step <= windows.last), 1.0, 0.0)

    def _push_forced(self) -> None:
        """A raise pushes by its amount. What else moved a given cell belongs to the line that gave it."""
        scenario, names = self.scenario, self.form.concepts.names
        left = self.moved * self.given
        owners: list[tuple[_Lever, Floats]] = []
        for line in scenario.raises:
            holds, raises = schedule([replace(scenario, raises=(line,))], self.base)
            push = self._open(raises) @ raises.amount[:, 0] * self.passed[:, line.concept]
            self.pushes[self._lever("raise", line)] += push
            left[:, line.concept] -= push * self.given[:, line.concept]
            if not self.form.settings.dendritic:
                owners.append((self._lever("raise", line), self._open(holds)[:, 0]))
        for hold in scenario.holds:
            holds, _ = schedule([replace(scenario, holds=(hold,), raises=())], self.base)
            owners.append((self._lever("hold", hold), self._open(holds)[:, 0]))
        starts = [
            _Lever("set", f"set {spell(names[each.concept])}", each.concept) for each in scenario.starts
        ]
        for lever, when in [*reversed(owners), *((lever, np.ones(len(left))) for lever in starts)]:
            self.pushes[lever] += left[:, lever.concept] * when
            left[:, lever.concept] *= 1 - when
