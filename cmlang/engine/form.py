"""The matrix form of a map: its concepts as columns of numbers, and its links in stages."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.arrays import Flags, Floats, Ints, group_positions, number_distinct
from cmlang.diagnostics import CmError, error
from cmlang.engine.backends import Wiring
from cmlang.engine.graph import components, reachable
from cmlang.engine.loops import overflow, runaway_loops
from cmlang.engine.readers import Reader
from cmlang.ir.maps import Map
from cmlang.ir.settings import LINEAR, SQUASH_SHAPES, Squash
from cmlang.text import listed, spell


class Stage(NamedTuple):
    """Concepts that update together, and the links into them.

    The inputs of `wiring` are the rows `taps` of the signals. Those at `gates` feed selective links,
    and are read as on or off. Those at `changes` feed observed concepts, and are read less their start.
    `loop` says that the concepts read each other within a period.
    """

    concepts: Ints
    links: Ints
    wiring: Wiring
    taps: Ints
    gates: Ints
    changes: Ints
    loop: bool
    readers: tuple[Reader, ...]


class MatrixForm:
    """`links` holds those that act, which are the map's at `rows`. Each knows its concepts and its line.

    `sources` and `targets` are those of the links, and then of the predictions' inputs.
    With `drawn`, an uncertain link acts even if its nominal weight is 0.
    """

    def __init__(self, map: Map, drawn: bool = False) -> None:
        self.map = map
        self.concepts = concepts = map.concepts
        self.settings = settings = map.settings
        self.size = len(concepts)
        acting = map.links.present if drawn else map.links.weight != 0
        acting &= (settings.feedback | ~map.links.feedback) & ~(concepts.held | map.predicted)[
            map.links.target
        ]
        self.rows: Ints = np.flatnonzero(acting)
        self.links = links = map.links.take(acting)

        # Drawn weights have a row for each link, and then one for the bias of each of these concepts.
        learned = (each.concept for each in map.errors if drawn and len(each.mean) > len(each.keys))
        self.drawn_biases: Ints = np.fromiter((at for at in learned if not map.predicted[at]), np.intp)

        # After those comes a row for each of these ensembles, which says which member a draw uses.
        self.drawn_members = {
            each.network: each.predictor.members
            for each in sorted(map.predictions, key=lambda each: each.network)
            if drawn and each.predictor.members > 1
        }

        self.observed = map.anchored & settings.dendritic
        self.fixed = concepts.held | (map.drivers & (not settings.dendritic))
        self.squashes, self.squash_of = self._squash_table()
        self.linear: Flags = np.array([squash == LINEAR for squash in self.squashes])[self.squash_of]

        # A selective neuron is bivalent: count >= threshold exactly when count - ceil(threshold) + 1/2 > 0.
        exciting = np.bincount(links.target, links.selective & (links.weight > 0), self.size)
        threshold = np.where(np.isnan(concepts.threshold), exciting, concepts.threshold)
        self.bias: Floats = np.where(map.selective, 0.5 - np.ceil(threshold), np.nan_to_num(concepts.bias))

        # value in the user's units = offset + scale x value on the squash's scale
        self.ranged: Flags = np.isfinite(concepts.low)
        outputs = np.array([SQUASH_SHAPES[squash.name].output or (0, 1) for squash in self.squashes])
        bottom, top = outputs[self.squash_of].T
        mapped = self.ranged & ~self.linear
        self.scale: Floats = np.where(mapped, (concepts.high - concepts.low) / (top - bottom), 1.0)
        self.offset: Floats = np.where(mapped, concepts.low - self.scale * bottom, 0.0)

        # Signals are the concepts, then each (concept, delay) that a delayed link or a prediction reads.
        # Under an iterated rule the present signals are a step old already.
        read, predicted, read_lags = map.reads
        self.sources, self.targets = np.append(links.source, read), np.append(links.target, predicted)
        delays = np.append(links.delay, np.maximum(0, read_lags - (not settings.dendritic)))
        delayed = delays > 0
        lags, lag_of = number_distinct(self.sources[delayed] * (limits.DELAY + 1) + delays[delayed])
        self.lag_concept, self.lag_delay = np.divmod(lags, limits.DELAY + 1)
        self._signals = self.sources.copy()
        self._signals[delayed] = self.size + lag_of
        self.signal_of_link = self._signals[: len(links)]
        self.signal_concept = np.concatenate([np.arange(self.size), self.lag_concept])
        self.longest_delay = int(self.lag_delay.max(initial=0))
        self.past_cells = self.longest_delay * len(set(self.lag_concept.tolist()))

    def _squash_table(self) -> tuple[list[Squash], Ints]:
        table = {self.settings.default_squash: 0}
        squash_of = np.zeros(self.size, dtype=np.intp)
        for concept, squash in self.concepts.own_squashes.items():
            squash_of[concept] = table.setdefault(squash, len(table))
        # A prediction is taken as it is, unless its range puts it on the scale that iterated links read.
        unsquashed = self.map.predicted & (self.settings.dendritic | np.isinf(self.concepts.low))
        for chosen, squash in (
            (self.observed | unsquashed, LINEAR),
            (self.map.selective, Squash("bivalent")),
        ):
            if chosen.any():
                squash_of[chosen] = table.setdefault(squash, len(table))
        return list(table), squash_of

    @cached_property
    def stated_start(self) -> Floats:
        """Each concept's value, or else `start`, in the user's units."""
        unstated = self.offset + self.scale * (0.0 if self.settings.dendritic else self.settings.start)
        value = self.concepts.value
        return np.clip(np.where(np.isnan(value), unstated, value), self.concepts.low, self.concepts.high)

    @cached_property
    def middle(self) -> Floats:
        """The value above which a selective link counts its source as on, in the units that links read."""
        ranged, concepts = self.ranged, self.concepts
        low, high = np.where(ranged, concepts.low, 0.0), np.where(ranged, concepts.high, 1.0)
        # 0.4 is not above the middle of 0.1..0.7, although in binary it is by a last digit.
        middle: Floats = (low + high) / 2 + 1e-14 * np.maximum(np.abs(low), np.abs(high))
        return middle if self.settings.dendritic else (middle - self.offset) / self.scale

    @cached_property
    def histories(self) -> dict[int, Floats]:
        """The past of concepts that a delayed link reads, the latest first, in the units that links read."""
        lagged, pasts = set(self.lag_concept.tolist()), {}
        for concept, history in self.concepts.histories.items():
            if concept in lagged:
                past = np.array(history[: self.longest_delay])
                pasts[concept] = (
                    past if self.settings.dendritic else (past - self.offset[concept]) / self.scale[concept]
                )
        return pasts

    @cached_property
    def stages(self) -> list[Stage]:
        """One step or period, in the order of evaluation."""
        if not self.settings.dendritic:
            everything = np.arange(self.size), np.arange(len(self.links))
            return [self._stage(*everything, self._signals, loop=False)]
        return self._ordered(np.ones(self.size, dtype=bool), self._signals)

    @cached_property
    def start_stages(self) -> list[Stage]:
        """The dendritic start: concepts with no value, each link reading its source's history or start."""
        computed, source = np.isnan(self.concepts.value), self.sources
        return self._ordered(computed, np.where(computed[source], source, self._signals))

    def _ordered(self, updated: Flags, signals: Ints) -> list[Stage]:
        links = self.links
        instant = (signals < self.size) & updated[self.targets]
        parts = components(self.size, self.sources[instant], self.targets[instant])
        # Each loop is a stage of its own, and all other concepts of one depth share one.
        own = np.where(parts.loop, np.arange(1, len(parts.loop) + 1), 0)
        keys, stage_of_part = number_distinct(parts.depth * (self.size + 1) + own)
        stage_of = np.where(updated, stage_of_part[parts.label], -1)
        groups = zip(
            group_positions(stage_of, len(keys)),
            group_positions(stage_of[links.target], len(keys)),
            strict=True,
        )
        return [
            self._stage(concepts, incoming, signals, bool(parts.loop[parts.label[concepts[0]]]))
            for concepts, incoming in groups
            if len(concepts)
        ]

    def _stage(self, concepts: Ints, incoming: Ints, signals: Ints, loop: bool) -> Stage:
        readings = self.links.selective[incoming] + 2 * self.observed[self.links.target[incoming]]
        if len(concepts) == self.size and not (len(self.lag_delay) or readings.any()):
            inputs, columns = np.arange(self.size) * 3, signals[incoming]
        else:
            inputs, columns = number_distinct(signals[incoming] * 3 + readings)
        rows = np.searchsorted(concepts, self.links.target[incoming])
        wiring = Wiring(rows, columns, (len(concepts), len(inputs)))
        gates, changes = (np.flatnonzero(inputs % 3 == reading) for reading in (1, 2))
        return Stage(
            concepts, incoming, wiring, inputs // 3, gates, changes, loop, self._readers(concepts, signals)
        )

    def _readers(self, concepts: Ints, signals: Ints) -> tuple[Reader, ...]:
        """Each comes after those whose prediction of the same step it reads."""
        if not self.map.predicted[concepts].any():
            return ()
        read, predicted, lags = self.map.reads
        parts = components(self.size, read[lags == 0], predicted[lags == 0])
        first_row = len(self.links) + len(self.drawn_biases)
        rows = {network: first_row + at for at, network in enumerate(self.drawn_members)}
        return tuple(
            Reader(each, signals[len(self.links) :][predicted == each.concept], rows.get(each.network))
            for each in sorted(self.map.predictions, key=lambda each: parts.depth[parts.label[each.concept]])
            if each.concept in concepts
        )

    def overflow(self, burst: Flags, when: str, remembers: bool = False) -> CmError:
        """Blames a loop through a network if one feeds the concepts that burst, and else the links."""
        concepts, parts = self.concepts, components(self.size, self.sources, self.targets)
        looped = parts.label[self.sources] == parts.label[self.targets]
        suspects = concepts.marked(self.targets[looped]) & self.map.predicted
        suspects &= reachable(burst, self.targets, self.sources)
        if not suspects.any():
            return overflow(concepts, self.links, burst, when, remembers)
        blamed, first = concepts[int(suspects.argmax())], concepts.names[int(burst.argmax())]
        members = np.flatnonzero(parts.label == parts.label[suspects.argmax()]).tolist()
        message = (
            f"{spell(first)} overflows {when}, and is fed by a loop of "
            f"{listed([spell(concepts.names[at]) for at in members], most=6)}, "
            f"through the network {spell(blamed.by or '')}"
        )
        return error(
            message, blamed.places["by"], "weaken a link of that loop, or give a concept in it a range"
        )

    def faults(self) -> list[CmError]:
        """What makes this map impossible to run, as far as that shows without running it."""
        links, faults = self.links, []
        if self.past_cells > limits.RUN_CELLS:
            message = f"delayed concepts x the longest delay is past the limit of {limits.RUN_CELLS:,}"
            faults.append(
                error(message, links.place(int(links.delay.argmax())), "shorten the longest delays")
            )
        if self.settings.dendritic:
            instant = self.linear[links.source] & self.linear[links.target] & (links.delay == 0)
            faults += (
                runaway_loops(self.concepts, links.take(instant), "without delay") or self.start_faults()
            )
        return faults

    def start_faults(self) -> list[CmError]:
        """At the start no delay parts the concepts that have no value, so their loops must be stable too."""
        computed = self.linear & np.isnan(self.concepts.value)
        links = self.links.take(computed[self.links.source] & computed[self.links.target])
        return runaway_loops(self.concepts, links, "with no starting value")
