"""Links as columns, so that a million of them cost megabytes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from cmlang.arrays import Flags, Floats, Ints, Objects
from cmlang.diagnostics import Place
from cmlang.limits import CONCEPTS, DELAY


class Weight(NamedTuple):
    """A weight as it was stated. `parameters` are (value), (low, high), (low, peak, high) or (mean, sd).

    One that is to be learned may have (low, high), and counts as 0 until it is.
    """

    shape: Literal["known", "sign", "uniform", "tri", "peak_tri", "normal", "panel", "learn", "fit"]
    parameters: tuple[float, ...]
    term: str | None = None
    flipped: bool = False

    @property
    def nominal(self) -> float:
        if self.shape == "learn":
            return 0.0
        if self.shape == "normal" or self.parameters[0] == self.parameters[-1]:
            return self.parameters[0]
        if self.shape == "peak_tri":
            return self.parameters[1]
        return sum(self.parameters) / len(self.parameters)

    @property
    def triangular(self) -> bool:
        return len(self.parameters) == 3

    @property
    def uncertain(self) -> bool:
        return self.shape not in ("known", "sign")

    def negated(self) -> Weight:
        first, *rest = self.parameters
        mirrored = [-first, *rest] if self.shape == "normal" else [-value for value in self.parameters[::-1]]
        return self._replace(parameters=tuple(mirrored), flipped=bool(self.term) and not self.flipped)


# A learned weight whose error is among its map's `errors`.
FROM_FIT = Weight("fit", ())


@dataclass(frozen=True, eq=False)
class Links:
    """One row for each link.

    `weight` is nominal; a selective link has +1 or -1. A row with weight 0 is no link, but it still
    keeps its target from being a driver. `stated` holds a Weight where that says more than the number.
    Row i was written at `origin[i](row[i], "line")`.
    """

    source: Ints
    target: Ints
    delay: Ints
    weight: Floats
    selective: Flags
    feedback: Flags
    stated: Objects
    note: Objects
    origin: Objects
    row: Ints

    @staticmethod
    def of(**columns: Sequence[Any]) -> Links:
        """From one Python sequence for each column; with no arguments, no links."""
        return Links(
            *(
                np.fromiter(values := columns.get(name, ()), kind, len(values))
                for name, kind in _COLUMNS.items()
            )
        )

    @staticmethod
    def joined(parts: Sequence[Links]) -> Links:
        return Links(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints | Flags) -> Links:
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return Links(*(getattr(self, name)[rows] for name in _COLUMNS))

    @cached_property
    def uncertain(self) -> Flags:
        flags, stated = np.zeros(len(self), dtype=bool), np.flatnonzero(self.stated.astype(bool))
        flags[stated] = [weight.uncertain for weight in self.stated[stated]]
        return flags

    @cached_property
    def to_learn(self) -> Flags:
        flags = self.uncertain.copy()
        flags[flags] = [weight.shape == "learn" for weight in self.stated[flags]]
        return flags

    @property
    def present(self) -> Flags:
        """The rows that are links, in the nominal map or in a draw."""
        return np.where(self.uncertain, True, self.weight != 0)

    def place(self, link: int) -> Place:
        place: Place = self.origin[link](int(self.row[link]), "line")
        return place

    def pairs(self) -> Ints:
        return self.target * CONCEPTS + self.source

    def keys(self) -> Ints:
        """A link is known by its pair and its delay. Checked links are sorted by this key."""
        return self.pairs() * (DELAY + 1) + self.delay

    def zeroed(self, dropped: Flags) -> Links:
        stated = self.stated.copy()
        stated[dropped] = None
        return replace(self, weight=np.where(dropped, 0.0, self.weight), stated=stated)

    def overridden_by(self, overrides: Links) -> Links:
        if not len(overrides):
            return self
        merged = Links.joined([self.take(~np.isin(self.keys(), overrides.keys())), overrides])
        return merged.take(np.argsort(merged.keys()))


_COLUMNS = {
    column.name: {"Ints": np.intp, "Floats": np.float64, "Flags": np.bool_, "Objects": object}[
        str(column.type)
    ]
    for column in fields(Links)
}
NO_LINKS = Links.of()
