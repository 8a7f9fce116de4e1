"""A table's rows as data to learn from: typed columns, and which row came before which."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints, Objects, group_positions
from cmlang.diagnostics import Place, Report, error
from cmlang.tables.grid import text_of
from cmlang.tables.numbers import is_missing
from cmlang.tables.table import Table, key_of
from cmlang.tables.timeline import Stamp, positions, shown, time_order
from cmlang.text import counted, did_you_mean, listed, spell

# What published tables put in place of a number: 601+, 7.2 - 14.2, <5.
_ALMOST_A_NUMBER = re.compile(r"[^\w]*\d(?:[\W\d]|to)*")
_SHARED_RANK = re.compile(r"'?= ?(\d{1,9})|(\d{1,9}) ?=")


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


def folded(word: str) -> str:
    """Words are the same whatever their letter case, and however Unicode composes them."""
    return unicodedata.normalize("NFKC", word).casefold()


def clock_of(stamps: Sequence[Stamp] | None, series: Sequence[str]) -> Clock:
    """Without stamps, the rows of each series follow one another."""
    names = {name: number for number, name in enumerate(sorted(set(series)))}
    numbers = np.fromiter(map(names.__getitem__, series), np.intp, len(series))
    step = np.zeros(len(series), dtype=np.intp)
    if stamps is None:
        for rows in group_positions(numbers, len(names)):
            step[rows] = np.arange(len(rows))
    else:
        distinct = list(dict.fromkeys(stamps))
        distinct = [distinct[at] for at in time_order(distinct)]
        step[:] = list(map(dict(zip(distinct, positions(distinct), strict=True)).__getitem__, stamps))
    return Clock(numbers, step)


def read_numbers(table: Table, column: int) -> tuple[Floats, Counter[str]]:
    """A shared rank such as =2 is a number too. The cells that are none are counted by their text."""
    numbers, others = table.numbers(column), Counter[str]()
    if len(gaps := np.flatnonzero(np.isnan(numbers))):
        cells = list(map(table.cells(column).__getitem__, gaps.tolist()))
        ranks = {}
        for cell, count in Counter(cells).items():
            if rank := _SHARED_RANK.fullmatch(text := text_of(cell)):
                ranks[cell] = float(rank[1] or rank[2])
            elif text:
                others[text] += count
        if ranks:
            numbers[gaps] = [ranks.get(cell, np.nan) for cell in cells]
    return numbers, others


def warn_of_gaps(table: Table, column: int, others: Counter[str], report: Report) -> None:
    """One cell of each form comes first, so that a hundred ranges do not hide a dash."""
    forms = {re.sub(r"[\d.,]+", "0", text): text for text in reversed(others)}
    texts = sorted(others, key=set(forms.values()).__contains__, reverse=True)
    cells = listed([f'"{text[:30]}"' for text in texts], most=6)
    message = f"the column {table.header[column]} has no number in {counted(others.total(), 'row')}"
    message += f": {cells} {'counts' if len(texts) == 1 else 'count'} as missing"
    place = table.place(table.texts(column).index(texts[0]), column)
    report.warn(message, place, "to use such a row, give it one number")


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
        self._numbers: dict[int, tuple[Floats, Counter[str]]] = {}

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

    def _read(self, column: int) -> tuple[Floats, Counter[str]]:
        if column not in self._numbers:
            self._numbers[column] = read_numbers(self.table, column)
        return self._numbers[column]

    def holds_numbers(self, column: int) -> bool:
        numbers, others = self._read(column)
        odd = {text: count for text, count in others.items() if not is_missing(text)}
        words = sum(count for text, count in odd.items() if not _ALMOST_A_NUMBER.fullmatch(text))
        count = int(np.count_nonzero(~np.isnan(numbers)))
        return not odd or (count > 0 and 2 * words <= count + sum(odd.values()))

    def holds_ratios(self, column: int) -> bool:
        """Cells such as 46 : 54 are neither numbers nor groups."""
        odd = [text for text in self._read(column)[1] if not is_missing(text)]
        return bool(odd) and not self.holds_numbers(column) and all(map(_is_ratio, odd))

    def numbers(self, column: int, report: Report) -> Floats:
        """NaN for a missing value. A warning shows the cells that hold something else."""
        numbers, others = self._read(column)
        if not self.holds_numbers(column):
            text = next(text for text in others if not is_missing(text))
            place = self.table.place(self.table.texts(column).index(text), column)
            what = "ratios" if self.holds_ratios(column) else "text"
            hint = "add a column with one of the two shares" if what == "ratios" else None
            message = f"the column {self.table.header[column]} holds {what}"
            raise error(message, place, hint or "use a column of numbers here")
        if others:
            warn_of_gaps(self.table, column, others, report)
        return numbers

    def words(self, column: int) -> Objects:
        """None for a missing one. Spellings that differ only in letter case or decimals are one word."""
        cells, (numbers, _) = self.table.cells(column), self._read(column)
        values = dict(zip(cells, numbers.tolist(), strict=True))
        spelling: dict[str, str] = {}
        words = {}
        for cell, _count in Counter(cells).most_common():
            text = text_of(cell if np.isnan(values[cell]) else values[cell])
            # Among words, "none" is usually an answer and no gap.
            is_gap = is_missing(text) and text.casefold() not in ("none", "nil")
            words[cell] = None if is_gap else spelling.setdefault(folded(text), text)
        return np.array(list(map(words.__getitem__, cells)), dtype=object)

    @cached_property
    def clock(self) -> Clock:
        return clock_of(self.stamps if self.is_timed else None, self.series)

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
        """What each row is called: by its series and index, or else by its first column of names."""
        labels = [shown(stamp) for stamp in self.stamps]
        names = None if self.series_column is None else self.table.texts(self.series_column)
        if not (self.is_timed and self.is_sequential):
            for column in (at for at, header in enumerate(self.table.header[:5]) if header):
                some = self.table.cells(column)[:: 1 + len(labels) // 1_000]
                if not any(str(cell).strip()[:1].isalpha() for cell in some):
                    continue
                texts = self.table.texts(column)
                distinct = len(set(zip(texts, labels, strict=True)) if self.is_timed else set(texts))
                if 2 * min(distinct, sum(text[:1].isalpha() for text in texts)) > len(texts):
                    if not self.is_timed:
                        return texts
                    names = texts
                    break
        return labels if names is None else [" ".join(pair) for pair in zip(names, labels, strict=True)]


def _is_ratio(text: str) -> bool:
    """Shares of 100, which a time of day never is."""
    found = re.fullmatch(r"(\d{1,3}) ?: ?(\d{1,3})(?::00)?", text)
    return bool(found and abs(int(found[1]) + int(found[2]) - 100) <= 1)
