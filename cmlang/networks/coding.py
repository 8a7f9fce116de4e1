"""Turns a table's columns into a network's numbers, and its numbers back into the user's units."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.ir.learning import Input
from cmlang.tables.frame import Clock, folded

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

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    def raw(self, columns: Columns, clock: Clock, rows: Ints) -> Floats:
        """rows x inputs in the user's units, with NaN where a value, an earlier row or a word is unknown."""
        earlier = {
            lag: clock.earlier(lag)[rows] if lag else rows for lag in {each.lag for each in self.inputs}
        }
        used = {each.column for each in self.inputs}
        coded = {name: indicators(columns[name], words) for name, words in self.words.items() if name in used}
        raw = np.empty((len(rows), len(self.inputs)), order="F")
        for at, (name, lag, power, level) in enumerate(self.inputs):
            values = columns[name] if level is None else coded[name][:, self.words[name].index(level)]
            with np.errstate(over="ignore"):
                raw[:, at] = np.where(earlier[lag] >= 0, values[earlier[lag]] ** power, np.nan)
        return raw

    def coded(self, raw: Floats) -> Floats:
        coded = raw - self.centre
        coded /= self.scale
        return coded

    def raw_targets(self, columns: Columns, rows: Ints) -> Floats:
        if self.classes:
            return indicators(columns[self.targets[0]][rows], self.classes)
        return np.array([columns[name][rows] for name in self.targets]).reshape(-1, len(rows)).T

    def in_units(self, outputs: Floats) -> Floats:
        return self.target_centre + self.target_scale * outputs
