"""Looks up concepts and layers. A slip in a name is an error, never a new concept."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cmlang.arrays import Ints, group_positions
from cmlang.diagnostics import CmError, Place, Report, already_reported, error
from cmlang.ir.maps import Concepts
from cmlang.resolve.cursor import Cursor
from cmlang.syntax.tree import Name, Symbol
from cmlang.text import did_you_mean, spell

# Searching a large map for a close name takes milliseconds, so only the first slips get a suggestion.
_MOST_SUGGESTIONS = 50


class Names:
    def __init__(self, concepts: Concepts, doubtful: set[str]) -> None:
        self.concepts = concepts
        self.doubtful = doubtful
        self._hints: dict[str, str | None] = {}

    @cached_property
    def layers(self) -> dict[str, Ints]:
        layers = self.concepts.layers
        return dict(zip(layers, group_positions(self.concepts.level, len(layers)), strict=True))

    def concept(self, name: Name) -> int:
        if name.text not in self.concepts.index:
            raise self.unknown(name.text, name.span)
        return self.concepts.index[name.text]

    def read(self, cursor: Cursor) -> int:
        return self.concept(cursor.name("a concept"))

    def members(self, name: str, place: Place, report: Report) -> Ints:
        """The concepts of a layer, or the one named. An unknown name is reported, and has none."""
        if name in self.concepts.index:
            return np.array([self.concepts.index[name]])
        if name not in self.layers:
            report.add(*self.unknown(name, place).diagnostics)
        return self.layers.get(name, np.empty(0, dtype=np.intp))

    @cached_property
    def _everything(self) -> Ints:
        return np.arange(len(self.concepts))

    def all_members(self, ends: Iterable[Name | Symbol], report: Report) -> list[Ints]:
        """Those of each end. They are not joined yet, so they can be counted at no cost."""
        return [
            self._everything if isinstance(end, Symbol) else self.members(end.text, end.span, report)
            for end in ends
        ]

    def unknown(self, name: str, place: Place) -> CmError:
        if name in self.doubtful:
            return already_reported()
        if name in self.layers:
            return error(
                f"{spell(name)} is a layer, and this needs a concept", place, "name one of its concepts"
            )
        if name not in self._hints and len(self._hints) < _MOST_SUGGESTIONS:
            labelled = (
                each.name for each in self.concepts.each if (each.label or "").casefold() == name.casefold()
            )
            self._hints[name] = next(
                (f"did you mean {spell(found)}?" for found in labelled), None
            ) or did_you_mean(name, [*self.concepts.names, *self.layers])
        hint = self._hints.get(name) or f"declare it: concept {spell(name)}"
        return error(f"there is no concept {spell(name)}", place, hint)
