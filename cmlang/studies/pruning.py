"""Pruning sets the weights of the links that matter least to 0."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import Report
from cmlang.engine.backends import BACKENDS
from cmlang.engine.batch import Batch
from cmlang.engine.dendritic import starting_state
from cmlang.engine.form import MatrixForm
from cmlang.ir.links import Links
from cmlang.ir.maps import Map, Prune
from cmlang.ir.panels import FROM_PANEL
from cmlang.ir.settings import MapSettings
from cmlang.studies.results import LinkResult

# Sizes are products, so two that are equal on paper may differ in their last digits.
_TIE = 1 - 1e-12


class PrunedMaps:
    """The model's map after pruning. Each group of members has links of its own to prune."""

    def __init__(self, whole: Map, prunes: Sequence[Prune]) -> None:
        self._whole, self._prunes = whole, prunes
        self._by_group: dict[str | None, Map] = {}
        self.own = self.under(whole.settings)

    def under(self, settings: MapSettings) -> Map:
        whole, group = self._whole, settings.members
        if group not in self._by_group:
            self._by_group[group] = pruned(whole.under(replace(whole.settings, members=group)), self._prunes)
        map = self._by_group[group]
        return map if map.settings == settings else replace(map, settings=settings)


def pruned(map: Map, prunes: Sequence[Prune]) -> Map:
    """Every line judges the unpruned map, so their order does not matter.

    Links that a network has replaced stay: they do not act, and `strongest` chooses by them.
    """
    if not prunes:
        return map
    links, size = map.links, link_sizes(map)
    dropped = np.zeros(len(links), dtype=bool)
    for prune in prunes:
        small = (
            size < _TIE * prune.amount if prune.by == "below" else _outside_top(map, size, int(prune.amount))
        )
        dropped |= small if prune.into is None else small & np.isin(links.target, prune.into)
    return replace(map, links=links.zeroed(dropped & ~links.selective & ~map.replaced))


def prunes_for(map: Map, chosen: Flags) -> list[Prune]:
    """Lines that drop the chosen links, and with each the links into its target that are no larger."""
    target, size, place = map.links.target, link_sizes(map), map.concepts[0].place
    largest = np.full(len(map.concepts), -np.inf)
    np.maximum.at(largest, target[chosen], size[chosen])
    kept = np.bincount(target[_TIE * size > largest[target]], minlength=len(largest))
    prunes = []
    for count in np.unique(kept[target[chosen]]).tolist():
        into = np.flatnonzero(np.isfinite(largest) & (kept == count))
        above_all = float(np.floor(1.01 * largest[into].max()) + 1)
        prunes.append(Prune("top" if count else "below", count or above_all, tuple(into.tolist()), place))
    return prunes


def standing(links: Links) -> Flags:
    """The rows to count, list and draw as links.

    A panel has a row for whatever any member drew, since another group or a draw may give it a weight.
    Where the running members' votes come to 0, their map has no link.
    """
    flags = links.present
    at_zero = flags & (links.weight == 0)
    flags[at_zero] = [stated != FROM_PANEL for stated in links.stated[at_zero]]
    return flags


def dropped_links(whole: Map, after: Map) -> list[LinkResult]:
    links, names = whole.links.take(standing(whole.links) & ~after.links.present), whole.concepts.names
    columns = (links.source.tolist(), links.target.tolist(), links.delay.tolist(), links.weight.tolist())
    return [
        {"from": names[source], "to": names[target], "after": delay, "weight": weight}
        for source, target, delay, weight in zip(*columns, strict=True)
    ]


def link_sizes(map: Map) -> Floats:
    """|weight|, under the dendritic rule times scale(source) / scale(target)."""
    links, concepts = map.links, map.concepts
    if not map.settings.dendritic:
        return np.abs(links.weight)
    width = concepts.high - concepts.low
    baseline = concepts.value
    if (np.isinf(width) & np.isnan(baseline)).any():
        form, report = MatrixForm(map), Report()
        for fault in form.start_faults():
            report.add(*fault.diagnostics)
        report.stop_on_errors()
        baseline = starting_state(form, Batch(form.stated_start[:, None], BACKENDS["auto"]))[0][:, 0]
    # A baseline that is 0 on paper can come out as the rounding of its terms.
    terms = np.bincount(
        links.target, np.abs(links.weight * np.nan_to_num(baseline)[links.source]), len(concepts)
    )
    zero = np.abs(baseline) <= np.where(np.isnan(concepts.value), 1e-14 * terms, 0.0)
    scale = np.where(np.isfinite(width), width, np.where(zero, 1.0, np.abs(baseline)))
    sizes: Floats = np.abs(links.weight) * scale[links.source] / scale[links.target]
    return sizes


def _outside_top(map: Map, size: Floats, count: int) -> Flags:
    """Links are sorted by target, so each target's sizes are one stretch."""
    target = map.links.target
    descending = size[np.lexsort((-size, target))]
    last_kept = (
        np.minimum(np.searchsorted(target, target) + count, np.searchsorted(target, target, "right")) - 1
    )
    outside: Flags = size < _TIE * descending[last_kept]
    return outside
