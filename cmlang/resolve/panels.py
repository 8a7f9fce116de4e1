"""Makes one map of a panel's members: their concepts under common names, and their votes on each link."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Report, error
from cmlang.formats.exporting import concept_row, settings_text
from cmlang.formats.map_file import LinkColumns, MapFile
from cmlang.formats.reading import DESCRIPTIONS, as_document
from cmlang.ir.links import Links, Weight
from cmlang.ir.maps import Concepts
from cmlang.ir.panels import FROM_PANEL, Member, Panel
from cmlang.ir.settings import PanelSettings, declared
from cmlang.resolve.lines import PANEL, Lines
from cmlang.resolve.panel_members import MemberMap, MemberResolver, read_members
from cmlang.resolve.precedence import given_twice, winners
from cmlang.resolve.settings import read_settings
from cmlang.syntax.tree import Block, ConceptRow, Document, Name, SignedName
from cmlang.text import did_you_mean, listed, spell

_Key = tuple[str, str, int]


class PanelDraft:
    """`aliases` gives, for a member's name, the panel's name and the sign of the change."""

    def __init__(self, block: Block, resolve: MemberResolver, report: Report) -> None:
        self.report, self.place = report, (block.name or block.kind).span
        if block.name is None and block.intact:
            report.error("this panel has no name", self.place, "for example: panel experts {")
        self.name = block.name.text if block.name else "panel"
        lines = Lines(block.body, PANEL, report)
        claims = read_settings(lines.settings, declared(PanelSettings), 0, (), report)
        given = winners(claims, [frozenset()], str, report)
        self.settings = PanelSettings(**{name: claim.value for name, claim in given.items()})
        errors = report.error_count
        self.members = read_members(lines.cursors("use"), resolve, report)
        if not self.members and report.error_count == errors:
            report.error("this panel has no members", self.place, 'add a line such as: use "maps/*.mmp"')
        if report.error_count > errors:  # every name of a missing member would be reported too
            report.stop_on_errors()
        self.aliases = self._read_aliases(lines)

    def _read_aliases(self, lines: Lines) -> dict[str, tuple[str, int]]:
        known = {name for member in self.members for name in member.map.concepts.names}
        aliases: dict[str, tuple[str, int]] = {}
        written: dict[str, Name] = {}
        targets = []
        for cursor in lines.cursors("alias"):
            with self.report:
                targets.append(target := cursor.name("the name for the panel to use"))
                cursor.expect("=")
                for _ in cursor.each():
                    item = (
                        cursor.take(SignedName, "") if isinstance(cursor.next, SignedName) else cursor.name()
                    )
                    sign, name = (item.sign, item.name) if isinstance(item, SignedName) else (1, item)
                    if name.text not in known:
                        hint = did_you_mean(name.text, known) or "write the name as a member's map has it"
                        self.report.error(f"no member has a concept {spell(name.text)}", name.span, hint)
                    if (first := written.setdefault(name.text, name)) is not name:
                        given_twice(f"an alias for {spell(name.text)}", first.span, name.span, self.report)
                    aliases[name.text] = target.text, sign
                cursor.end()
        for target in targets:
            if (final := aliases.get(target.text, (target.text,))[0]) != target.text:
                hint = f"list these names on the line of {spell(final)}"
                self.report.error(
                    f"{spell(target.text)} is itself an alias of {spell(final)}", target.span, hint
                )
        return aliases

    def _renamed(self, name: str) -> tuple[str, int]:
        return self.aliases.get(name, (name, 1))

    @cached_property
    def _stated(self) -> dict[str, list[ConceptRow]]:
        """What each member says of each concept. An alias drops its descriptions, and a flip all options."""
        stated: dict[str, list[ConceptRow]] = defaultdict(list)
        for concepts in (member.map.concepts for member in self.members):
            for concept in map(concepts.__getitem__, concepts.listing.tolist()):
                name, sign = self._renamed(concept.name)
                options = {
                    option: value
                    for option, value in concept_row(concept).options.items()
                    if sign > 0 and (name == concept.name or option not in DESCRIPTIONS)
                }
                stated[name].append(ConceptRow(name, concept.place, options))
        return stated

    def _warn_of_lost_options(self, concepts: Concepts) -> None:
        for name, rows in self._stated.items():
            given = {option for row in rows for option in row.options}.difference(DESCRIPTIONS)
            if given and (lost := given - concept_row(concepts[concepts.index[name]]).options.keys()):
                self.report.warn(
                    f"not all members give {spell(name)} the same {listed(sorted(lost))}, so it has none",
                    self.place,
                    f"declare {spell(name)} in this file, as the model should have it",
                )

    @cached_property
    def _map_settings(self) -> list[dict[str, str]]:
        return [settings_text(member.map.settings) for member in self.members]

    def warn_of_lost_settings(self, given: Container[str]) -> None:
        """`given` are the model's settings, with those on which the members agree."""
        stated = {name for own in self._map_settings for name in own} - {"title", "seed", "samples"}
        if len({member.map.settings.default_squash for member in self.members}) == 1:
            stated.discard("squash")
        if lost := sorted(name for name in stated if name not in given):
            message = f"not all members have the same {listed(lost)}, so the panel runs with the default"
            self.report.warn(
                message, self.place, "give the setting in this file, as the model should have it"
            )

    def document(self) -> Document:
        """The panel's concepts, with each option and setting on which the members do not disagree."""
        rows = [
            ConceptRow(name, rows[0].place, _undisputed([row.options for row in rows]))
            for name, rows in self._stated.items()
        ]
        shared = _undisputed(self._map_settings)
        layers = dict.fromkeys(layer for member in self.members for layer in member.map.concepts.layers)
        no_links = LinkColumns([], [], [], lambda *_: self.place)
        return as_document(MapFile(self.place.source.name, rows, no_links, shared, list(layers)), self.report)

    def panel(self, concepts: Concepts, terms: dict[str, Weight]) -> Panel:
        """`terms` are the model's, which win over a member's own."""
        self._warn_of_lost_options(concepts)
        ballots, dropped = zip(*(self._ballot(member, terms) for member in self.members), strict=True)
        keys = sorted({key for ballot in ballots for key, (vote, _) in ballot.items() if vote.nominal})
        if len(keys) * len(ballots) > limits.PANEL_CELLS:
            raise error(
                f"members x links is past the limit of {limits.PANEL_CELLS:,}", self.place, "split the panel"
            )
        column = {key: at for at, key in enumerate(keys)}
        votes, ratings = np.zeros((len(ballots), len(keys))), np.full((len(ballots), len(keys)), -1)
        triangles: dict[tuple[float, ...], int] = {}
        feedback = np.zeros(len(keys), dtype=bool)
        for row, (member, ballot) in enumerate(zip(self.members, ballots, strict=True)):
            votes[row] = np.nan if member.rated or self.settings.absent == "skip" else 0.0
            for key, (vote, marked) in ballot.items():
                if key in column:
                    votes[row, column[key]] = vote.nominal
                    feedback[column[key]] |= marked
                    if vote.triangular:
                        ratings[row, column[key]] = triangles.setdefault(vote.parameters, len(triangles))
        links = Links.of(
            source=[concepts.index[key[0]] for key in keys],
            target=[concepts.index[key[1]] for key in keys],
            delay=[key[2] for key in keys],
            weight=[0.0] * len(keys),
            selective=[False] * len(keys),
            feedback=feedback.tolist(),
            stated=[FROM_PANEL] * len(keys),
            note=[None] * len(keys),
            origin=[lambda *_: self.place] * len(keys),
            row=range(len(keys)),
        )
        members = tuple(
            Member(*member[:3], frozenset(self._renamed(name)[0] for name in member.map.concepts.names))
            for member in self.members
        )
        shapes = np.array(list(triangles)).reshape(-1, 3)
        combine, targets = self.settings.combine, frozenset(name for name, _ in self.aliases.values())
        panel = Panel(
            self.name, self.place, members, links, votes, combine, ratings, shapes, sum(dropped), targets
        )
        return replace(panel, links=panel.applied_to(links, None))

    def _ballot(
        self, member: MemberMap, terms: dict[str, Weight]
    ) -> tuple[dict[_Key, tuple[Weight, bool]], int]:
        """One member's vote and feedback mark on each link, and how many self-loops the aliases made."""
        links, names = member.map.links, member.map.concepts.names
        colliding: dict[_Key, list[Weight]] = defaultdict(list)
        marked, dropped = set(), 0
        for link in np.flatnonzero((links.weight != 0) | member.rated).tolist():
            if links.selective[link]:
                raise error(
                    "a panel cannot combine selective links", links.place(link), "put it in the model itself"
                )
            vote = links.stated[link]
            if vote is None or vote is FROM_PANEL:
                vote = Weight("known", (float(links.weight[link]),))
            elif vote.term in terms:
                vote = terms[vote.term].negated() if vote.flipped else terms[vote.term]
            if (
                self.settings.combine == "centroid"
                and vote.nominal
                and not (vote.triangular and vote.parameters[0] < vote.parameters[-1])
            ):
                hint = "rate each link with a term such as strong, or use combine = mean"
                raise error(
                    "centroid combines ratings in words, and this is not one", links.place(link), hint
                )
            (source, source_sign), (target, target_sign) = (
                self._renamed(names[end[link]]) for end in (links.source, links.target)
            )
            if source == target and links.source[link] != links.target[link]:
                dropped += 1
                continue
            key = source, target, int(links.delay[link])
            colliding[key].append(vote if source_sign == target_sign else vote.negated())
            marked.update([key] if links.feedback[link] else [])
        return {key: (_averaged(votes), key in marked) for key, votes in colliding.items()}, dropped


def _averaged(votes: list[Weight]) -> Weight:
    if len(votes) == 1:
        return votes[0]
    if all(vote.triangular or not vote.nominal for vote in votes):
        corners = [vote.parameters if vote.triangular else (0.0, 0.0, 0.0) for vote in votes]
        return Weight(
            "peak_tri" if any(vote.shape == "peak_tri" for vote in votes) else "tri",
            tuple(np.mean(corners, axis=0).tolist()),
        )
    return Weight("known", (sum(vote.nominal for vote in votes) / len(votes),))


def _undisputed(stated: list[dict[str, Any]]) -> dict[str, Any]:
    """A description needs one member and no rival. An option that changes results needs every member."""
    options = {option: value for options in stated for option, value in options.items()}
    return {
        option: value
        for option, value in options.items()
        if all(other.get(option, value if option in DESCRIPTIONS else None) == value for other in stated)
    }
