"""Names for the array types, and the helpers that several packages share."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Objects: TypeAlias = NDArray[np.object_]


@cache
def keep_freed_memory() -> None:
    """glibc gives freed memory back to the system, and the next large array then pays for fresh pages.

    It keeps up to twice the largest block under 32 MB that it has freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30 * 2**20, np.uint8)


def number_distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's position among them."""
    return np.unique(keys, return_inverse=True)


def group_positions(labels: Ints, count: int) -> list[Ints]:
    """For each label in 0..count-1, the positions that carry it, in order. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels[order], np.arange(count + 1)).tolist()
    return [order[edges[label] : edges[label + 1]] for label in range(count)]
