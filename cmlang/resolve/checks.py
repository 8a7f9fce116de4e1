"""Checks that need a whole map: they depend on its rule, its squashes and its links together."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from cmlang import limits
from cmlang.diagnostics import Place, Report, Span
from cmlang.engine.form import MatrixForm
from cmlang.ir.blocks import When
from cmlang.ir.links import Links
from cmlang.ir.maps import Concepts, Map
from cmlang.ir.panels import EVERYONE
from cmlang.ir.settings import LINEAR, MapSettings
from cmlang.resolve.link_ranks import first_of_each_line, link_name
from cmlang.resolve.precedence import given_twice
from cmlang.text import counted, exact, one_of, spell

_NEEDS_DENDRITIC = "add the line: rule = dendritic"


def check_settings(settings: MapSettings, own: Mapping[str, Place], report: Report) -> None:
    """`own` are the settings that this very file or block gives."""
    if not report.settings_sound:
        return
    if settings.dendritic:
        if "steps" in own:
            report.error(
                "a dendritic map runs for its periods, not steps", own["steps"], "write periods = 1..10"
            )
        if "start" in own:
            report.warn("start does nothing in a dendritic map", own["start"], "give concepts their values")
    elif "periods" in own:
        report.error("periods need the dendritic rule", own["periods"], f"{_NEEDS_DENDRITIC}; or use steps")


def check_map(map: Map, places: Mapping[str, Place], report: Report) -> None:
    """`places` has the line of each setting that is in force."""
    concepts, settings = map.concepts, map.settings
    values, low = concepts.value, concepts.low
    doubtful = np.where(np.isfinite(low), (values < low) | (values > concepts.high), np.abs(values) > 1)
    for at in np.flatnonzero(doubtful).tolist():
        check_value(map, at, float(values[at]), concepts[at].places["value"], report)
    _check_history(map, report)
    groups = sorted({EVERYONE}.union(*(panel.groups for panel in map.panels)))
    if settings.members is not None and (settings.members not in groups or not map.panels):
        hint = (
            one_of(settings.members, groups) if groups[1:] else "a panel's use line names one: group anglers"
        )
        report.error(f"no panel has a group {spell(settings.members)}", places["members"], hint)
    if report.settings_sound:
        (_check_dendritic if settings.dendritic else _check_iterated)(map, places, report)


def _check_history(map: Map, report: Report) -> None:
    """Only as far back as a link reads it."""
    if not map.concepts.histories:
        return
    longest = np.zeros(len(map.concepts), dtype=np.intp)
    np.maximum.at(longest, map.links.source, map.links.delay)
    for at, history in map.concepts.histories.items():
        name, place = spell(map.concepts.names[at]), map.concepts[at].places["history"]
        for ago, value in enumerate(history[: longest[at]], start=1):
            if np.isnan(value):
                when = f"{counted(ago, 'step')} before the start"
                message = f"the data lack {name} for {when}, which a delayed link reads"
                report.warn(message, place, "its starting value stands in")
            else:
                check_value(map, at, value, place, report)


def check_panel_names(map: Map, report: Report) -> None:
    for first, second in pairwise(sorted(map.panels, key=lambda panel: panel.name)):
        if first.name == second.name:
            given_twice(f"the panel {spell(first.name)}", first.place, second.place, report)


def _check_dendritic(map: Map, places: Mapping[str, Place], report: Report) -> None:
    concepts = map.concepts
    for at in np.flatnonzero(concepts.held & np.isnan(concepts.value)).tolist():
        name = spell(concepts.names[at])
        if concepts.names[at] not in report.doubtful:
            report.error(
                f"{name} is held, but has no value", concepts[at].places["held"], f"write {name} = ..."
            )
    for at, squash in concepts.own_squashes.items():
        if map.anchored[at] and squash != LINEAR:
            message = (
                f"{spell(concepts.names[at])} has a value and no bias, so it is observed and takes no squash"
            )
            report.error(
                message, concepts[at].places["squash"], "drop the squash, or add bias 0 to compute it"
            )
    if len(concepts) * len(map.settings.periods) > limits.RUN_CELLS:
        message = f"concepts x periods is past the limit of {limits.RUN_CELLS:,}"
        report.error(message, places["periods"], "use fewer periods")


def _check_iterated(map: Map, places: Mapping[str, Place], report: Report) -> None:
    concepts, settings = map.concepts, map.settings
    if concepts.layers:
        inside = next((each.places["layer"] for each in concepts.each if each.layer), None)
        report.error("layers need the dendritic rule", places.get("rule") or inside, _NEEDS_DENDRITIC)
    if abs(settings.start) > 1 and settings.default_squash != LINEAR:
        report.error(
            "start is outside -1..1", places["start"], "it is on the squash's scale, not in your units"
        )
    if settings.rule == "rescaled":
        squashes = [(settings.default_squash, places.get("squash"))]
        squashes += [(squash, concepts[at].places["squash"]) for at, squash in concepts.own_squashes.items()]
        for squash, place in squashes:
            if squash.name not in ("sigmoid", "bivalent"):
                hint = "use sigmoid or bivalent, or rule = modified"
                report.error(f"the rescaled rule does not work with {squash.name}", place, hint)


def check_value(map: Map, at: int, value: float, place: Place, report: Report) -> None:
    concept = map.concepts[at]
    if concept.range:
        low, high = concept.range
        if not low <= value <= high:
            message = (
                f"{exact(value)} is outside the range of {spell(concept.name)}, {exact(low)}..{exact(high)}"
            )
            hint = "change the value, or widen the range"
            if "inferred" in concept.places:
                hint = "that range comes from the training rows; give the concept a wider one, with in"
            report.error(message, place, hint)
    elif (
        abs(value) > 1
        and report.settings_sound
        and concept.name not in report.doubtful
        and not concept.by
        and not map.settings.dendritic
        and (concept.squash or map.settings.default_squash) != LINEAR
    ):
        example = f"{exact(min(0, 2 * value))}..{exact(max(0, 2 * value))}"
        hint = (
            f"give {spell(concept.name)} one, such as in {example}; or use real units with rule = dendritic"
        )
        report.error(f"{exact(value)} is outside -1..1, so {spell(concept.name)} needs a range", place, hint)


def check_layers(concepts: Concepts, links: Links, report: Report) -> None:
    level = concepts.level
    backward = (level[links.target] >= 0) & (level[links.target] < level[links.source])
    for link in first_of_each_line(links, backward & ~links.feedback & links.present):
        later, earlier = (spell(concepts.layers[level[end[link]]]) for end in (links.source, links.target))
        message = f"{link_name(concepts, links, link)} goes from the layer {later} back to {earlier}"
        report.error(message, links.place(link), "turn the arrow round, or add feedback if you mean it")


def check_neurons(map: Map, report: Report) -> None:
    concepts, links = map.concepts, map.links
    mixed = ~links.selective & links.present & map.selective[links.target]
    for link in first_of_each_line(links, mixed):
        other = int(np.argmax(links.selective & (links.target == links.target[link])))
        message = f"{spell(concepts.names[links.target[link]])} has both weighted and selective links"
        hint = "use one kind for each concept; a concept in between can join them"
        report.error(message, links.place(link), hint, ("this one is selective", links.place(other)))
    for at in np.flatnonzero(map.selective).tolist():
        for option in ("bias", "squash"):
            if place := concepts[at].places.get(option):
                message = f"{spell(concepts.names[at])} is a selective neuron, and takes no {option}"
                report.error(message, place, "it is 1 or 0 by its threshold")


def check_thresholds(map: Map, report: Report) -> None:
    for at in np.flatnonzero(~np.isnan(map.concepts.threshold) & ~map.selective).tolist():
        concept = map.concepts[at]
        message = f"{spell(concept.name)} has a threshold, but no selective link"
        report.error(message, concept.places["threshold"], "feed it with => or =|, or use bias")


def check_loops(map: Map, report: Report) -> None:
    if map.settings.dendritic or map.links.delay.any():  # no other map has such faults
        for fault in MatrixForm(map).faults():
            report.add(*fault.diagnostics)


def check_when(when: When | None, settings: MapSettings, report: Report, may_outlast: bool = False) -> None:
    times = settings.times
    if (
        when
        and report.settings_sound
        and (when.times[0] < times[0] or (when.times[-1] > times[-1] and not may_outlast))
    ):
        noun = "periods" if settings.dendritic else "steps"
        message = f"this is outside the {noun}, which are {times[0]}..{times[-1]}"
        report.error(message, when.place, f"choose from those, or change the setting {noun}")


def warn_of_old_starts(
    later_years: Mapping[Span, frozenset[float]], settings: MapSettings, report: Report
) -> None:
    """A `set from` line that was left as it stood when the periods moved on."""
    year = settings.periods.start - 1
    for line in (line for line, later in later_years.items() if settings.dendritic and year in later):
        message = f"this row is taken as the period before {year + 1}, although the data has one for {year}"
        report.warn(message, line, f"to start from that one, write: at {year}")
