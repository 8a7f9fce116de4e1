"""Turns the link lines of one file or block into columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Ints
from cmlang.diagnostics import CmError, Place, Report, error
from cmlang.ir.links import NO_LINKS, Links, Weight
from cmlang.resolve.cursor import Cursor, present
from cmlang.resolve.names import Names
from cmlang.resolve.weights import Terms
from cmlang.syntax.tree import Link, LinkRows, Name

_USAGE = 'rain -> crop : 0.6 after 1 feedback "a note"'
_OPTIONS = {"after": lambda cursor: cursor.whole(0, limits.DELAY), "feedback": present, "": Cursor.string}


class Tier(NamedTuple):
    """Links of one rank. Within one owner, lines for one pair outrank group lines."""

    links: Links
    owner: int
    single: bool


class LinkReader:
    def __init__(self, names: Names, terms: Terms, report: Report) -> None:
        self.names, self.terms, self.report = names, terms, report
        self._count = 0

    def tiers(self, lines: Sequence[Link | LinkRows], owner: int) -> list[Tier]:
        """Every line first becomes a row. A row with an end that is not one concept is then spread out."""
        if not lines:
            return []
        columns: dict[str, list[Any]] = defaultdict(list)
        ends: dict[int, tuple[Ints, Ints]] = {}
        for line in lines:
            with self.report:
                if isinstance(line, LinkRows):
                    self._add_rows(line, columns, ends)
                else:
                    self._add_line(line, columns, ends)
        rows = Links.of(**columns)
        is_single = (rows.source >= 0) & (rows.target >= 0)
        single = rows if is_single.all() else rows.take(is_single)
        groups = [NO_LINKS]
        if len(single):
            self._count_in(len(single), single.place(len(single) - 1))
        for row, (sources, targets) in ends.items():
            self._count_in(len(sources) * len(targets), rows.place(row))
            group = rows.take(np.full(len(sources) * len(targets), row))
            group = replace(
                group, source=np.repeat(sources, len(targets)), target=np.tile(targets, len(sources))
            )
            groups.append(group.take((group.source != group.target) | (group.delay > 0)))
        return [Tier(Links.joined(groups), owner, single=False), Tier(single, owner, single=True)]

    def _count_in(self, count: int, place: Place) -> None:
        self._count += count
        if self._count > limits.LINKS:
            message = f"this takes the model past the limit of {limits.LINKS:,} links"
            self.report.error(message, place, "link smaller groups of concepts")
            self.report.stop_on_errors()

    def _add_rows(
        self, rows: LinkRows, columns: dict[str, list[Any]], ends: dict[int, tuple[Ints, Ints]]
    ) -> None:
        count, index = len(rows.sources), self.names.concepts.index
        sources, targets = (list(map(index.get, names, repeat(-1))) for names in (rows.sources, rows.targets))
        weights: list[Any] = rows.weights.copy()
        stated: list[Weight | None] = [None] * count
        faulty = []
        for row in [row for row, weight in enumerate(rows.weights) if type(weight) is not float]:
            written, weights[row] = weights[row], 0.0
            try:
                weight = self.terms.read_weight(Cursor([written], written.span, _USAGE))
                weights[row], stated[row] = weight.nominal, _if_telling(weight)
            except CmError as fault:
                self.report.add(*fault.diagnostics)
                faulty.append(row)
        if -1 in sources or -1 in targets:
            for row in [row for row in range(count) if min(sources[row], targets[row]) < 0]:
                ends[len(columns["row"]) + row] = (
                    self.names.members(rows.sources[row], rows.place(row, "source"), self.report),
                    self.names.members(rows.targets[row], rows.place(row, "target"), self.report),
                )
        for row in faulty:  # a row with no source makes no link
            sources[row] = -1
            ends.pop(len(columns["row"]) + row, None)
        _extend(
            columns,
            source=sources,
            target=targets,
            delay=rows.delays,
            weight=weights,
            selective=repeat(False, count),
            feedback=rows.feedback,
            stated=stated,
            note=rows.notes,
            origin=repeat(rows.place, count),
            row=range(count),
        )

    def _add_line(
        self, line: Link, columns: dict[str, list[Any]], ends: dict[int, tuple[Ints, Ints]]
    ) -> None:
        index = self.names.concepts.index
        source, target = (
            index.get(end[0].text, -1) if len(end) == 1 and isinstance(end[0], Name) else -1
            for end in (line.sources, line.targets)
        )
        group = None
        if min(source, target) < 0:
            group = (
                self.names.all_members(line.sources, self.report),
                self.names.all_members(line.targets, self.report),
            )
        cursor = Cursor(line.items, line.span, _USAGE)
        selective = line.arrow.text != "->"
        if selective and cursor.accept(":"):
            raise error("a selective link has no weight", cursor.last, "use -> for a weighted link")
        if selective:
            weight = Weight("known", (1.0 if line.arrow.text == "=>" else -1.0,))
        elif cursor.accept(":"):
            weight = self.terms.read_weight(cursor)
        else:
            raise cursor.wanted("a colon with the weight")
        options, _ = cursor.options(_OPTIONS)
        if group:
            ends[len(columns["row"])] = group
        _extend(
            columns,
            source=[source],
            target=[target],
            delay=[options.get("after", 0)],
            weight=[weight.nominal],
            selective=[selective],
            feedback=["feedback" in options],
            stated=[_if_telling(weight)],
            note=[options.get("")],
            origin=[lambda _row, _part: line.span],
            row=[0],
        )


def _extend(columns: dict[str, list[Any]], **values: Iterable[Any]) -> None:
    for name, more in values.items():
        columns[name].extend(more)


def _if_telling(weight: Weight) -> Weight | None:
    return weight if weight.shape != "known" or weight.term else None
