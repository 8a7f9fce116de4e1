"""Gathers each concept from its `concept` and `set` lines, across files, and orders the layers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from itertools import pairwise, repeat, takewhile
from typing import Any

import numpy as np

from cmlang import limits
from cmlang.diagnostics import CmError, Diagnostic, FilePlace, Place, Report, Span, error
from cmlang.ir.maps import Bounds, Concept, Concepts
from cmlang.resolve.cursor import Cursor, present
from cmlang.resolve.data import Data
from cmlang.resolve.includes import File
from cmlang.resolve.lines import LAYER, Lines
from cmlang.resolve.names import Names
from cmlang.resolve.precedence import Claim, given_twice, winners
from cmlang.resolve.settings import read_squash
from cmlang.syntax.census import past_limit
from cmlang.syntax.tree import Call, ConceptRows, Name
from cmlang.text import spell


def _value(cursor: Cursor) -> float | None:
    return None if cursor.accept("?") else cursor.number()


def _range(cursor: Cursor) -> Bounds:
    bounds = cursor.bounds()
    if bounds.high - bounds.low < 1 / limits.MAGNITUDE:
        raise error("this range has no width", cursor.last, "to fix a concept's value, write held")
    return bounds


def _position(cursor: Cursor) -> tuple[float, ...]:
    _, numbers = cursor.call("a position")
    if len(numbers) != 2:
        raise error("a position has two numbers", cursor.last, "for example: position (120, 40)")
    return tuple(numbers)


def _history(cursor: Cursor) -> tuple[float, ...]:
    """Written in the order of time, with ? for a gap, and kept with the latest first."""
    inside = cursor.inside(cursor.take(Call, "a history").arguments)
    inside.usage = "history (450, ?, 600)"
    values = [np.nan if inside.accept("?") else inside.number() for _ in inside.each()]
    inside.end()
    return tuple(reversed(values))


OPTIONS: dict[str, Callable[[Cursor], Any]] = {
    "": Cursor.string,
    "=": _value,
    "in": _range,
    "held": present,
    "bias": lambda cursor: cursor.accept("?") or cursor.number(),
    "squash": read_squash,
    "threshold": Cursor.number,
    "by": lambda cursor: cursor.name("a network").text,
    "unit": Cursor.text,
    "group": Cursor.text,
    "note": Cursor.string,
    "position(": _position,
    "history(": _history,
}
_NOWHERE = FilePlace("")
_FIELDS = {"": "label", "=": "value", "in": "range", "position(": "position", "history(": "history"}
# What `set` and `set from` claim, under names that tell them from a concept line's own options.
_GIVES = {"set": "value", "from": "value", "rows before": "history"}


class ConceptTable:
    """Every claim about every concept, until `finish` settles them."""

    def __init__(self, files: Sequence[File], report: Report) -> None:
        self.files, self.report = files, report
        self.overrides = [file.overrides for file in files]
        self.doubtful = set[str]().union(*(file.lines.doubtful for file in files))
        # Where each concept is declared in the last file that does so, and in the file that is being read.
        self.declared: dict[str, Place] = {}
        self._own: dict[str, Place] = {}
        self.claims: dict[str, list[tuple[str, Claim[Any]]]] = defaultdict(list)
        self.needs_value: dict[str, Place] = {}
        self.gaps: dict[str, Diagnostic] = {}
        self.later_years: dict[Span, frozenset[float]] = {}
        self.settings_of_value: list[Name] = []
        self.rows_of_data: list[tuple[int, Cursor]] = []
        self.layers: list[list[Name]] = [[] for _ in files]
        for owner, file in enumerate(files):
            self._read_file(owner, file.lines)

    def _read_file(self, owner: int, lines: Lines) -> None:
        self._own = {}
        for rows in lines.concept_rows:
            self._add_rows(owner, rows)
        declarations: list[Iterable[tuple[Cursor, Name | None]]] = [
            zip(lines.stream("concept"), repeat(None))
        ]
        for block in lines.blocks:
            if block.kind.text == "layer":
                inside = Lines(block.body, LAYER, self.report)
                self.doubtful |= inside.doubtful
                declarations.append(zip(inside.stream("concept"), repeat(block.name)))
                if block.name:
                    self.layers[owner].append(block.name)
                elif block.intact:
                    self.report.error(
                        "this layer has no name", block.kind.span, "for example: layer levers {"
                    )
        for cursor, layer in merge(*declarations, key=lambda each: each[0].line.start):
            try:
                self._declare(cursor, owner, layer)
            except CmError as fault:
                self._abandon(cursor, fault)
                if len(self.declared) > limits.CONCEPTS:
                    self.report.stop_on_errors()
        for cursor in lines.stream("set"):
            if len(cursor.items) > 1 and isinstance(cursor.items[1], Name) and cursor.accept("from"):
                self.rows_of_data.append((owner, cursor))
                continue
            try:
                name = cursor.name("a concept")
                cursor.expect("=")
                value = cursor.number()
                cursor.end()
            except CmError as fault:
                self._abandon(cursor, fault)
            else:
                self.set_value(name, Claim(owner, value, cursor.line))

    def _add_rows(self, owner: int, rows: ConceptRows) -> None:
        self.declared.update({name: _NOWHERE for name in rows.order if name not in self.declared})
        self._check_count(rows.span)
        for name, place, options in rows.rows:
            self.declared[name] = first = self._own.setdefault(name, place)
            if first is not place:
                self.report.error(
                    f"the concept {spell(name)} is given twice", place, "keep one", ("and here", first)
                )
            for field, value in options.items():
                self.claims[name].append(
                    (field, Claim(owner, tuple(value) if field == "position" else value, place))
                )

    def _check_count(self, place: Place) -> None:
        if len(self.declared) > limits.CONCEPTS:
            raise past_limit(limits.CONCEPTS, "concepts", place)

    def labels(self) -> dict[str, str | None]:
        """Every concept's name, with its label as the including file has it."""
        labels = {
            name: claim.value
            for name, claims in self.claims.items()
            for field, claim in claims
            if field == "label"
        }
        return {name: labels.get(name) for name in self.declared}

    def take_rows(self, data: Data) -> None:
        """`set from DATA at ROW`. It wins over a declared value, and a `set` line wins over it."""
        for owner, cursor in self.rows_of_data:
            from cmlang.resolve.data_values import row_values

            cursor.usage = "set from history at 2019"
            try:
                found = list(row_values(data.named(cursor.name()), cursor))
            except CmError as fault:
                self.report.add(*fault.diagnostics)
                self.doubtful.update(self.declared)
                continue
            for name, value, history, place, fault_if_needed, later_years in found:
                self.later_years[cursor.line] = later_years
                claims = self.claims[name]
                claims[:] = [each for each in claims if each[0] != "history" or each[1].owner != owner]
                claims.append(("rows before", Claim(owner, history, cursor.line)))
                if fault_if_needed:
                    self.gaps[name] = fault_if_needed
                elif not any(field == "set" and claim.owner == owner for field, claim in claims):
                    claims[:] = [each for each in claims if each[0] != "value" or each[1].owner != owner]
                    claims.append(("from", Claim(owner, value, place)))

    def _abandon(self, cursor: Cursor, fault: CmError) -> None:
        self.report.add(*fault.diagnostics)
        self.doubtful.update(item.text for item in cursor.items if isinstance(item, Name))

    def _declare(self, cursor: Cursor, owner: int, layer: Name | None) -> None:
        names = []
        for _ in cursor.each():
            name = cursor.name("a concept's name")
            if (first := self._own.setdefault(name.text, name.span)) is not name.span:
                given_twice(f"the concept {spell(name.text)}", first, name.span, self.report)
                self.doubtful.add(name.text)
                continue
            names.append(name.text)
            self.declared[name.text] = name.span
            if layer:
                self.claims[name.text].append(("layer", Claim(owner, layer.text, name.span)))
        self._check_count(cursor.line)
        values, places = cursor.options(OPTIONS)
        if len(names) > 1 and (single := places.get("=") or places.get("")):
            raise error("a list of concepts takes no value or label", single, "give each a line of its own")
        for word, value in values.items():
            for each in names:
                if value is None:
                    self.needs_value[each] = places[word]
                else:
                    self.claims[each].append((_FIELDS.get(word, word), Claim(owner, value, places[word])))

    def set_value(self, name: Name, claim: Claim[Any]) -> None:
        self.settings_of_value.append(name)
        claims = self.claims[name.text]
        declared = takewhile(lambda each: each[0] != "set" or each[1].owner != claim.owner, claims)
        for earlier in [each for each in declared if each[0] == "value" and each[1].owner == claim.owner]:
            hint = "give the value in one place"
            self.report.warn(
                "this replaces a value in the same file", claim.place, hint, ("here", earlier[1].place)
            )
            claims.remove(earlier)
        claims.append(("set", claim))

    def finish(self) -> Names:
        self._own = {}
        names = list(self.declared)
        order = sorted(range(len(names)), key=names.__getitem__)
        each = tuple(self._concept(names[at]) for at in order)
        concepts = Concepts(each, np.argsort(order), self._layer_order())
        found = Names(concepts, self.doubtful)
        for name in self.settings_of_value:
            with self.report:
                found.concept(name)
        return found

    def _concept(self, name: str) -> Concept:
        """Its claims are dropped, since a large map's would take as much memory as its concepts."""
        place, given = self.declared[name], self.claims.pop(name, ())
        if not given and name not in self.needs_value:
            return Concept(name, place)
        claims = [(_GIVES.get(field, field), claim) for field, claim in given]
        won = winners(claims, self.overrides, lambda field: f"the {field} of {spell(name)}", self.report)
        if gap := self.gaps.get(name):
            if "value" not in won:
                self.report.add(gap)
                self.doubtful.add(name)
            elif not any(field == "set" for field, _ in given):
                self.report.add(gap._replace(severity="warning", hint="the model's own value is used"))
        if name in self.needs_value and "value" not in won and name not in self.doubtful:
            self.report.error(
                f"{spell(name)} needs a value", self.needs_value[name], f"add: set {spell(name)} = ..."
            )
        places = {field: claim.place for field, claim in won.items()}
        values = {field: claim.value for field, claim in won.items()}
        if values.get("bias") == "?":
            values |= {"bias": 0.0, "learns_bias": True}
        return Concept(name, place, places, **values)

    def _layer_order(self) -> tuple[str, ...]:
        """A file's own layers keep their order. An included layer stands where its `use` line does."""
        orders: list[list[str]] = []
        for file, layers in zip(self.files, self.layers, strict=True):
            for first, second in pairwise(sorted(layers, key=lambda layer: layer.text)):
                if first.text == second.text:
                    given_twice(f"the layer {spell(first.text)}", first.span, second.span, self.report)
            for layer in layers:
                if layer.text in self.declared:
                    self.report.error(
                        f"{spell(layer.text)} names a layer and a concept", layer.span, "rename one"
                    )
            own = {layer.text: layer.span.start for layer in layers}
            position: dict[str, tuple[int, float]] = {name: (start, 0) for name, start in own.items()}
            for start, used in file.uses:
                # An included layer that follows one that this file places goes on following it.
                for rank, name in enumerate(orders[used], start=1):
                    start = own.get(name, start)
                    later = (own[other] for other in orders[used][rank:] if other in own)
                    position.setdefault(name, min([(start, rank), *((other, -1 / rank) for other in later)]))
            orders.append(sorted(position, key=position.__getitem__))
        return tuple(orders[-1])
