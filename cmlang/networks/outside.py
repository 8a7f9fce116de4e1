"""What a network's training rows held, and how far other values go beyond that."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.networks.coding import Coding, Columns
from cmlang.tables.frame import Clock

# A value this share of the span beyond it is rounding.
_SLACK = 1e-6


class OutsideInput(TypedDict):
    """`rows` answers read this input outside `low`..`high`. That for `row` reads its farthest `value`."""

    input: str
    rows: int
    row: str
    value: float
    low: float
    high: float


def values_read(columns: Columns, clock: Clock, rows: Ints, readings: Iterable[tuple[str, int]]) -> Floats:
    """readings x rows, where a reading is a column and a lag. Each row must have those earlier rows."""
    readings = list(readings)
    earlier = {lag: clock.earlier(lag)[rows] if lag else rows for lag in {lag for _, lag in readings}}
    return np.array([columns[name][earlier[lag]] for name, lag in readings], dtype=float)


def numbers_read(coding: Coding, columns: Columns, clock: Clock, rows: Ints) -> dict[str, Floats]:
    """For each input's column of numbers, its lags x rows."""
    readings = sorted({each[:2] for each in coding.inputs if each.level is None})
    values, start, found = values_read(columns, clock, rows, readings), 0, {}
    for end, (name, _) in enumerate(readings, 1):
        if end == len(readings) or readings[end][0] != name:
            found[name], start = values[start:end], end
    return found


def excess(values: Floats, low: float, high: float) -> Floats:
    """How far each value lies outside the span, or 0."""
    beyond = np.maximum(low - values, values - high)
    return np.where(beyond > _SLACK * (high - low), beyond, 0.0)


def outside_inputs(
    coding: Coding, columns: Columns, clock: Clock, rows: Ints, labels: Sequence[str]
) -> list[OutsideInput]:
    """The farthest first, as a share of its span. `labels` name the rows."""
    if not coding.spans:
        return []
    found = []
    for name, values in numbers_read(coding, columns, clock, rows).items():
        low, high = coding.spans[name]
        if (beyond := excess(values, low, high)).any():
            lag, row = divmod(int(beyond.argmax()), len(rows))
            count, value = int(beyond.any(axis=0).sum()), float(values[lag, row])
            own = OutsideInput(input=name, rows=count, row=labels[row], value=value, low=low, high=high)
            found.append(((high - low) / beyond[lag, row], own))
    return [own for _, own in sorted(found, key=lambda pair: pair[0])]
