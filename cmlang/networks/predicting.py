"""A trained network's answers for the rows of a table, and for the steps after them."""

from typing import Any, TypedDict

import numpy as np

from cmlang.arrays import Flags, Floats, Ints
from cmlang.diagnostics import Report, error
from cmlang.networks.coding import Coding, gaps_in
from cmlang.networks.kinds import kind_named
from cmlang.networks.training import Trained
from cmlang.tables.frame import Clock, Frame
from cmlang.tables.timeline import following
from cmlang.text import counted, listed, spell


class Predictions(TypedDict):
    """`predictions` has a list for each column, with None for a row that has no answer."""

    rows: list[str]
    predictions: dict[str, list[Any]]


def _columns(coding: Coding, frame: Frame, report: Report) -> dict[str, Any]:
    columns = {}
    for name in dict.fromkeys(each.column for each in coding.inputs):
        column = frame.find(coding.headers[name])
        column = frame.column(name, frame.place) if column is None else column
        columns[name] = frame.words(column) if name in coding.words else frame.numbers(column, report).copy()
    return columns


def _extended(frame: Frame, columns: dict[str, Any], ahead: int) -> tuple[Clock, list[str]]:
    """Adds empty rows after each series to `columns`, and gives the longer clock and their labels."""
    series, step = frame.clock
    order = np.lexsort((step, series))
    last = order[np.append(np.diff(series[order]) > 0, True)]
    for name, column in columns.items():
        columns[name] = np.append(
            column, np.full(len(last) * ahead, None if column.dtype == object else np.nan)
        )
    steps = (step[last, None] + np.arange(1, ahead + 1)).ravel()
    names = frame.table.texts(frame.series_column) if frame.series_column is not None else [""] * len(frame)
    labels = [
        f"{names[row]} {label}".strip()
        for row in last.tolist()
        for label in following(
            frame.stamps if frame.index_column is not None else [], frame.stamps[row], ahead
        )
    ]
    return Clock(np.append(series, np.repeat(series[last], ahead)), np.append(step, steps)), labels


def predict(trained: Trained, frame: Frame, ahead: int, report: Report) -> Predictions:
    """Where a lagged target is not known, its own prediction stands in."""
    coding, labels = trained.coding, frame.labels
    columns, rows = _columns(coding, frame, report), np.arange(len(frame))
    clock = Clock(0 * rows, rows)
    if ahead or any(each.lag for each in coding.inputs):
        frame.require_sequences()
        clock = frame.clock
    if ahead:
        _check_known_ahead(coding, ahead, frame)
        clock, labels = _extended(frame, columns, ahead)
    raw, chained = _filled_in(trained, columns, clock)
    wanted = slice(len(frame) if ahead else 0, None)
    raw, chained = raw[wanted], chained[wanted]
    known: Flags = ~np.asarray(np.isnan(raw).any(axis=1))
    if not known.all():
        lacking = listed([coding.names[at] for at in np.flatnonzero(np.isnan(raw).any(axis=0))], "or", most=6)
        hint = "each row needs every input, with its earlier rows for a lag, and only words that training met"
        if not known.any():
            raise error(f"no row can be answered, for lack of {lacking}", frame.place, hint)
        report.warn(
            f"there is no answer for {counted(int((~known).sum()), 'row')}, for lack of {lacking}",
            frame.place,
            hint,
        )
    found = _answers(trained, raw[known])
    for name, values in (
        kind_named(trained.kind).columns(trained.state, coding, coding.coded(raw[known])).items()
    ):
        # An interval is for one step from known values, and would be too narrow further on.
        found[f"{name} ({trained.kind})" if name in found else name] = [
            None if further and name in ("low", "high") else value
            for value, further in zip(values, chained[known].tolist(), strict=True)
        ]
    # A table's rows are answered in its own order, whatever their order in time.
    order = np.arange(len(raw)) if ahead else np.argsort(frame.table.rows)
    return Predictions(
        rows=[labels[row] for row in order.tolist()],
        predictions={name: _spread_out(values, known, order) for name, values in found.items()},
    )


def _spread_out(values: list[Any], known: Flags, order: Ints) -> list[Any]:
    column = np.full(len(known), None)
    column[known] = [
        None if isinstance(value, float) and not np.isfinite(value) else value for value in values
    ]
    return list(column[order])


def _answers(trained: Trained, raw: Floats) -> dict[str, list[Any]]:
    coding = trained.coding
    if not coding.targets:
        return {}
    with np.errstate(over="ignore", invalid="ignore"):
        answers = trained.answer(raw)
    if coding.classes:
        return {coding.targets[0]: [coding.classes[at] for at in answers.argmax(axis=1).tolist()]}
    return dict(zip(coding.targets, answers.T.tolist(), strict=True))


def _filled_in(trained: Trained, columns: dict[str, Any], clock: Clock) -> tuple[Floats, Flags]:
    """The inputs of every row, and which rows lean on predictions."""
    coding, everything = trained.coding, np.arange(len(clock.step))
    raw = coding.raw(columns, clock, everything)
    pending: Flags = np.asarray(np.isnan(raw).any(axis=1))
    chained, fresh = pending.copy(), np.flatnonzero(~pending)
    fed_back = [name for name in coding.targets if name in columns]
    while fed_back and len(fresh) and pending.any():
        for name, answers in _answers(trained, raw[fresh]).items():
            if name in fed_back:
                gaps = gaps_in(columns[name][fresh])
                columns[name][fresh[gaps]] = np.array(answers, dtype=columns[name].dtype)[gaps]
        waiting = np.flatnonzero(pending)
        raw[waiting] = coding.raw(columns, clock, waiting)
        fresh = waiting[np.isfinite(raw[waiting]).all(axis=1)]
        pending[fresh] = False
    return raw, chained


def _check_known_ahead(coding: Coding, ahead: int, frame: Frame) -> None:
    for each in coding.inputs:
        if each.column not in coding.targets and each.lag < ahead:
            message = f"the input {each.name} is not known {counted(each.lag + 1, 'step')} ahead"
            hint = (
                f"give a table whose last rows have the values of {spell(each.column)} to come, and no target"
            )
            raise error(message, None, hint)
