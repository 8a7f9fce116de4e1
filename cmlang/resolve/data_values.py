"""What a model takes from its data: `set from DATA at ROW` and `hold X from DATA`."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cmlang import limits
from cmlang.diagnostics import CmError, Diagnostic, Place, Span, error
from cmlang.ir.blocks import When
from cmlang.ir.settings import MapSettings
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.data_sources import DataSource
from cmlang.syntax.tree import Number
from cmlang.tables.grid import text_of
from cmlang.tables.timeline import Stamp, is_called, positions, shown
from cmlang.text import listed, spell

_ONE_SERIES = "keep one series with a where line in the data block"


class RowValue(NamedTuple):
    """`history` runs back from the step before, with NaN for a gap. `gap` says why there is no `value`.

    `later_years` are those of the rows that follow, where the index has numbers or dates.
    """

    concept: str
    value: float
    history: tuple[float, ...]
    place: Place
    gap: Diagnostic | None
    later_years: frozenset[float]


def row_values(source: DataSource, cursor: Cursor) -> Iterator[RowValue]:
    """The cursor stands before `at`."""
    cursor.expect("at")
    name = cursor.number() if isinstance(cursor.next, Number) else cursor.text()
    written = cursor.last
    cursor.end()
    rows = [row for row, stamp in enumerate(source.stamps) if is_called(stamp, name)]
    if not rows:
        raise error(f"{spell(source.name)} has no row {written.text}", written, _rows_hint(source))
    if len(rows) > 1:
        hint = (
            'name one date, as in at "2019-12-31"'
            if source.stamps[rows[0]] != source.stamps[rows[1]]
            else _ONE_SERIES
        )
        raise error(f"{len(rows)} rows of {spell(source.name)} are at {written.text}", written, hint)
    series = [row for row, name in enumerate(source.series) if name == source.series[rows[0]]]
    sequence = series[: series.index(rows[0]) + 1]
    _refuse_repeats(source, sequence)
    # Later rows show the spacing too: 2017 is two steps before 2019 if 2020 follows.
    steps = np.array(positions(list(dict.fromkeys(source.stamps[row] for row in series)))[: len(sequence)])
    ago = steps[-1] - steps
    recent = ago <= limits.DELAY
    years = [_year_of(source.stamps[row]) for row in series[len(sequence) - 1 :]]
    later = frozenset(year for year in years if not isinstance(year, str) and year != years[0])
    owners: dict[int, str] = {}
    for concept in source.labels:
        if (column := source.column_of(concept)) is None:
            continue
        if (other := owners.setdefault(column, concept)) != concept:
            message = (
                f"the column {source.table.header[column]} fits both {spell(other)} and {spell(concept)}"
            )
            raise error(
                message,
                source.table.header_place(column),
                "give it to one, with a column line in the data block",
            )
        path = np.full(ago[recent].max() + 1, np.nan)
        path[ago[recent]] = source.table.numbers(column)[sequence][recent]
        gap = (
            _not_a_number(source, concept, rows[0], column, f"or add: set {spell(concept)} = ...")
            if np.isnan(path[0])
            else None
        )
        place = source.table.place(rows[0], column)
        yield RowValue(concept, float(path[0]), tuple(path[1:].tolist()), place, gap, later)
    if not owners:
        hint = f'{source.columns_hint("")}; a data block can match them, as in column AR = "Reputation"'
        raise error(f"no column of {spell(source.name)} matches a concept's name or label", cursor.line, hint)


def _year_of(stamp: Stamp) -> float | str:
    return stamp.year if isinstance(stamp, datetime) else stamp


def _rows_hint(source: DataSource) -> str:
    span = f"its rows run from {shown(source.stamps[0])} to {shown(source.stamps[-1])}"
    return span + (
        "; to name them by a column, use a data block with index = year" * (source.index_column is None)
    )


def _refuse_repeats(source: DataSource, rows: list[int]) -> None:
    seen = set()
    for row in rows:
        if source.stamps[row] in seen:
            place = source.table.place(row, source.index_column or 0)
            raise error(
                f"a second row is at {shown(source.stamps[row])}", place, f"take it out, or {_ONE_SERIES}"
            )
        seen.add(source.stamps[row])


def held_path(
    source: DataSource, concept: str, when: When | None, settings: MapSettings, line: Span
) -> Iterator[tuple[range, float, Place]]:
    """The times, value and cell of each stretch of a `hold X from DATA`."""
    column = source.column_of(concept)
    if column is None:
        raise error(
            f"{spell(source.name)} has no column for {spell(concept)}", line, source.columns_hint(concept)
        )
    if len(set(source.series)) > 1:
        raise error(
            f"{spell(source.name)} has the series {listed(sorted(set(source.series)))}", line, _ONE_SERIES
        )
    _refuse_repeats(source, list(range(len(source.stamps))))
    row_at = (_rows_by_period if settings.dendritic else _rows_by_step)(source, when, settings, line)
    values = source.table.numbers(column)
    for times, row in row_at:
        place = source.table.place(row, column)
        if np.isnan(values[row]):
            raise CmError([_not_a_number(source, concept, row, column, "or limit the hold with at")])
        yield times, float(values[row]), place


def _not_a_number(source: DataSource, concept: str, row: int, column: int, other_cure: str) -> Diagnostic:
    text = text_of(source.table.cells(column)[row])
    found = f'"{text}" is not a number' if text else "this cell is empty"
    message = f"{found}, so it gives {spell(concept)} no value"
    return Diagnostic("error", message, source.table.place(row, column), f"fill it in, {other_cure}")


def _rows_by_period(
    source: DataSource, when: When | None, settings: MapSettings, line: Span
) -> list[tuple[range, int]]:
    """By number or year where the index has those, and otherwise one row for each period."""
    periods = when.times if when else settings.periods
    labels = list(map(_year_of, source.stamps))
    by_label = (
        source.index_column is not None and not isinstance(labels[0], str) and len(set(labels)) == len(labels)
    )
    if not by_label:
        periods_of_rows = periods if len(labels) == len(periods) else settings.periods
        if len(labels) != len(periods_of_rows):
            message = f"{spell(source.name)} has {len(labels)} rows for {len(periods)} periods"
            raise error(message, line, "give it a row for each, or an index column that holds the periods")
        labels = list(periods_of_rows)
    row_of = {label: row for row, label in enumerate(labels)}
    for period in (period for period in periods if period not in row_of):
        hint = f"{_rows_hint(source)}; change the periods, or limit the hold with at"
        raise error(f"{spell(source.name)} has no row for the period {period}", line, hint)
    return [(range(period, period + 1), row_of[period]) for period in periods]


def _rows_by_step(
    source: DataSource, when: When | None, settings: MapSettings, line: Span
) -> list[tuple[range, int]]:
    """The first row is for step 1, or the step that its index gives if that is 0 or no later than `at`.

    The last lasts while a run settles.
    """
    stamps, times = source.stamps, when.times if when else settings.times
    steps = positions(stamps)
    for row in (row for row in range(len(steps)) if steps[row] != row):
        place = source.table.place(row, source.index_column or 0)
        raise error(
            f"a row is missing before {shown(stamps[row])}", place, "a hold needs a value for each step"
        )
    first = 0 if stamps[0] == 0 else 1
    if when and isinstance(stamps[0], float) and stamps[0].is_integer() and 0 <= stamps[0] <= times.start:
        first = int(stamps[0])
    if (when or settings.steps) and first + len(stamps) < times.stop:
        message = f"{spell(source.name)} ends at step {first + len(stamps) - 1}, before step {times[-1]}"
        raise error(message, line, "add rows, or limit the hold with at")
    starts = [0, *range(first + 1, first + len(stamps))]
    stretches = (
        range(max(start, times.start), min(stop, times.stop))
        for start, stop in pairwise([*starts, times.stop])
    )
    return [(stretch, row) for row, stretch in enumerate(stretches) if stretch]
