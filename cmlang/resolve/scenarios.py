"""Reads scenarios, and the scenario lines of goals, and folds `with` into them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, Span, already_reported, error
from cmlang.ir.blocks import Hold, Raise, Scenario, Start, When
from cmlang.ir.links import Links
from cmlang.ir.maps import Map
from cmlang.ir.settings import GoalSettings, MapSettings, declared
from cmlang.resolve.checks import check_layers, check_settings, check_value, check_when
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.data import Data
from cmlang.resolve.expectations import read_expectations
from cmlang.resolve.lines import GOAL, SCENARIO, Lines
from cmlang.resolve.link_lines import LinkReader
from cmlang.resolve.link_ranks import first_of_each_line, merge_tiers
from cmlang.resolve.precedence import Claim, given_twice, rival_lines, winners
from cmlang.resolve.settings import read_settings
from cmlang.resolve.variations import Axis, read_axes
from cmlang.syntax.tree import Block, Number
from cmlang.text import one_of, spell

if TYPE_CHECKING:
    from cmlang.resolve.data_sources import DataSource

MAP_SETTINGS = declared(MapSettings)
GOAL_SETTINGS = declared(GoalSettings)


class Draft:
    """The lines of one block itself. `number` is its place in an order in which `with` looks back."""

    def __init__(
        self, name: str, block: Block, lines: Lines, number: int, reader: LinkReader, data: Data
    ) -> None:
        names, report = reader.names, reader.report
        self.name, self.lines, self.number = name, lines, number
        self.place = (block.name or block.kind).span
        self.is_goal = block.kind.text == "goal"
        known = MAP_SETTINGS | GOAL_SETTINGS if self.is_goal else MAP_SETTINGS
        self.settings = read_settings(lines.settings, known, number, names.concepts.index, report)
        self.tiers = reader.tiers(lines.links, number)
        for links in (tier.links for tier in self.tiers if tier.links.to_learn.any()):
            place, hint = (
                links.place(int(links.to_learn.argmax())),
                "give it a number, or move it out of the braces",
            )
            report.error("a weight is learned for the whole model, and not for one block", place, hint)
        self.starts: list[tuple[int, Claim[float]]] = []
        self.text, self._data, self._concepts = block.span.text, data, names.concepts
        self._holds: list[Hold] = []
        self.holds_from_data: list[tuple[int, DataSource, When | None, Span]] = []
        self.raises: list[Raise] = []
        for word, read in (("set", self._read_set), ("hold", self._read_hold), ("raise", self._read_raise)):
            for cursor in lines.cursors(word):
                with report:
                    read(names.read(cursor), cursor)
        self.axes = read_axes(lines, known, number, names, report)

    def gives(self, axis: Axis) -> bool:
        """True if a line of this block says what that axis varies."""
        if isinstance(axis.subject, str):
            plain = any(setting == axis.subject for setting, _ in self.settings)
        else:
            holds = (hold for hold in self._holds if hold.concept == axis.subject)
            plain = any(not hold.when or axis.covers(hold.concept, hold.when) for hold in holds)
        return plain or any(own.replaces(axis) for own in self.axes)

    def choosing(self, chosen: Sequence[tuple[Axis, int]]) -> "Draft":
        """With one value of each of its vary lines, in place of any plain line for the same thing."""
        draft = copy(self)
        for axis, (value, _, place) in ((axis, axis.values[at]) for axis, at in chosen):
            if axis.owner != self.number:
                continue
            if isinstance(axis.subject, str):
                others = [claim for claim in draft.settings if claim[0] != axis.subject]
                draft.settings = [*others, (axis.subject, Claim(self.number, value, place))]
            else:
                kept = [hold for hold in draft._holds if not axis.covers(hold.concept, hold.when)]
                draft._holds = [*kept, Hold(axis.subject, value, axis.when, self.name, place)]
        return draft

    def _read_set(self, concept: int, cursor: Cursor) -> None:
        cursor.expect("=")
        value = cursor.number()
        cursor.end()
        self.starts.append((concept, Claim(self.number, value, cursor.line)))

    def _read_hold(self, concept: int, cursor: Cursor) -> None:
        options, places = cursor.options({"=": Cursor.number, "from": Cursor.name, "at": Cursor.when})
        if "=" in options and "from" in options:
            raise error("this hold has both a value and data", places["from"], "keep one of them")
        if "from" in options:
            self.holds_from_data.append(
                (concept, self._data.named(options["from"]), options.get("at"), cursor.line)
            )
        elif "=" in options:
            self._holds.append(Hold(concept, options["="], options.get("at"), self.name, cursor.line))
        else:
            raise cursor.wanted("= with the value")

    def holds(self, settings: MapSettings, report: Report) -> list[Hold]:
        """Which rows of its data a hold takes depends on the periods of the block that runs it."""
        holds = list(self._holds)
        for concept, source, when, line in self.holds_from_data if report.settings_sound else ():
            from cmlang.resolve.data_values import held_path

            with report:
                path = held_path(source, self._concepts.names[concept], when, settings, line)
                holds += [
                    Hold(concept, value, When(times, line), self.name, cell) for times, value, cell in path
                ]
        return holds

    def _read_raise(self, concept: int, cursor: Cursor) -> None:
        options, _ = cursor.options({"by": lambda cursor: cursor.take(Number, "a number"), "at": Cursor.when})
        if "by" not in options:
            raise cursor.wanted("by with the amount")
        amount = options["by"]
        self.raises.append(
            Raise(concept, amount.value, amount.percent, options.get("at"), self.name, cursor.line)
        )


class Scenarios:
    """`check_variant` checks a map that a block's settings or links make."""

    def __init__(
        self,
        blocks: list[Block],
        map: Map,
        reader: LinkReader,
        data: Data,
        check_variant: Callable[[Map, Mapping[str, Place]], None],
    ) -> None:
        self.map, self.reader, self.report, self.check_variant = map, reader, reader.report, check_variant
        self.data = data
        self.blocks: dict[str, Block] = {}
        for block in blocks:
            self._name(block)
        self.drafts: dict[str, Draft] = {}
        self.ordered: list[Draft] = []
        self.overrides: list[frozenset[int]] = []
        # The longest chain of with lines from each block.
        self._depths: dict[str, int] = {}
        # By the numbers of the blocks that give them.
        self._links: dict[tuple[int, ...], Links] = {}
        self._checked: set[tuple[str, MapSettings]] = set()
        for name in self.blocks:
            self._draft(name, [])

    def _name(self, block: Block) -> None:
        name = block.name.text if block.name else f"{block.kind.text} at {block.span.start}"
        if block.name is None and block.intact:
            self.report.error(
                f"this {block.kind.text} has no name", block.kind.span, f"{block.kind.text} NAME {{"
            )
        if (first := self.blocks.setdefault(name, block)) is not block and first.name and block.name:
            given_twice(f"the block name {spell(name)}", first.name.span, block.name.span, self.report)
            self.blocks[f"{name} at {block.span.start}"] = block

    def _draft(self, name: str, chain: list[str]) -> Draft:
        if name not in self.drafts:
            block = self.blocks[name]
            lines = Lines(block.body, GOAL if block.kind.text == "goal" else SCENARIO, self.report)
            taken: set[int] = set()
            depth = 0
            for cursor in lines.cursors("with"):
                with self.report:
                    for _ in cursor.each():
                        other = self._draft(self._taken_name(cursor, [*chain, name]), [*chain, name])
                        taken |= {other.number, *self.overrides[other.number]}
                        depth = max(depth, self._depths[other.name] + 1)
                    cursor.end()
            self._depths[name] = depth
            self.drafts[name] = Draft(name, block, lines, len(self.ordered), self.reader, self.data)
            self.ordered.append(self.drafts[name])
            self.overrides.append(frozenset(taken))
        return self.drafts[name]

    def _taken_name(self, cursor: Cursor, chain: list[str]) -> str:
        name = cursor.name("a scenario or goal")
        if name.text not in self.blocks:
            if name.text in self.reader.names.doubtful:
                raise already_reported()
            hint = one_of(
                name.text, [other for other in self.blocks if other != chain[-1]] or ["a block of this file"]
            )
            raise error(f"there is no scenario or goal {spell(name.text)}", name.span, hint)
        if name.text in chain:
            loop = " -> ".join(map(spell, [*chain[chain.index(name.text) :], name.text]))
            raise error(
                f"{spell(name.text)} takes in itself: {loop}", name.span, "drop one of these with lines"
            )
        if len(chain) + self._depths.get(name.text, 0) > limits.WITH_DEPTH:
            raise error(
                f"with goes deeper than the limit of {limits.WITH_DEPTH} blocks",
                name.span,
                "merge some blocks",
            )
        return name.text

    def _taken_in(self, own: Draft) -> list[Draft]:
        return [*(self.ordered[number] for number in sorted(self.overrides[own.number])), own]

    def axes(self, name: str) -> list[Axis]:
        """The vary lines in force: a block's own, and those of the blocks that it takes in."""
        drafts = self._taken_in(self.drafts[name])
        for goal in (draft for draft in drafts[:-1] if draft.is_goal and draft.axes):
            message = (
                f"{spell(goal.name)} has a plan for each case of its vary lines, so with cannot pick one"
            )
            self.report.error(message, drafts[-1].place, "take in a goal that has no vary line")
        return [
            axis
            for draft in drafts
            for axis in draft.axes
            if not any(draft.number in self.overrides[other.number] and other.gives(axis) for other in drafts)
        ]

    def _settings_of(self, drafts: list[Draft]) -> tuple[MapSettings, dict[str, Place]]:
        """A block's settings, and the lines of those that it or its `with` lines give."""
        claims = (claim for draft in drafts for claim in draft.settings if claim[0] in MAP_SETTINGS)
        given = winners(claims, self.overrides, str, self.report)
        values: dict[str, Any] = {setting: claim.value for setting, claim in given.items()}
        settings = replace(self.map.settings, **values) if values else self.map.settings
        return settings, {setting: claim.place for setting, claim in given.items()}

    def _check_map(self, map: Map, places: dict[str, Place], links: Links) -> None:
        report, concepts = self.report, map.concepts
        if places:
            self.check_variant(map, places)
        if len(links):
            check_layers(concepts, links, report)
            self.check_variant(map.overridden_by(links), places)
            for link in first_of_each_line(links, np.isin(links.target, concepts.by_network) & links.present):
                target = spell(concepts.names[links.target[link]])
                message = f"a network gives {target} its value, so this link would do nothing"
                report.error(message, links.place(link), "link to one of the network's inputs")
            into_driver = map.drivers[links.target] & links.present & (not map.settings.dendritic)
            for link in first_of_each_line(links, into_driver & report.links_sound & report.settings_sound):
                driver = spell(concepts.names[links.target[link]])
                message = f"{driver} is a driver, which keeps its value, so this link would do nothing"
                report.error(message, links.place(link), f"to let it update, give {driver} the option bias 0")

    def scenario(self, name: str, chosen: Sequence[tuple[Axis, int]] = ()) -> Scenario:
        """`chosen` picks a value from each of its axes."""
        report, concepts = self.report, self.map.concepts
        drafts = [draft.choosing(chosen) if chosen else draft for draft in self._taken_in(self.drafts[name])]
        own = drafts[-1]
        settings, places = self._settings_of(drafts)
        check_settings(settings, {setting: claim.place for setting, claim in own.settings}, report)
        if (givers := tuple(draft.number for draft in drafts if draft.tiers)) not in self._links:
            tiers = [tier for draft in drafts for tier in draft.tiers]
            self._links[givers] = merge_tiers(tiers, self.overrides, concepts, report, beneath=self.map.links)
        links, map = self._links[givers], self.map.under(settings) if places else self.map
        if (name, settings) not in self._checked:
            self._checked.add((name, settings))
            self._check_map(map, places, links)
        starts = winners(
            (start for draft in drafts for start in draft.starts),
            self.overrides,
            lambda concept: f"the start of {spell(concepts.names[concept])}",
            report,
        )
        scenario = Scenario(
            name,
            own.place,
            settings,
            links,
            tuple(Start(concept, claim.value, claim.place) for concept, claim in starts.items()),
            self._holds(drafts, settings),
            tuple(sorted((each for draft in drafts for each in draft.raises), key=lambda each: each.amount)),
            tuple(sorted(draft.name for draft in drafts[:-1] if draft.is_goal)),
            read_expectations(own.lines, self.reader.names, settings, True, report),
            own.text,
            "members" in places or any(draft.holds_from_data for draft in drafts),
        )
        self._check_actions(scenario, map)
        return scenario

    def _holds(self, drafts: list[Draft], settings: MapSettings) -> tuple[Hold, ...]:
        by_concept: dict[int, list[Hold]] = defaultdict(list)
        for draft in drafts:
            overridden = frozenset(self.ordered[number].name for number in self.overrides[draft.number])
            for hold in draft.holds(settings, self.report):
                by_concept[hold.concept].append(replace(hold, overrides=overridden) if overridden else hold)
        for concept, holds in by_concept.items():
            for one, other in _overlapping(holds, settings):
                if one.block in other.overrides or (one.block != other.block and one.value == other.value):
                    continue
                first, second = ((hold.when.times if hold.when else settings.times) for hold in (one, other))
                shared = set(
                    range(max(first.start, second.start), min(first.stop, second.stop, settings.times.stop))
                )
                for hold in holds if shared else ():
                    if {one.block, other.block} <= hold.overrides:
                        shared -= set(hold.when.times if hold.when else settings.times)
                what = f"the hold on {spell(self.map.concepts.names[concept])}"
                if shared and one.block == other.block:
                    given_twice(what, one.place, other.place, self.report)
                elif shared:
                    rival_lines(what, one.place, other.place, self.report)
        return tuple(hold for holds in by_concept.values() for hold in holds)

    def _check_actions(self, scenario: Scenario, map: Map) -> None:
        valued: tuple[Start | Hold, ...] = (*scenario.starts, *scenario.holds)
        for each in valued:
            check_value(map, each.concept, each.value, each.place, self.report)
        timed: tuple[Hold | Raise, ...] = (*scenario.holds, *scenario.raises)
        for action in timed:
            check_when(action.when, map.settings, self.report, may_outlast=action.block != scenario.name)
        for goal in (self.drafts[name] for name in scenario.replays):
            planned, own = self._settings_of(self._taken_in(goal))[0], map.settings
            if planned.dendritic != own.dendritic or planned.times.start < own.times.start:
                message = f"the plan of {spell(goal.name)} does not fit this block's rule or periods"
                self.report.error(
                    message, scenario.place, "keep the goal's rule, and start no later than it does"
                )
        for start in scenario.starts if map.settings.dendritic else ():
            hint = "use hold for a fixed value, or raise for a change"
            self.report.error("a scenario cannot move the start of a dendritic map", start.place, hint)


def _overlapping(holds: list[Hold], settings: MapSettings) -> Iterator[tuple[Hold, Hold]]:
    """Each pair of holds that share a time, in the order of the list."""
    times = [hold.when.times if hold.when else settings.times for hold in holds]
    running: list[int] = []
    for new in sorted(range(len(holds)), key=lambda at: times[at].start):
        running = [old for old in running if times[old].stop > times[new].start]
        yield from ((holds[min(old, new)], holds[max(old, new)]) for old in running)
        running.append(new)
