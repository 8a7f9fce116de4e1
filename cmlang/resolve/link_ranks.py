"""Keeps one line for each link: the one of the highest rank."""

from collections.abc import Sequence

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Ints
from cmlang.diagnostics import Report
from cmlang.ir.links import NO_LINKS, Links
from cmlang.ir.maps import Concepts
from cmlang.resolve.link_lines import Tier
from cmlang.resolve.precedence import Overrides, given_twice, rival_lines
from cmlang.text import listed, spell


def link_name(concepts: Concepts, links: Links, link: int) -> str:
    arrow = "->" if not links.selective[link] else "=>" if links.weight[link] > 0 else "=|"
    delay = f" after {links.delay[link]}" if links.delay[link] else ""
    source, target = (spell(concepts.names[end[link]]) for end in (links.source, links.target))
    return f"{source} {arrow} {target}{delay}"


def first_of_each_line(links: Links, chosen: Flags) -> list[int]:
    """One of the chosen links for each line that made any, so that a group line gets one message."""
    lines: dict[tuple[int, int], int] = {}
    for link in np.flatnonzero(chosen).tolist():
        lines.setdefault((id(links.origin[link]), links.row[link]), link)
        if len(lines) > limits.ERRORS:
            break
    return list(lines.values())


def merge_tiers(
    tiers: Sequence[Tier], overrides: Overrides, concepts: Concepts, report: Report, beneath: Links = NO_LINKS
) -> Links:
    """The winning links, sorted by key. `beneath` are links that every tier outranks; none is returned."""
    tiers = [tier for tier in tiers if len(tier.links)]
    if not tiers:
        return NO_LINKS
    links = tiers[0].links if len(tiers) == 1 else Links.joined([tier.links for tier in tiers])
    rank = np.repeat([2 * tier.owner + tier.single for tier in tiers], [len(tier.links) for tier in tiers])
    if len(beneath):
        beneath = beneath.take(np.isin(beneath.pairs(), links.pairs()))
        links, rank = Links.joined([beneath, links]), np.concatenate([np.full(len(beneath), -1), rank])
    order = np.argsort(keys := links.keys())
    repeated = np.append(np.diff(keys[order]) == 0, False)
    if repeated.any():  # the tiers come in rising rank, and only this slower sort keeps that order
        order = np.argsort(keys, kind="stable")
    links, rank = links.take(order), rank[order]
    for link in first_of_each_line(links, repeated & np.append(np.diff(rank) == 0, False)):
        given_twice(
            f"the link {link_name(concepts, links, link)}", links.place(link), links.place(link + 1), report
        )
    if rank.min() < rank.max():
        contest = _Contest(links, rank, overrides, concepts, report)
        for lines in contest.doubtful_pairs():
            contest.check(lines)
    return links.take(~repeated & (rank >= 0))


class _Contest:
    """Checks the pairs of concepts that have lines of several ranks."""

    def __init__(
        self, links: Links, rank: Ints, overrides: Overrides, concepts: Concepts, report: Report
    ) -> None:
        self.links, self.rank, self.overrides, self.concepts, self.report = (
            links,
            rank,
            overrides,
            concepts,
            report,
        )
        self.reported: set[tuple[int, int]] = set()

    def outranks(self, high: int, low: int) -> bool:
        return low < high and (low < 0 or low // 2 == high // 2 or low // 2 in self.overrides[high // 2])

    def doubtful_pairs(self) -> list[range]:
        """Lines of one delay, each of which outranks the one before, need no closer look."""
        pairs = self.links.pairs()
        neighbours = np.flatnonzero(np.diff(pairs) == 0)
        low, high = self.rank[neighbours].tolist(), self.rank[neighbours + 1].tolist()
        same_delay = self.links.delay[neighbours] == self.links.delay[neighbours + 1]
        in_order = np.array(list(map(self.outranks, high, low)), dtype=bool)
        doubtful = np.unique(pairs[neighbours[np.not_equal(low, high) & ~(same_delay & in_order)]])
        return list(map(range, np.searchsorted(pairs, doubtful), np.searchsorted(pairs, doubtful, "right")))

    def check(self, lines: range) -> None:
        links, rank = self.links, self.rank
        standing: dict[int, int] = {}
        for line in self._unbeaten(list(lines)):
            rival = standing.setdefault(int(links.delay[line]), line)
            facts = (links.weight, links.stated, links.selective, links.feedback)
            if (
                rank[rival] != rank[line]
                and any(column[rival] != column[line] for column in facts)
                and self._new(line)
            ):
                what = f"the link {link_name(self.concepts, links, line)}"
                rival_lines(what, links.place(rival), links.place(line), self.report)
        for level in set(rank[lines].tolist()):
            below = [line for line in lines if self.outranks(level, rank[line])]
            old = [line for line in self._unbeaten(below) if links.weight[line] or links.uncertain[line]]
            own = [line for line in lines if rank[line] // 2 == level // 2 and rank[line] >= level]
            if old and not {*links.delay[own]} & {*links.delay[old]}:
                for line in own:
                    if (
                        rank[line] == level
                        and links.delay[line] not in links.delay[below]
                        and self._new(line)
                    ):
                        self._report_delay(line, old)

    def _unbeaten(self, lines: list[int]) -> list[int]:
        delay, rank = self.links.delay, self.rank
        return [
            line
            for line in lines
            if not any(
                delay[other] == delay[line] and self.outranks(rank[other], rank[line]) for other in lines
            )
        ]

    def _new(self, line: int) -> bool:
        key = id(self.links.origin[line]), int(self.links.row[line])
        new = key not in self.reported
        self.reported.add(key)
        return new

    def _report_delay(self, line: int, old: list[int]) -> None:
        links = self.links
        delays = listed(
            [f"after {links.delay[each]}" if links.delay[each] else "no delay" for each in old], "or"
        )
        self.report.error(
            f"{link_name(self.concepts, links, line)} replaces nothing, since that pair's link has {delays}",
            links.place(line),
            f"give it {delays} to replace that link; to change the delay, also set the old link to 0",
            ("this is the old link", links.place(old[0])),
        )
