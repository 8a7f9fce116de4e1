"""Turns the link lines of one file or block into columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Ints
from cmlang.diagnostics import CmError, Place, Report, error
from cmlang.ir.links import NO_LINKS, Links, Weight
from cmlang.resolve.cursor import Cursor, present
from cmlang.resolve.names import Names
from cmlang.resolve.weights import Terms
from cmlang.syntax.census import past_limit
from cmlang.syntax.tree import Link, LinkRows, Name
from cmlang.tables.repeats import repeats

_USAGE = 'rain -> crop : 0.6 after 1 feedback "a note"'
OPTIONS = {"after": lambda cursor: cursor.whole(0, limits.DELAY), "feedback": present, "": Cursor.string}
# For each row that is a group line, the concepts of each name at its two ends.
_Ends = dict[int, tuple[list[Ints], list[Ints]]]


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
        ends: _Ends = {}
        for line in lines:
            if isinstance(line, Link):
                with self.report:
                    self._add_line(line, columns, ends)
        parts = [Links.of(**columns)] if columns else []
        done = len(columns["row"])
        for line in lines:
            if isinstance(line, LinkRows):
                parts.append(self._read_rows(line, done, ends))
                done += len(line.sources)
        rows = parts[0] if len(parts) == 1 else Links.joined([NO_LINKS, *parts])
        is_single = (rows.source >= 0) & (rows.target >= 0)
        single = rows.take(is_single)
        groups = [NO_LINKS]
        if len(single):
            self._count_in(len(single), single.place(len(single) - 1))
        counts = {row: prod(sum(map(len, end)) for end in both) for row, both in ends.items()}
        for row, count in counts.items():
            self._count_in(count, rows.place(row))
        for row in filter(counts.get, counts):
            sources, targets = map(np.concatenate, ends[row])
            group = rows.take(np.full(counts[row], row))
            group = replace(
                group, source=np.repeat(sources, len(targets)), target=np.tile(targets, len(sources))
            )
            groups.append(group.take((group.source != group.target) | (group.delay > 0)))
        return [Tier(Links.joined(groups), owner, single=False), Tier(single, owner, single=True)]

    def _count_in(self, count: int, place: Place) -> None:
        self._count += count
        if self._count > limits.LINKS:
            self.report.add(
                *past_limit(limits.LINKS, "links", place, "link smaller groups of concepts").diagnostics
            )
            self.report.stop_on_errors()

    def _read_rows(self, rows: LinkRows, first_row: int, ends: _Ends) -> Links:
        count, index = len(rows.sources), self.names.concepts.index
        first, which = repeats(names := rows.sources + rows.targets)
        sources, targets = np.array([index.get(names[at], -1) for at in first], np.intp)[which].reshape(
            2, count
        )
        weights: list[Any] = rows.weights.copy()
        stated = np.full(count, None)
        faulty = []
        for row in [row for row, weight in enumerate(rows.weights) if type(weight) is not float]:
            written, weights[row] = weights[row], 0.0
            try:
                weight = self.terms.read_weight(Cursor([written], written.span, _USAGE))
                weights[row], stated[row] = weight.nominal, _if_telling(weight)
            except CmError as fault:
                self.report.add(*fault.diagnostics)
                faulty.append(row)
        for row in np.flatnonzero((sources < 0) | (targets < 0)).tolist():
            ends[first_row + row] = (
                [self.names.members(rows.sources[row], rows.place(row, "source"), self.report)],
                [self.names.members(rows.targets[row], rows.place(row, "target"), self.report)],
            )
        for row in faulty:  # a row with no source makes no link
            sources[row] = -1
            ends.pop(first_row + row, None)
        return Links(
            source=sources,
            target=targets,
            delay=np.fromiter(rows.delays, np.intp, count),
            weight=np.fromiter(weights, np.float64, count),
            selective=np.zeros(count, np.bool_),
            feedback=np.fromiter(rows.feedback, np.bool_, count),
            stated=stated,
            note=np.fromiter(rows.notes, object, count),
            origin=np.full(count, rows.place, object),
            row=np.arange(count),
        )

    def _add_line(self, line: Link, columns: dict[str, list[Any]], ends: _Ends) -> None:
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
        span = line.span
        cursor = Cursor(line.items, span, _USAGE)
        selective = line.arrow.text != "->"
        if selective and cursor.accept(":"):
            raise error("a selective link has no weight", cursor.last, "use -> for a weighted link")
        if selective:
            weight = Weight("known", (1.0 if line.arrow.text == "=>" else -1.0,))
        elif cursor.accept(":"):
            weight = self.terms.read_weight(cursor)
        else:
            raise cursor.wanted("a colon with the weight")
        options, _ = cursor.options(OPTIONS)
        if group:
            ends[len(columns["row"])] = group
        row = {
            "source": source,
            "target": target,
            "delay": options.get("after", 0),
            "weight": weight.nominal,
            "selective": selective,
            "feedback": "feedback" in options,
            "stated": _if_telling(weight),
            "note": options.get(""),
            "origin": lambda _row, _part: span,
            "row": 0,
        }
        for name, value in row.items():
            columns[name].append(value)


def _if_telling(weight: Weight) -> Weight | None:
    return weight if weight.shape != "known" or weight.term else None
