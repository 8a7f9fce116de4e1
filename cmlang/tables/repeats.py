"""Long columns in which a few objects come again and again."""

from collections.abc import Sequence

import numpy as np

from cmlang.arrays import Ints


def repeats(items: Sequence[object]) -> tuple[list[int], Ints]:
    """Where each object first comes, in rising order; and for each item, which of those objects it is.

    Objects are told apart by identity, so equal ones may come twice. Sorting their addresses is several
    times quicker than a look-up for each item, which would miss the processor's cache.
    """
    # An array of objects holds their addresses, so this is map(id, items) without a call for each.
    addresses = np.frombuffer(np.fromiter(items, object, len(items)).tobytes(), np.uintp)
    distinct, group = np.unique(addresses, return_inverse=True)
    first = np.full(len(distinct), len(items))
    np.minimum.at(first, group, np.arange(len(items)))
    order = np.argsort(first)
    return first[order].tolist(), np.argsort(order)[group]
