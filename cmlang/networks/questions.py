"""The rows that a trained network is asked about, with the earlier rows that their lags reach."""

from typing import Any, NamedTuple

import numpy as np

from cmlang.arrays import Ints, group_positions
from cmlang.diagnostics import Report, error
from cmlang.networks.coding import Coding, gaps_in
from cmlang.tables.frame import Clock, Frame, clock_of
from cmlang.tables.timeline import Stamp, following
from cmlang.text import counted, listed, spell


class Questions(NamedTuple):
    """`rows` are those of `columns` and `clock` that get an answer, in the order of their `labels`."""

    columns: dict[str, Any]
    clock: Clock
    rows: Ints
    labels: list[str]


def with_targets(coding: Coding) -> Coding:
    """For a kind that takes the targets as a cue too. They come after its inputs."""
    return coding._replace(inputs=(*coding.inputs, *coding.outputs))


def questions_of(
    coding: Coding, frame: Frame, own: Frame, ahead: int, report: Report, partial: bool = False
) -> Questions:
    """A table's rows in the file's order, or else the `ahead` steps after each of its series.

    A `partial` table may lack any column.
    """
    lagged, rows = any(each.lag for each in coding.inputs), np.argsort(frame.table.rows)
    columns = _columns(coding, frame, report, partial)
    stamps, series = list(frame.stamps) if frame.is_timed else None, list(frame.series)
    if lagged or ahead:
        frame.require_sequences()
    if lagged and frame is not own and len(past := _history(coding, frame, own, report)):
        earlier = _columns(coding, own, Report())
        columns = {name: np.append(earlier[name][past], column) for name, column in columns.items()}
        if stamps is not None and own.is_timed:
            stamps, series = [*own.stamps, *stamps], [*own.series, *series]
            whole = clock_of(stamps, series)
        else:
            stamps, whole = None, _in_a_row(own, frame)
        kept = np.append(past, len(own) + np.arange(len(frame)))
        clock, rows = Clock(whole.series[kept], whole.step[kept]), rows + len(past)
    else:
        clock = frame.clock
    if ahead:
        return _ahead(coding, frame, stamps or [], columns, clock, ahead)
    return Questions(columns, clock, rows, [frame.labels[row] for row in np.argsort(frame.table.rows)])


def _find(coding: Coding, frame: Frame, name: str) -> int | None:
    column = frame.aliases[name] if name in frame.aliases else frame.find(coding.headers[name])
    return frame.find(name) if column is None else column


def _empty(coding: Coding, name: str, count: int) -> Any:
    return np.full(count, None if name in coding.words else np.nan)


def _columns(coding: Coding, frame: Frame, report: Report, partial: bool = False) -> dict[str, Any]:
    """A table need not have the target, even if its lags are inputs."""
    columns, absent = {}, []
    for name in dict.fromkeys(each.column for each in coding.inputs):
        column = _find(coding, frame, name)
        if column is None and (partial or name in coding.targets):
            absent += [spell(name)] * (name not in coding.targets)
            columns[name] = _empty(coding, name, len(frame))
            continue
        column = frame.column(coding.headers[name], frame.place) if column is None else column
        columns[name] = frame.words(column) if name in coding.words else frame.numbers(column, report).copy()
    if 0 < len(absent) < len(columns.keys() - coding.targets):
        message = f"the table has no column {listed(absent, 'or', most=6)}, so those cells are recalled"
        report.warn(message, frame.place, "if it should have, check the header's spelling")
    return columns


def _history(coding: Coding, frame: Frame, own: Frame, report: Report) -> Ints:
    """The rows of the network's own data that came before the table's, in the same series.

    With no index to tell, a table continues the data only if its first row has no target.
    """
    names = set(frame.series)
    rows = [row for row, name in enumerate(own.series) if name in names]
    if frame.is_timed and own.is_timed:
        if type(frame.stamps[0]) is not type(own.stamps[0]):
            return np.zeros(0, dtype=np.intp)
        clock = clock_of([*own.stamps, *frame.stamps], [*own.series, *frame.series])
        starts = np.full(clock.series.max() + 1, clock.step.max())
        np.minimum.at(starts, clock.series[len(own) :], clock.step[len(own) :])
        rows = [row for row in rows if clock.step[row] < starts[clock.series[row]]]
    else:
        targets = [column for name in coding.targets if (column := _find(coding, frame, name)) is not None]
        if not (rows and coding.targets) or not all(gaps_in(frame.words(each))[0] for each in targets):
            return np.zeros(0, dtype=np.intp)
        message = f"these rows are taken to follow the last row of {spell(own.name)}"
        report.warn(message, frame.place, "to say when they are, give both tables an index such as year")
    return np.array(rows, dtype=np.intp)


def _in_a_row(own: Frame, frame: Frame) -> Clock:
    """The data's rows, and then the table's, each series going on from its last step."""
    series = clock_of(None, [*own.series, *frame.series]).series
    ends = np.zeros(series.max() + 1, dtype=np.intp)
    np.maximum.at(ends, series[: len(own)], own.clock.step + 1)
    return Clock(series, np.append(own.clock.step, ends[series[len(own) :]] + frame.clock.step))


def _ahead(
    coding: Coding, frame: Frame, stamps: list[Stamp], columns: dict[str, Any], clock: Clock, ahead: int
) -> Questions:
    """Of the steps to come, only the series and an index of numbers are known. The table's rows are last."""
    offset, (series, step) = len(clock.step) - len(frame), frame.clock
    last = np.array([rows[step[rows].argmax()] for rows in group_positions(series, series.max() + 1)])
    times = {stamp: following(stamps, stamp, ahead) for stamp in {frame.stamps[row] for row in last}}
    names = frame.table.texts(frame.series_column) if frame.series_column is not None else [""] * len(frame)
    coming = [(names[row], time) for row in last.tolist() for time in times[frame.stamps[row]]]
    for name, values in columns.items():
        column, added = _find(coding, frame, name), _empty(coding, name, len(coming))
        lag = min(each.lag for each in coding.inputs if each.column == name)
        counts_on = len(set(stamps)) > 1 and isinstance(stamps[0], float) and name not in coding.words
        if column is not None and column == frame.series_column:
            added = np.repeat(values[offset + last], ahead)
        elif column is not None and column == frame.index_column and counts_on:
            added = np.array([float(time) for _, time in coming])
        elif name not in coding.targets and lag < ahead:
            message = f"the input {spell(name)} is not known {counted(lag + 1, 'step')} ahead"
            raise error(message, None, f"leave out --ahead, and give a table of the {spell(name)} to come")
        columns[name] = np.append(values, added)
    steps = (clock.step[offset + last, None] + np.arange(1, ahead + 1)).ravel()
    longer = Clock(
        np.append(clock.series, np.repeat(clock.series[offset + last], ahead)), np.append(clock.step, steps)
    )
    rows = len(clock.step) + np.arange(len(coming))
    return Questions(columns, longer, rows, [" ".join(pair).strip() for pair in coming])
