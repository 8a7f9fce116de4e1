"""A trained network's answers for the rows of a table, and for the steps after them."""

from collections.abc import Sequence
from functools import cache
from itertools import compress
from math import isfinite
from typing import Any, NotRequired, TypedDict

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Input
from cmlang.networks.coding import Coding, gaps_in
from cmlang.networks.kinds import kind_named
from cmlang.networks.outside import OutsideInput, outside_inputs
from cmlang.networks.questions import Questions, questions_of, with_targets
from cmlang.networks.training import Trained
from cmlang.tables.frame import Clock, Frame, folded
from cmlang.text import counted, listed


class Predictions(TypedDict):
    """`predictions` has a list for each column, with None for a row that has no answer."""

    rows: list[str]
    predictions: dict[str, list[Any]]
    outside: NotRequired[list[OutsideInput]]


def predict(trained: Trained, frame: Frame, own: Frame, ahead: int, report: Report) -> Predictions:
    """`own` is the network's data. Where a lagged target is not known, its own prediction stands in."""
    recalls = kind_named(trained.kind).fills_gaps
    coding = with_targets(trained.coding) if recalls else trained.coding
    asked = questions_of(coding, frame, own, ahead, report, partial=recalls)
    # Read before predictions stand in for the targets' gaps.
    cues = (
        coding.raw(asked.columns, asked.clock.earlier, asked.rows)[:, len(trained.coding.inputs) :]
        if recalls
        else None
    )
    raw, chained = _filled_in(trained, asked.columns, asked.clock)
    raw, chained = raw[asked.rows], chained[asked.rows]
    raw = raw if cues is None else np.hstack([raw, cues])
    known: Flags = np.asarray(np.isfinite(raw).any(axis=1) if recalls else np.isfinite(raw).all(axis=1))
    if not known.all():
        why = _lacking(coding, asked, raw)
        hint = f"each row needs {'some' if recalls else 'every'} input, and only words that training met"
        if any(each.lag for each in coding.inputs):
            hint = "a lag needs the earlier rows, in this table or by its index in the network's data"
        if not known.any():
            raise error(f"no row can be answered, {why}", frame.place, hint)
        report.warn(f"there is no answer for {counted(int((~known).sum()), 'row')}, {why}", frame.place, hint)
    if not recalls:
        found = _forecasts(trained, raw[known], chained[known])
    else:
        found = kind_named(trained.kind).columns(trained.state, trained.coding, raw[known])
        if unknown := _unknown_words(coding, coding.inputs, asked):
            message = f"cells count as empty where their column never held the word in training: {unknown}"
            report.warn(message, frame.place, "check the spelling")
    answers = Predictions(
        rows=asked.labels, predictions={name: _spread_out(values, known) for name, values in found.items()}
    )
    if not recalls:  # a memory answers with what it stored, whatever the cue
        labels = list(compress(asked.labels, known.tolist()))
        if outside := outside_inputs(coding, asked.columns, asked.clock, asked.rows[known], labels):
            answers["outside"] = outside
    return answers


def _forecasts(trained: Trained, raw: Floats, chained: Flags) -> dict[str, list[Any]]:
    """The targets, and then the kind's own columns."""
    coding, found = trained.coding, _answers(trained, raw)
    for name, values in kind_named(trained.kind).columns(trained.state, coding, coding.coded(raw)).items():
        # An interval is for one step from known values, and would be too narrow further on.
        found[f"{name} ({trained.kind})" if name in found else name] = [
            None if further and name.rpartition(" ")[2] in ("low", "high") else value
            for value, further in zip(values, chained.tolist(), strict=True)
        ]
    return found


def _lacking(coding: Coding, asked: Questions, raw: Floats) -> str:
    inputs = [coding.inputs[at] for at in np.flatnonzero(~np.isfinite(raw).all(axis=0))]
    names = listed(list(dict.fromkeys(each._replace(level=None).name for each in inputs)), "or", most=6)
    unknown = _unknown_words(coding, inputs, asked)
    return f"for lack of {names}" + f" (training never met {unknown})" * bool(unknown)


def _unknown_words(coding: Coding, inputs: Sequence[Input], asked: Questions) -> str:
    unknown = []
    for column in dict.fromkeys(each.column for each in inputs if each.level is not None):
        met = {folded(word) for word in coding.words[column]}
        words = (word for word in dict.fromkeys(asked.columns[column]) if word)
        unknown += [f'"{word[:30]}"' for word in words if folded(word) not in met]
    return listed(list(dict.fromkeys(unknown)), "or", most=6) if unknown else ""


def _spread_out(values: list[Any], known: Flags) -> list[Any]:
    column = np.full(len(known), None)
    column[known] = [None if isinstance(value, float) and not isfinite(value) else value for value in values]
    return list(column)


def _answers(trained: Trained, raw: Floats) -> dict[str, list[Any]]:
    with np.errstate(over="ignore", invalid="ignore"):
        return trained.coding.cells(trained.answer(raw)) if trained.coding.targets else {}


def _filled_in(trained: Trained, columns: dict[str, Any], clock: Clock) -> tuple[Floats, Flags]:
    """The inputs of every row, and which rows lean on predictions."""
    coding, earlier = trained.coding, cache(clock.earlier)
    raw = coding.raw(columns, earlier, np.arange(len(clock.step)))
    chained: Flags = np.asarray(np.isnan(raw).any(axis=1))
    fed_back = [each for each in coding.inputs if each.column in coding.targets]
    names, lags = {each.column for each in fed_back}, {each.lag for each in fed_back}
    fresh = np.flatnonzero(~chained & np.any([gaps_in(columns[name]) for name in names], axis=0))
    # For each lag, the row that reads each row, or -1. The spare last column takes the rows that read none.
    readers = np.full((len(lags), len(raw) + 1), -1)
    for own, lag in zip(readers, lags, strict=True):
        own[earlier(lag)] = np.arange(len(raw))
    pending = np.append(chained, False)
    while len(fresh):
        answers = _answers(trained, raw[fresh])
        for name in names:
            gaps = gaps_in(columns[name][fresh])
            columns[name][fresh[gaps]] = np.array(answers[name], dtype=columns[name].dtype)[gaps]
        reading = np.unique(readers[:, fresh])
        reading = reading[pending[reading]]
        raw[reading] = coding.raw(columns, earlier, reading)
        fresh = reading[np.isfinite(raw[reading]).all(axis=1)]
        pending[fresh] = False
    return raw, chained
