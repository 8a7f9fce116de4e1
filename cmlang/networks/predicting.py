"""A trained network's answers for the rows of a table, and for the steps after them."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from cmlang.arrays import Flags, Floats
from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Input
from cmlang.networks.coding import Coding, gaps_in, winners
from cmlang.networks.kinds import kind_named
from cmlang.networks.questions import Questions, questions_of, with_targets
from cmlang.networks.training import Trained
from cmlang.tables.frame import Clock, Frame, folded
from cmlang.text import counted, listed


class Predictions(TypedDict):
    """`predictions` has a list for each column, with None for a row that has no answer."""

    rows: list[str]
    predictions: dict[str, list[Any]]


def predict(trained: Trained, frame: Frame, own: Frame, ahead: int, report: Report) -> Predictions:
    """`own` is the network's data. Where a lagged target is not known, its own prediction stands in."""
    recalls = kind_named(trained.kind).fills_gaps
    coding = with_targets(trained.coding) if recalls else trained.coding
    asked = questions_of(coding, frame, own, ahead, report, partial=recalls)
    # Read before predictions stand in for the targets' gaps.
    cues = (
        coding.raw(asked.columns, asked.clock, asked.rows)[:, len(trained.coding.inputs) :]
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
    return Predictions(
        rows=asked.labels, predictions={name: _spread_out(values, known) for name, values in found.items()}
    )


def _forecasts(trained: Trained, raw: Floats, chained: Flags) -> dict[str, list[Any]]:
    """The targets, and then the kind's own columns."""
    coding, found = trained.coding, _answers(trained, raw)
    for name, values in kind_named(trained.kind).columns(trained.state, coding, coding.coded(raw)).items():
        # An interval is for one step from known values, and would be too narrow further on.
        found[f"{name} ({trained.kind})" if name in found else name] = [
            None if further and name in ("low", "high") else value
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
    column[known] = [
        None if isinstance(value, float) and not np.isfinite(value) else value for value in values
    ]
    return list(column)


def _answers(trained: Trained, raw: Floats) -> dict[str, list[Any]]:
    coding = trained.coding
    if not coding.targets:
        return {}
    with np.errstate(over="ignore", invalid="ignore"):
        answers = trained.answer(raw)
    if coding.classes:
        return {coding.targets[0]: [(*coding.classes, None)[at] for at in winners(answers).tolist()]}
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
