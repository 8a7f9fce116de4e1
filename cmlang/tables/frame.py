"""A table's rows as data to learn from: typed columns, and which row came before which."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints, Objects, group_positions, number_distinct
from cmlang.diagnostics import Place, Report, error
from cmlang.tables.grid import text_of
from cmlang.tables.numbers import is_missing
from cmlang.tables.table import Table, key_of
from cmlang.tables.timeline import Stamp, positions, shown
from cmlang.text import counted, did_you_mean, listed, spell

# What published tables put in place of a number: 601+, 7.2 - 14.2, <5.
_ALMOST_A_NUMBER = re.compile(r"[^\w]*\d(?:[\W\d]|to)*")
_SHARED_RANK = re.compile(r"= ?(\d+)|(\d+) ?=")


class Clock(NamedTuple):
    """For each row, its series and its step in that series."""

    series: Ints
    step: Ints

    def earlier(self, steps: int) -> Ints:
        """The row that is this many steps before each, or -1."""
        keys = self.series * (int(self.step.max(initial=0)) + 1) + self.step
        order = np.argsort(keys)
        found = order[np.searchsorted(keys[order], keys - steps)]
        return np.where((keys[found] == keys - steps) & (self.step >= steps), found, -1)

    def last_rows(self, rows: Ints, count: int) -> Flags:
        """Marks `count` of these rows: the latest of each series, in proportion to its length."""
        order = np.lexsort((self.step[rows], self.series[rows]))
        series = self.series[rows][order]
        first, end = np.searchsorted(series, series), np.searchsorted(series, series, "right")
        lateness = (np.arange(len(rows)) - first + 0.5) / (end - first)
        marked = np.zeros(len(rows), dtype=bool)
        marked[order[np.argsort(lateness, kind="stable")[len(rows) - count :]]] = True
        return marked


class Frame:
    """`aliases` are names for columns beside their headers. `keys` are its index and series columns.

    `marks` are the settings that say how its numbers and dates are written.
    """

    def __init__(
        self,
        name: str,
        place: Place,
        table: Table,
        stamps: Sequence[Stamp],
        series: Sequence[str],
        keys: tuple[int | None, int | None],
        aliases: Mapping[str, int],
        marks: Mapping[str, str | None],
    ) -> None:
        self.name, self.place, self.table, self.stamps, self.series = name, place, table, stamps, series
        self.index_column, self.series_column = keys
        self.aliases, self.marks = aliases, marks
        self._numbers: dict[int, tuple[Floats, list[int]]] = {}

    def __len__(self) -> int:
        return len(self.stamps)

    def find(self, name: str) -> int | None:
        if name in self.aliases:
            return self.aliases[name]
        header = self.table.header
        return header.index(name) if header.count(name) == 1 else self.table.find([key_of(name)])

    def column(self, name: str, place: Place | None) -> int:
        if (column := self.find(name)) is None:
            headers = [header for header in self.table.header if header]
            hint = did_you_mean(name, headers) or f"its columns are {listed(headers)}"
            raise error(f"{self.table.grid.title} has no column {spell(name)}", place, hint)
        return column

    def _read(self, column: int) -> tuple[Floats, list[int]]:
        """The numbers, and the rows whose cell is neither a number nor one of the words for missing."""
        if column not in self._numbers:
            numbers, odd = self.table.numbers(column), []
            cells = self.table.cells(column) if np.isnan(numbers).any() else []
            for row in np.flatnonzero(np.isnan(numbers)).tolist():
                if rank := _SHARED_RANK.fullmatch(text_of(cells[row])):
                    numbers[row] = float(rank[1] or rank[2])
                elif not is_missing(cells[row]):
                    odd.append(row)
            self._numbers[column] = numbers, odd
        return self._numbers[column]

    def holds_numbers(self, column: int) -> bool:
        numbers, odd = self._read(column)
        texts = self.table.texts(column) if odd else []
        words = sum(not _ALMOST_A_NUMBER.fullmatch(texts[row]) for row in odd)
        count = int(np.count_nonzero(~np.isnan(numbers)))
        return not odd or (count > 0 and words <= count + len(odd) - words)

    def numbers(self, column: int, report: Report) -> Floats:
        """NaN for a missing value. A warning shows the cells that hold something else."""
        numbers, odd = self._read(column)
        if odd:
            texts, header = self.table.texts(column), self.table.header[column]
            if not self.holds_numbers(column):
                hint = "use a column of numbers here"
                raise error(f"the column {header} holds text", self.table.place(odd[0], column), hint)
            others = (texts[row] for row in np.flatnonzero(np.isnan(numbers)).tolist() if texts[row])
            shown_cells = listed([f'"{text[:30]}"' for text in dict.fromkeys(others)], most=6)
            rows = counted(int(np.isnan(numbers).sum()), "row")
            message = f"the column {header} has no number in {rows}: {shown_cells} count as missing"
            report.warn(message, self.table.place(odd[0], column), "to use such a row, give it one number")
        return numbers

    def words(self, column: int) -> Objects:
        """None for a missing one. Spellings that differ only in letter case or decimals are one word."""
        texts, (numbers, _) = self.table.texts(column), self._read(column)
        texts = [
            text if np.isnan(value) else text_of(value)
            for text, value in zip(texts, numbers.tolist(), strict=True)
        ]
        spelling: dict[str, str] = {}
        for text, _ in Counter(texts).most_common():
            spelling.setdefault(text.casefold(), text)
        # Among words, "none" is usually an answer and no gap.
        known = {
            key: None if is_missing(key) and key not in ("none", "nil") else text
            for key, text in spelling.items()
        }
        return np.array([known[text.casefold()] for text in texts], dtype=object)

    @cached_property
    def clock(self) -> Clock:
        numbers = {name: number for number, name in enumerate(sorted(set(self.series)))}
        names, series = number_distinct(np.array([numbers[name] for name in self.series], dtype=np.intp))
        step = np.zeros(len(self), dtype=np.intp)
        distinct = list(dict.fromkeys(self.stamps))
        steps = dict(zip(distinct, positions(distinct), strict=True))
        for rows in group_positions(series, len(names)):
            own = [steps[self.stamps[row]] for row in rows.tolist()]
            step[rows] = np.arange(len(rows)) if self.index_column is None else own
        return Clock(series, step)

    @property
    def is_timed(self) -> bool:
        return self.index_column is not None

    @cached_property
    def _repeated(self) -> list[int]:
        series, step = self.clock
        order = np.lexsort((step, series))
        return list(order[1:][(np.diff(series[order]) == 0) & (np.diff(step[order]) == 0)].tolist())

    @property
    def is_sequential(self) -> bool:
        """Time can be read only where no two rows of a series share it."""
        return not self._repeated

    def require_sequences(self) -> None:
        for row in self._repeated[:1]:
            hint = "take it out, or name the column that separates the sequences: series = run"
            place = self.table.place(row, self.index_column or 0)
            raise error(f"a second row is at {shown(self.stamps[row])}", place, hint)

    @cached_property
    def labels(self) -> list[str]:
        """What each row is called: by its index, or else by the first column of mostly distinct words."""
        if self.index_column is None:
            for column in (at for at, header in enumerate(self.table.header[:5]) if header):
                texts = self.table.texts(column)
                if 2 * len(set(texts)) > len(texts) and 2 * sum(text[:1].isalpha() for text in texts) > len(
                    texts
                ):
                    return texts
        labels = [shown(stamp) for stamp in self.stamps]
        if self.series_column is None:
            return labels
        return [" ".join(pair) for pair in zip(self.table.texts(self.series_column), labels, strict=True)]
