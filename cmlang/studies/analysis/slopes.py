"""How a network's prediction moves with each of its inputs, by finite differences.

Arrays have a column for each of `map.reads`, and then a column of 1, which a link's -1 picks.
"""

import numpy as np

from cmlang.arrays import Floats, Ints
from cmlang.engine.form import MatrixForm
from cmlang.ir.links import NO_LINKS, Links
from cmlang.ir.maps import Map, Prediction

# As shares of an input's training range. A class changes in jumps, which only a wide step can see.
_NARROW, _WIDE = 1e-5, 0.1
_STRETCHES = 8


def slopes_at(map: Map, values: Floats, rows: Ints) -> Floats:
    """For these rows of a run's `values`. Rows before its first read that one."""
    found = [_local(each, _inputs(each, values, rows)) for each in map.predictions]
    return np.vstack([*found, np.ones(len(rows))]).T


def slopes_between(map: Map, old: Floats, new: Floats) -> Floats:
    """For each row of two runs: the slopes that, times the inputs' changes, add up to the prediction's."""
    rows = np.arange(len(old))
    found = [_average(each, _inputs(each, old, rows), _inputs(each, new, rows)) for each in map.predictions]
    return np.vstack([*found, np.ones(len(rows))]).T


def input_links(map: Map) -> Links:
    """The networks' inputs as links, each with its mean slope over the training rows, on the links' scale."""
    if not map.predictions:
        return NO_LINKS
    (source, target, lag), dendritic = map.reads, map.settings.dendritic
    slopes = np.concatenate(
        [
            _differenced(each, each.examples, _NARROW if each.predictor.smooth else _WIDE).mean(axis=1)
            for each in map.predictions
        ]
    )
    scale = np.ones(len(map.concepts)) if dendritic else MatrixForm(map).scale
    level, nothing = map.concepts.level, np.full(len(lag), None)
    return Links(
        source=source,
        target=target,
        delay=np.maximum(0, lag - (not dendritic)),
        weight=slopes * scale[source] / scale[target],
        selective=np.zeros(len(lag), dtype=bool),
        feedback=(level[source] > level[target]) & (level[target] >= 0),
        stated=nothing,
        note=nothing,
        origin=nothing,
        row=np.zeros_like(lag),
    )


def _inputs(prediction: Prediction, values: Floats, rows: Ints) -> Floats:
    read: Floats = values[np.maximum(0, rows - prediction.lags[:, None]), prediction.sources[:, None]]
    return read


def _local(prediction: Prediction, inputs: Floats) -> Floats:
    return _differenced(prediction, inputs, _NARROW) if prediction.predictor.smooth else np.zeros_like(inputs)


def _differenced(prediction: Prediction, inputs: Floats, share: float) -> Floats:
    widths = prediction.high - prediction.low
    slopes = np.empty_like(inputs)
    for at, step in enumerate(share * np.where(widths > 0, widths, 1.0)):
        above, below = inputs.copy(), inputs.copy()
        above[at] += step
        below[at] -= step
        slopes[at] = (prediction.predictor(above, None) - prediction.predictor(below, None)) / (2 * step)
    return slopes


def _average(prediction: Prediction, old: Floats, new: Floats) -> Floats:
    """Walks from old to new in stretches, one input at a time, so the parts add up even across a jump.

    The walk is made in both orders of the inputs, which shares a product's cross term equally.
    """
    parts, change, count = np.zeros_like(old), new - old, len(old)
    for order in (range(count), range(count)[::-1]):
        inputs, before = old.copy(), prediction.predictor(old, None)
        for stretch in range(1, _STRETCHES + 1):
            for at in (at for at in order if change[at].any()):
                inputs[at] = new[at] - change[at] * (1 - stretch / _STRETCHES)
                after = prediction.predictor(inputs, None)
                parts[at] += (after - before) / 2
                before = after
    moved = np.abs(change) > 1e-9 * (prediction.high - prediction.low)[:, None]
    return np.divide(parts, change, out=_local(prediction, old), where=moved)
