"""Reads the `fit` block, and takes from its data what learning will need."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import Place, Report, error
from cmlang.ir.learning import Fit, held_back
from cmlang.ir.maps import Bounds, Map
from cmlang.ir.settings import SQUASH_SHAPES, FitSettings, declared
from cmlang.resolve.data import Data
from cmlang.resolve.expectations import read_result_expectations
from cmlang.resolve.includes import File
from cmlang.resolve.lines import FIT, Lines
from cmlang.resolve.precedence import Claim, winners
from cmlang.resolve.settings import read_settings
from cmlang.tables.frame import Frame
from cmlang.text import counted, exact, spell

# Measured values may stray this far past a squash's ends and still count as being on its scale.
_NOISE = 0.05
# An inferred range reaches this share of the data's span beyond them, on each side.
_MARGIN = 0.25


def read_fit(files: Sequence[File], map: Map, data: Data, report: Report) -> tuple[Map, Fit | None]:
    """The map comes back with any ranges that its data give it."""
    blocks = [
        (None, Claim(owner, block, block.kind.span))
        for owner, file in enumerate(files)
        for block in file.lines.blocks
        if block.kind.text == "fit"
    ]
    written = winners(blocks, [file.overrides for file in files], lambda _: "the fit", report).get(None)
    lines = Lines(written.value.body if written else (), FIT, report)
    given = winners(
        read_settings(lines.settings, declared(FitSettings), 0, (), report), [frozenset()], str, report
    )
    settings = FitSettings(**{name: claim.value for name, claim in given.items()})
    expectations = read_result_expectations(lines, report)
    links, concepts = map.links, map.concepts
    if links.to_learn.any():
        first: Place = links.place(int(links.to_learn.argmax()))
    elif len(concepts.open_biases):
        first = concepts[concepts.open_biases[0]].places["bias"]
    else:
        return map, None
    place = written.place if written else first
    for name in (
        {"population", "generations"}.intersection(given)
        if settings.method in ("lasso", "least_squares")
        else ()
    ):
        report.warn(f"{name} does nothing under {settings.method}", given[name].place, "use method = genetic")
    source = data.chosen(settings.data, given["data"].place if "data" in given else place, "a fit block")
    frame, needed = (
        source.frame,
        _involved(map, {name for name in concepts.names if source.column_of(name) is not None}),
    )
    values = np.full((len(concepts), len(frame)), np.nan)
    for at in np.flatnonzero(needed).tolist():
        column = source.column_of(concepts.names[at])
        assert column is not None
        values[at] = frame.numbers(column, report)
    tested = held_back(settings.test, len(frame))
    if tested >= len(frame):
        message = f"this leaves none of the {counted(len(frame), 'row')} to learn from"
        raise error(message, given["test"].place, "test on fewer, such as 20%")
    is_test = frame.clock.last_rows(np.arange(len(frame)), tested)
    ranges = _inferred_ranges(map, values[:, ~is_test], place)
    if ranges:
        each = list(concepts.each)
        for at, bounds in ranges.items():
            each[at] = replace(each[at], range=bounds, places=each[at].places | {"inferred": place})
        map = replace(map, concepts=replace(concepts, each=tuple(each)))
    _warn_of_strays(map, values, source.frame, report)
    own = expectations if written and written.owner == len(files) - 1 else ()
    return map, Fit(settings, place, frame, values, needed, is_test, tuple(ranges), own)


def _involved(map: Map, with_column: set[str]) -> Flags:
    """The concepts with a column that the fit reads: its targets, and what feeds them or those with none."""
    links, concepts = map.links.take(map.links.present), map.concepts
    has_column = np.array([name in with_column for name in concepts.names])
    explained = concepts.marked(np.append(links.target[links.to_learn], concepts.open_biases))
    while True:
        read = explained | concepts.marked(links.source[explained[links.target]])
        if not (read & ~has_column & ~explained).any():
            return np.asarray(read & has_column)
        explained |= read & ~has_column


def _inferred_ranges(map: Map, values: Floats, place: Place) -> dict[int, Bounds]:
    """If one column is in real units, all without a range are taken to be, so that no unit matters."""
    concepts, settings = map.concepts, map.settings
    fed = concepts.marked(np.append(map.links.target, concepts.open_biases))
    spans, real_units = {}, False
    for at in np.flatnonzero(
        ~np.isnan(values).all(axis=1) & np.isinf(concepts.low) & ~map.selective
    ).tolist():
        shape = SQUASH_SHAPES[(concepts[at].squash or settings.default_squash).name]
        if shape.output and not (settings.dendritic and (map.anchored[at] or not fed[at])):
            low, high = float(np.nanmin(values[at])), float(np.nanmax(values[at]))
            bottom, top = shape.output if fed[at] else (-1.0, 1.0)
            outside = low < bottom - _NOISE or high > top + _NOISE
            real_units |= outside
            # A step function gives only its ends, so those are the data's own.
            margin = _MARGIN * (high - low) * np.isfinite(shape.slope) if high > low else abs(low) or 1.0
            if outside or np.isfinite(shape.slope):
                spans[at] = Bounds(float(f"{low - margin:.14g}"), float(f"{high + margin:.14g}"))
    return spans if real_units else {}


def _warn_of_strays(map: Map, values: Floats, frame: Frame, report: Report) -> None:
    concepts = map.concepts
    for at in np.flatnonzero(np.isfinite(concepts.low)).tolist():
        low, high = concepts.low[at], concepts.high[at]
        strays = np.flatnonzero(np.maximum(low - values[at], values[at] - high) > _NOISE * (high - low))
        if len(strays):
            name = concepts.names[at]
            ends = f"{exact(low)}..{exact(high)}"
            message = (
                f"the data have {counted(len(strays), 'value')} of {spell(name)} outside its range, {ends}"
            )
            place = frame.table.place(int(strays[0]), frame.column(name, None))
            report.warn(
                message,
                place,
                "check the unit, or give it a wider range",
            )
