"""Turns a table's columns into a network's numbers, and its numbers back into the user's units."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.learning import Input
from cmlang.tables.frame import folded

# By name: numbers with NaN for a gap, or words with None.
Columns: TypeAlias = Mapping[str, Any]


def gaps_in(column: Any) -> Any:
    return np.equal(column, np.array(None)) if column.dtype == object else np.isnan(column)


def indicators(column: Any, words: Sequence[str]) -> Floats:
    """rows x words. Letter case does not count."""
    place = {folded(word): at for at, word in enumerate(words)}
    cells = column.tolist()
    known = {word: place.get(folded(word), -1) if word else -1 for word in set(cells)}
    found = np.fromiter(map(known.__getitem__, cells), np.intp, len(cells))
    return np.where(found[:, None] < 0, np.nan, found[:, None] == np.arange(len(words)))


def winners(answers: Floats) -> Ints:
    """The class with the highest output, or -1 where all are 0: the network gives no answer."""
    return np.where(answers.any(axis=-1), answers.argmax(axis=-1), -1)


class Coding(NamedTuple):
    """A coded value is (value - centre) / scale. `words` has those that each column of text can hold.

    `headers` says what each column was headed in the training data. `classes` is empty for numbers.
    `spans` has the lowest and highest value that training read of each input's column of numbers. A file
    of format 1 has none.
    """

    inputs: tuple[Input, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...]
    words: dict[str, list[str]]
    headers: dict[str, str]
    centre: Floats
    scale: Floats
    target_centre: Floats
    target_scale: Floats
    spans: dict[str, list[float]] | None = None

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def outputs(self) -> tuple[Input, ...]:
        """One for each class or target. A target in words has one for each word but the first."""
        if self.classes:
            return tuple(Input(self.targets[0], level=word) for word in self.classes)
        levels = {name: words[1:] or words for name, words in self.words.items()}
        return tuple(Input(name, level=word) for name in self.targets for word in levels.get(name, [None]))

    @property
    def output_names(self) -> list[str]:
        return list(self.classes) or [each.name for each in self.outputs]

    def raw(self, columns: Columns, earlier: Callable[[int], Ints], rows: Ints) -> Floats:
        """rows x inputs in the user's units, with NaN where a value, an earlier row or a word is unknown.

        `earlier` is a clock's.
        """
        read = {lag: earlier(lag)[rows] if lag else rows for lag in {each.lag for each in self.inputs}}
        return self._read(self.inputs, columns, read)

    def raw_targets(self, columns: Columns, rows: Ints) -> Floats:
        return self._read(self.outputs, columns, {0: rows})

    def _read(self, wanted: Sequence[Input], columns: Columns, rows: Mapping[int, Ints]) -> Floats:
        """`rows` are by lag."""
        raw = np.empty((len(next(iter(rows.values()))), len(wanted)), order="F")
        coded = lru_cache(1)(lambda name, lag: indicators(columns[name][rows[lag]], self.words[name]))
        for at, (name, lag, power, level) in enumerate(wanted):
            if level is None:
                values = columns[name][rows[lag]]
            else:
                values = coded(name, lag)[:, self.words[name].index(level)]
            with np.errstate(over="ignore"):
                raw[:, at] = np.where(rows[lag] >= 0, values**power, np.nan)
        return raw

    def coded(self, raw: Floats) -> Floats:
        coded = raw - self.centre
        coded /= self.scale
        return coded

    def in_units(self, outputs: Floats) -> Floats:
        return self.target_centre + self.target_scale * outputs

    def cells(self, answers: Floats) -> dict[str, list[Any]]:
        """From rows x outputs in the user's units, each target's numbers or words."""
        cells, columns = {}, np.array([each.column for each in self.outputs])
        for name in self.targets:
            own, words = answers[:, columns == name], self.words.get(name)
            if words and len(words) > own.shape[1]:
                own = np.column_stack([1 - own.sum(axis=1), own])
            found = np.array([*words, None], dtype=object)[winners(own)] if words else own[:, 0]
            cells[name] = found.tolist()
        return cells
