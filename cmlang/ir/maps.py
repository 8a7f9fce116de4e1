"""Concepts, and the map that they make with links and settings."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import Place
from cmlang.ir.links import Links
from cmlang.ir.panels import Panel
from cmlang.ir.settings import MapSettings, Squash


class Bounds(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Concept:
    name: str
    place: Place = field(compare=False)
    # Where each option was given, by the name of its field.
    places: dict[str, Place] = field(compare=False, default_factory=dict)
    label: str | None = None
    value: float | None = None
    range: Bounds | None = None
    held: bool = False
    bias: float | None = None
    learns_bias: bool = field(compare=False, default=False)
    squash: Squash | None = None
    threshold: float | None = None
    by: str | None = None
    unit: str | None = None
    group: str | None = None
    note: str | None = None
    position: tuple[float, float] | None = None
    layer: str | None = None
    # Its values before the start, the latest first. NaN is a gap.
    history: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Concepts:
    """Sorted by name, so that the order of lines changes no sum. `listing` is the order of declaration.

    In the columns, NaN stands for "not given".
    """

    each: tuple[Concept, ...]
    listing: Ints
    layers: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.each)

    def __getitem__(self, concept: int) -> Concept:
        return self.each[concept]

    @cached_property
    def names(self) -> list[str]:
        return [concept.name for concept in self.each]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: concept for concept, name in enumerate(self.names)}

    @cached_property
    def value(self) -> Floats:
        return np.array([concept.value for concept in self.each], dtype=float)

    @cached_property
    def bias(self) -> Floats:
        return np.array([concept.bias for concept in self.each], dtype=float)

    @cached_property
    def open_biases(self) -> Ints:
        """The concepts with `bias ?`."""
        return np.flatnonzero([concept.learns_bias for concept in self.each])

    @cached_property
    def by_network(self) -> Ints:
        return np.flatnonzero([concept.by is not None for concept in self.each])

    @cached_property
    def threshold(self) -> Floats:
        return np.array([concept.threshold for concept in self.each], dtype=float)

    @cached_property
    def low(self) -> Floats:
        return np.array([concept.range.low if concept.range else -np.inf for concept in self.each])

    @cached_property
    def high(self) -> Floats:
        return np.array([concept.range.high if concept.range else np.inf for concept in self.each])

    @cached_property
    def held(self) -> Flags:
        return np.array([concept.held for concept in self.each], dtype=bool)

    @cached_property
    def level(self) -> Ints:
        """The position of each concept's layer, or -1."""
        levels: dict[str | None, int] = {layer: level for level, layer in enumerate(self.layers)}
        return np.array([levels.get(concept.layer, -1) for concept in self.each], dtype=np.intp)

    @cached_property
    def own_squashes(self) -> dict[int, Squash]:
        return {at: concept.squash for at, concept in enumerate(self.each) if concept.squash}

    @cached_property
    def histories(self) -> dict[int, tuple[float, ...]]:
        return {at: concept.history for at, concept in enumerate(self.each) if concept.history}

    def marked(self, concepts: Ints) -> Flags:
        flags = np.zeros(len(self), dtype=bool)
        flags[concepts] = True
        return flags


class JointError(NamedTuple):
    """The error of one concept's learned weights, as a multivariate t.

    Its scale is root @ root.T, and it has `spare` degrees of freedom.
    The rows are the links with these `keys`, and then its bias if there is one row more.
    """

    concept: int
    keys: Ints
    spare: int
    root: Floats
    mean: Floats
    low: Floats
    high: Floats


class Predictor(Protocol):
    """From inputs x runs, a value for each run: by one of its `members`, or by all for None or -1."""

    members: int
    smooth: bool

    def __call__(self, inputs: Floats, members: Ints | None) -> Floats: ...


class Prediction(NamedTuple):
    """Input k is `sources[k]` as it was `lags[k]` steps ago. Training met it within `low[k]`..`high[k]`.

    `examples` is inputs x some of the training rows, evenly spaced.
    """

    concept: int
    network: str
    sources: Ints
    lags: Ints
    low: Floats
    high: Floats
    predictor: Predictor
    examples: Floats


@dataclass(frozen=True, eq=False)
class Map:
    concepts: Concepts
    links: Links
    settings: MapSettings
    panels: tuple[Panel, ...] = ()
    errors: tuple[JointError, ...] = ()
    # Empty until the networks are trained. Each then takes the place of its concept's incoming links.
    predictions: tuple[Prediction, ...] = ()

    def under(self, settings: MapSettings) -> "Map":
        """With other settings, and so perhaps with the links of another group of members."""
        links = self.links
        for panel in self.panels if settings.members != self.settings.members else ():
            links = panel.applied_to(links, settings.members)
        return replace(self, links=links, settings=settings)

    def overridden_by(self, links: Links) -> "Map":
        return replace(self, links=self.links.overridden_by(links)) if len(links) else self

    @cached_property
    def selective(self) -> Flags:
        return self.concepts.marked(self.links.target[self.links.selective])

    @cached_property
    def predicted(self) -> Flags:
        return self.concepts.marked(np.array([each.concept for each in self.predictions], dtype=np.intp))

    @cached_property
    def replaced(self) -> Flags:
        """The links whose place a network has taken."""
        return self.predicted[self.links.target]

    @cached_property
    def reads(self) -> tuple[Ints, Ints, Ints]:
        """The source, target and lag of every input of every prediction."""
        table = [
            [each.sources, np.full(len(each.lags), each.concept), each.lags] for each in self.predictions
        ]
        sources, targets, lags = np.hstack([np.zeros((3, 0), dtype=np.intp), *table])
        return sources, targets, lags

    @cached_property
    def anchored(self) -> Flags:
        """Concepts with a value and no bias: observed, or drivers if no link line feeds them."""
        return (
            ~np.isnan(self.concepts.value) & np.isnan(self.concepts.bias) & ~self.selective & ~self.predicted
        )

    @cached_property
    def drivers(self) -> Flags:
        return self.anchored & ~self.concepts.marked(self.links.target)


@dataclass(frozen=True)
class Prune:
    by: Literal["below", "top"]
    amount: float
    into: tuple[int, ...] | None
    place: Place = field(compare=False)
