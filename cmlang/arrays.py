"""Names for the array types, and the grouping that several packages share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Objects: TypeAlias = NDArray[np.object_]


def number_distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's position among them."""
    return np.unique(keys, return_inverse=True)


def group_positions(labels: Ints, count: int) -> list[Ints]:
    """For each label in 0..count-1, the positions that carry it, in order. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels[order], np.arange(count + 1)).tolist()
    return [order[edges[label] : edges[label + 1]] for label in range(count)]
