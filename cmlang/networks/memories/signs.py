"""Turns two-valued columns into signs, and signs back into the user's numbers and words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmlang.arrays import Floats
from cmlang.networks.base import Lesson
from cmlang.networks.coding import Coding
from cmlang.text import exact, listed


def levels_of(lesson: Lesson, names: Sequence[str], values: Floats) -> Floats:
    """Each column's off and on. One that never changes is read as -1 and 1 if any is -1, else as 0 and 1."""
    low, high = values.min(axis=0), values.max(axis=0)
    for at in np.flatnonzero(((values != low) & (values != high)).any(axis=0))[:1].tolist():
        found = listed([exact(value) for value in np.unique(values[:, at])], most=5)
        message = f"a memory stores two values in each column, and {names[at]} has {found}"
        raise lesson.fault(message, "code it as 0 and 1")
    off = -1.0 if (values == -1).any() else 0.0
    usual = np.where(low == 1, [[off], [1.0]], [low, np.maximum(1.0, low + 1)])
    return np.where(low == high, usual, [low, high])


def signs_of(levels: Floats, values: Floats) -> Floats:
    """By the nearer level. It is 0 for a gap, and for the units after those that `values` has."""
    signs, given = np.zeros((len(values), levels.shape[1])), values.shape[1]
    signs[:, :given] = np.nan_to_num(np.sign(values - levels.mean(axis=0)[:given]))
    return signs


def values_of(levels: Floats, signs: Floats) -> Floats:
    """Halfway for a unit that nothing decides."""
    return np.asarray(np.select([signs > 0, signs < 0], [levels[1], levels[0]], levels.mean(axis=0)))


def cells_of(coding: Coding, levels: Floats, signs: Floats) -> dict[str, Any]:
    """Each column of `coding.inputs` as the user wrote it, with None where the signs name no one value."""
    units: dict[str, list[int]] = {}
    for at, each in enumerate(coding.inputs):
        units.setdefault(each._replace(level=None).name, []).append(at)
    values, cells = values_of(levels, signs), {}
    for name, own in units.items():
        found: Any = values[:, own[0]].astype(object)
        clear = (signs[:, own] != 0).all(axis=1)
        if words := coding.words.get(coding.inputs[own[0]].column):
            # A word with no unit of its own is the one meant when all are off.
            on, spare = signs[:, own] > 0, words[0] if len(words) > len(own) else None
            named = np.array([coding.inputs[at].level for at in own], dtype=object)
            found = np.where(on.any(axis=1), named[on.argmax(axis=1)], np.array(spare, dtype=object))
            clear &= on.sum(axis=1) <= 1
        cells[name] = np.where(clear, found, np.array(None))
    return cells
